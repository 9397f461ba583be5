import type { ChangeProblem } from '../broker/index.ts';
import type { Change } from '../directory/index.ts';
import { faultOf } from '../flows/index.ts';

/** Compiles each flow, which takes too long to be among the directory's own checks. */
export async function flowProblems(changes: readonly Change[]): Promise<ChangeProblem[]> {
  const problems: ChangeProblem[] = [];
  for (const [index, { collection, entry }] of changes.entries()) {
    if (collection === 'tables' && entry?.file !== undefined) {
      const text = 'the node reads no files for the API; give the rows, or use "aos2 apply" or "aos2 table import"';
      problems.push({ index, kind: 'invalid', path: ['file'], text });
    }
    const text = collection === 'flows' && entry && (await faultOf(entry));
    if (text) problems.push({ index, kind: 'invalid', path: ['steps'], text });
  }
  return problems;
}
