import { LoginRefusal } from './refusal.ts';

/** Bounds costly work, running and waiting. Lanes take turns, so that a flood in one delays the others little. */
export class Turnstile {
  private readonly runningMax: number;
  private readonly waitingMax: number;
  private readonly lanes = new Map<string, (() => void)[]>();
  private running = 0;
  private waiting = 0;

  /** Half of the waiting places are kept for the first of each lane. */
  constructor(runningMax: number, waitingMax: number) {
    this.runningMax = runningMax;
    this.waitingMax = waitingMax;
  }

  async run<Result>(lane: string, work: () => Promise<Result>): Promise<Result> {
    if (this.running < this.runningMax) this.running++;
    else await this.wait(lane);
    try {
      return await work();
    } finally {
      this.passOn();
    }
  }

  private wait(lane: string): Promise<void> {
    const line = this.lanes.get(lane) ?? [];
    if (this.waiting >= (line.length > 0 ? this.waitingMax / 2 : this.waitingMax)) {
      throw new LoginRefusal('slowed', 'Too many logins are waiting to be checked; try again', 1);
    }
    this.waiting++;
    this.lanes.set(lane, line);
    return new Promise((resolve) => line.push(resolve));
  }

  private passOn(): void {
    const [first] = this.lanes;
    if (!first) {
      this.running--;
      return;
    }
    const [lane, line] = first;
    this.waiting--;
    this.lanes.delete(lane);
    line.shift()?.();
    if (line.length > 0) this.lanes.set(lane, line);
  }
}
