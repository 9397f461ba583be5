import { sum } from '../statistics.ts';
import type { Counts, Verdict } from './checker/check.ts';
import { PROTOCOLS, SLEEPER, SUBSCRIBERS } from './layout.ts';

const COUNTS: readonly (keyof Counts)[] = ['confirmed', 'resent', 'received', 'redelivered', 'owed', 'acknowledged'];

export function figure(value: number, decimals = 0): string {
  return value.toLocaleString('en', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** In Markdown. Numbers are rounded to whole ones. */
export function printTable(head: readonly string[], rows: readonly (readonly (string | number)[])[]): void {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)));
  console.log(`\n${[head, head.map(() => '---'), ...cells].map((row) => `| ${row.join(' | ')} |`).join('\n')}\n`);
}

/** `complaints` are the nodes' own. Returns whether every promise was kept. */
export function printVerdict({ subscribers, breaches }: Verdict, complaints: readonly string[]): boolean {
  const everyone = [...SUBSCRIBERS, SLEEPER];
  const totals = (some: typeof everyone): number[] =>
    COUNTS.map((count) => sum(some.map(({ address }) => subscribers[address]?.[count] ?? 0)));
  printTable(
    [
      'Protocol',
      'Confirmed',
      'Sent again',
      'Received',
      'Redelivered',
      'Of those, never acknowledged',
      'Acknowledgements confirmed',
    ],
    [
      ...PROTOCOLS.map((name) => [name, ...totals(everyone.filter(({ protocol }) => protocol === name))]),
      ['all', ...totals(everyone)],
    ],
  );
  const found = Object.entries(breaches).map(([kind, { count, examples }]) => {
    return [`${kind}: ${figure(count)}`, ...examples].join('\n  ');
  });
  const faults = [...found, ...complaints];
  console.log(faults.join('\n') || 'Nothing was lost, duplicated, reordered, corrupted or refused.');
  return faults.length === 0;
}
