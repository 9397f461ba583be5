import { median } from '../statistics.ts';

/** Two levels of a steady series differ by this much, from collections of garbage and tables dropped whole. */
const SLACK = { fraction: 0.05, megabytes: 8 };
const LEVELS = {
  memory: median,
  /** Space is taken gradually and returned at once, so the peaks are compared. */
  disk: (values: readonly number[]): number => Math.max(...values),
};

export interface Trend {
  readonly middleMb: number;
  readonly lastMb: number;
  readonly isFlat: boolean;
}

/** Compares the last third of a series with the middle one. In the first, caches fill and retention sets in. */
export function trendOf(kind: keyof typeof LEVELS, megabytes: readonly number[]): Trend {
  const third = Math.floor(megabytes.length / 3);
  const [middleMb, lastMb] = [
    LEVELS[kind](megabytes.slice(third, 2 * third)),
    LEVELS[kind](megabytes.slice(2 * third)),
  ];
  return { middleMb, lastMb, isFlat: lastMb <= middleMb * (1 + SLACK.fraction) + SLACK.megabytes };
}
