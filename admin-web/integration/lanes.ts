import type { Row } from './sheet.ts';

/** The hops of one organisation on one branch, in their order. */
export interface Lane {
  organization: string;
  /** Blank for the rows that serve any branch. */
  branch: string;
  hops: Row[];
}

export const hopOf = (row: Row): number => Number(row.ROUTE_HOP);
export const isWorking = (row: Row): boolean => row.WORK_FLAG !== '0';

export function grouped(rows: readonly Row[], column: string): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const key = row[column] ?? '';
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return groups;
}

/** A row without a branch joins each branch that reaches its hop and has no working row there. The rest stand apart. */
export function lanesOf(rows: readonly Row[]): Lane[] {
  const inOrder = (some: readonly Row[]): Row[] => some.toSorted((left, right) => hopOf(left) - hopOf(right));
  return [...grouped(rows, 'ORGANIZATION')].flatMap(([organization, own]) => {
    const branches = grouped(own, 'ROUTE_HOP_KEY');
    const general = inOrder(branches.get('') ?? []);
    const apart = new Set(general);
    branches.delete('');
    const lanes = [...branches].map(([branch, hops]) => {
      const filled = new Set(hops.filter(isWorking).map(hopOf));
      const reached = new Set([-1, ...filled]);
      for (const row of general) {
        if (filled.has(hopOf(row)) || !reached.has(hopOf(row) - 1)) continue;
        if (isWorking(row)) reached.add(hopOf(row));
        hops.push(row);
        apart.delete(row);
      }
      return { organization, branch, hops: inOrder(hops) };
    });
    return apart.size > 0 ? [...lanes, { organization, branch: '', hops: [...apart] }] : lanes;
  });
}
