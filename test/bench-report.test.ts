import { describe, expect, it } from 'vitest';
import { formatRatio, outcomesOf } from '../bench/report/outcomes.ts';
import { formatTables } from '../bench/report/tables.ts';

/** `figures` has each broker's rounds, which stand for both the rate and the latency. */
function results(name, figures, failed = []) {
  return {
    options: { only: [name] },
    runs: Object.entries(figures).flatMap(([broker, values]) =>
      values.map((value) => ({ broker, trial: name, rate: value, p50Us: value })),
    ),
    failures: failed.map((broker) => ({ broker, trials: [name] })),
  };
}

const ratioOf = (...runs) => outcomesOf(runs)[0].ratio;
const ALL = { aos2: [100, 900, 200], artemis: [50], rabbitmq: [400] };

describe("the benchmark's report", () => {
  it('compares medians with the faster peer, for a rate and for a latency', () => {
    expect(ratioOf(results('steady', ALL))).toBe(0.5);
    expect(ratioOf(results('latency', ALL))).toBe(0.25);
  });

  it('gives no ratio where a peer has failed', () => {
    const run = results('steady', ALL, ['rabbitmq']);
    expect(ratioOf(run)).toBeUndefined();
    expect(formatTables([run])).toContain('| 200/s ±200% | 50/s | FAILED |  |');
  });

  it('takes a row from the last run that had the most brokers', () => {
    const later = results('steady', { ...ALL, aos2: [800] });
    expect(ratioOf(results('steady', ALL), later, results('steady', { aos2: [5000], artemis: [50] }))).toBe(2);
  });

  it('marks a loss, and never rounds it up to a tie', () => {
    expect(formatRatio(0.999)).toBe('0.99x');
    expect(formatTables([results('steady', ALL)])).toContain('| **0.50x** |');
  });
});
