import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../store/index.ts';

/** A busy node gives all long readings together one part of its time in this many. */
const SHARE = 12;
const WORK_MS = 20;
/** About what a task needs of the processor. Any more is time spent waiting behind messages. */
const TASK_MS_MAX = 10;
const SLICE_MS = 5;
const BUSY_UTILISATION = 0.2;
const BUSY_COMMITS_PER_MS = 0.1;

/** Has long readings take turns, and rest for as long as messages need the processor. */
export class Pace {
  private readonly store: Store;
  private turn: Promise<unknown> = Promise.resolve();
  private workedMs = 0;

  constructor(store: Store) {
    this.store = store;
  }

  run<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.turn.then(async () => {
      if (this.workedMs >= WORK_MS) await this.rest();
      const startedAt = performance.now();
      return work().finally(() => {
        this.workedMs += Math.min(performance.now() - startedAt, TASK_MS_MAX);
      });
    });
    this.turn = result.catch(() => {});
    return result;
  }

  private async rest(): Promise<void> {
    const { committer } = this.store;
    const [before, commits] = [performance.eventLoopUtilization(), committer.commits];
    for (let isBusy = true, restedMs = 0; isBusy && restedMs < (SHARE - 1) * this.workedMs; ) {
      await sleep(SLICE_MS);
      const { utilization, idle, active } = performance.eventLoopUtilization(before);
      restedMs = idle + active;
      isBusy =
        utilization > BUSY_UTILISATION ||
        committer.congested ||
        committer.commits - commits > restedMs * BUSY_COMMITS_PER_MS;
    }
    this.workedMs = 0;
  }
}
