import type { ChangeProblem } from '../broker/index.ts';
import type { Change, Directory } from '../directory/index.ts';
import { faultOf, tableFaultOf } from '../flows/index.ts';
import type { Authority } from './authority.ts';

/** The changes after which a flow would lack its table, or look it up by another key. */
export function* tableProblems(
  { entries }: Directory,
  authority: Authority,
  changes: readonly Change[],
): Iterable<ChangeProblem> {
  if (!changes.some(({ collection }) => collection === 'flows' || collection === 'tables')) return;
  const tables = new Map(entries.tables);
  const untouched = new Map(entries.flows);
  for (const { collection, key, entry } of changes) {
    if (collection === 'flows') untouched.delete(key);
    else if (collection === 'tables' && entry) tables.set(key, entry);
    else if (collection === 'tables') tables.delete(key);
  }
  for (const [index, { collection, key, entry }] of changes.entries()) {
    const text = collection === 'flows' && entry && tableFaultOf(entry, (name) => tables.get(name));
    if (text) yield { index, kind: 'invalid', path: ['steps'], text };
    if (collection !== 'tables' || entry?.key.length === entries.tables.get(key)?.key.length) continue;
    for (const [address, flow] of untouched) {
      if (!tableFaultOf(flow, (name) => tables.get(name), { only: key })) continue;
      const user = authority.over('auditor', address) ? `the flow ${flow.address}` : 'a flow';
      const text = `${key} is looked up by ${user}, which this would break; change or remove that first`;
      yield { index, kind: 'conflict', path: [], text };
      break;
    }
  }
}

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
