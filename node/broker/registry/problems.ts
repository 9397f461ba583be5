import {
  type Change,
  type Directory,
  type EntryProblem,
  nameProblems,
  referenceProblems,
} from '../../directory/index.ts';
import { Refusal } from '../../message/index.ts';

export const PROBLEMS_NAMED_MAX = 5;

/** A fault in one of several changes. */
export interface ChangeProblem extends EntryProblem {
  /** The change's place in the list. */
  readonly index: number;
  /** A `conflict` is with what exists, and may pass; an `invalid` entry is wrong as it is. */
  readonly kind: 'invalid' | 'conflict';
}

export class ChangeRefusal extends Refusal {
  readonly problems: readonly ChangeProblem[];

  constructor(problems: readonly ChangeProblem[]) {
    const texts = problems.slice(0, PROBLEMS_NAMED_MAX).map(({ text }) => text);
    super(problems.some(({ kind }) => kind === 'invalid') ? 'malformed' : 'in-use', texts.join('\n'));
    this.problems = problems;
  }
}

/** Makes the changes, notes their faults, and takes them back. Nothing else runs meanwhile. */
export function tryOut(directory: Directory, changes: readonly Change[]): ChangeProblem[] {
  const problems: ChangeProblem[] = [];
  const undos = changes.map(({ collection, key }) => directory.set({ collection, key }));
  try {
    for (const [index, change] of changes.entries()) {
      const found = nameProblems(directory, change);
      for (const problem of found) problems.push({ ...problem, index, kind: 'conflict' });
      if (found.length === 0) undos.push(directory.set(change));
    }
    for (const [index, change] of changes.entries()) {
      for (const problem of referenceProblems(directory, change)) problems.push({ ...problem, index, kind: 'invalid' });
    }
  } finally {
    for (const undo of undos.reverse()) directory.set(undo);
  }
  return problems;
}
