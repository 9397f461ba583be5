import { createRequire } from 'node:module';
import type { Cron } from 'croner';
import type { TriggerDefinition } from '../../directory/index.ts';

const SHAPE = /^(@[a-z]+|\S+(\s+\S+){4,5})$/i;

/** The times of a cron expression. */
export class Schedule {
  private readonly cron: Cron;

  /** Throws if it is no expression, or the zone is unknown. */
  constructor({ cron = '', zone }: Pick<TriggerDefinition, 'cron' | 'zone'>) {
    if (!SHAPE.test(cron.trim())) throw new Error('write minute, hour, day, month and weekday, such as "0 6 * * MON"');
    // Required here, as a config is checked without waiting and most have no schedule.
    const croner: typeof import('croner') = createRequire(import.meta.url)('croner');
    this.cron = new croner.Cron(cron.trim(), { sloppyRanges: true, ...(zone && { timezone: zone }) });
  }

  after(timeMs: number): number {
    return this.cron.nextRun(new Date(timeMs))?.getTime() ?? Number.POSITIVE_INFINITY;
  }

  /** The last time that has come since `dueMs`, which is one of its own. */
  latest(dueMs: number, nowMs: number): number {
    // The library counts in whole seconds, and leaves out the one that it is given.
    const [last] = this.cron.previousRuns(1, new Date(nowMs - (nowMs % 1000) + 1000));
    const lastMs = last?.getTime() ?? dueMs;
    return lastMs > dueMs && lastMs <= nowMs ? lastMs : dueMs;
  }
}
