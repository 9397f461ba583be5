import { tickEvery } from '../node/socket/index.ts';
import type { StdpTuning } from './settings/index.ts';

const TICKS_A_LIMIT = 5;

export interface Watched {
  /** Whether anything has been read since the last call. */
  heard(): boolean;
  /** While the node is not reading, or keeps the peer waiting for an acknowledgement, silence is not its fault. */
  isExcused(): boolean;
  /** The id of the message that has waited longest for its acknowledgement. */
  oldestUnanswered(): string | undefined;
  test(): void;
  timedOut(cause: string): void;
}

/** Tests a silent peer, and gives up on one that does not answer. A stall of the node counts as one tick. */
export class Watchdog {
  readonly stop: () => void;
  private readonly watched: Watched;
  private readonly tuning: StdpTuning;
  private silentMs = 0;
  /** Since the first test that has had no answer. */
  private testedMs: number | undefined;
  private oldest: string | undefined;
  private oldestMs = 0;

  constructor(watched: Watched, tuning: StdpTuning) {
    this.watched = watched;
    this.tuning = tuning;
    const periodMs = Math.min(tuning.testIntervalMs, tuning.answerTimeoutMs) / TICKS_A_LIMIT;
    // The first tick may come at once, so it counts for no time.
    let tickMs = 0;
    this.stop = tickEvery(periodMs, () => {
      this.tick(tickMs);
      tickMs = periodMs;
    });
  }

  private tick(tickMs: number): void {
    const { watched } = this;
    const { testIntervalMs, answerTimeoutMs } = this.tuning;
    const [heard, isExcused, oldest] = [watched.heard(), watched.isExcused(), watched.oldestUnanswered()];
    this.silentMs = heard ? 0 : this.silentMs + tickMs;
    this.testedMs = heard || isExcused || this.testedMs === undefined ? undefined : this.testedMs + tickMs;
    this.oldestMs = isExcused || oldest === undefined || oldest !== this.oldest ? 0 : this.oldestMs + tickMs;
    this.oldest = oldest;
    if (this.oldestMs >= answerTimeoutMs) {
      watched.timedOut(`no acknowledgement of message ${oldest} within ${answerTimeoutMs} ms`);
    } else if ((this.testedMs ?? 0) >= answerTimeoutMs) {
      watched.timedOut(`no answer to a test within ${answerTimeoutMs} ms`);
    } else if (this.silentMs >= testIntervalMs) {
      this.silentMs = 0;
      this.testedMs ??= 0;
      watched.test();
    }
  }
}
