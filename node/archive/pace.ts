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
  private rested = { at: 0, commits: 0 };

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

  /** Commits count from the end of the last rest, so that a moment's hush in a stream is not taken for its end. */
  private async rest(): Promise<void> {
    const { committer } = this.store;
    const before = performance.eventLoopUtilization();
    const endsAt = performance.now() + (SHARE - 1) * this.workedMs;
    for (let isBusy = true; isBusy && performance.now() < endsAt; ) {
      await sleep(SLICE_MS);
      const commitsPerMs = (committer.commits - this.rested.commits) / (performance.now() - this.rested.at);
      const { utilization } = performance.eventLoopUtilization(before);
      isBusy = commitsPerMs > BUSY_COMMITS_PER_MS || utilization > BUSY_UTILISATION || committer.congested;
    }
    this.workedMs = 0;
    this.rested = { at: performance.now(), commits: committer.commits };
  }
}
