import { LoginRefusal } from './refusal.ts';

export interface Lane {
  readonly origin: string;
  readonly target: string;
}

type Line = (() => void)[];

/** Bounds costly work, running and waiting. Origins take turns, as do the targets of each, so a flood delays few. */
export class Turnstile {
  private readonly runningMax: number;
  private readonly waitingMax: number;
  private readonly origins = new Map<string, Map<string, Line>>();
  private running = 0;
  private waiting = 0;

  /** A quarter of the waiting places are kept for the first of each origin, and another for that of each target. */
  constructor(runningMax: number, waitingMax: number) {
    this.runningMax = runningMax;
    this.waitingMax = waitingMax;
  }

  async run<Result>(lane: Lane, work: () => Promise<Result>): Promise<Result> {
    if (this.running < this.runningMax) this.running++;
    else await this.wait(lane);
    try {
      return await work();
    } finally {
      this.passOn();
    }
  }

  private wait({ origin, target }: Lane): Promise<void> {
    const lines = this.origins.get(origin) ?? new Map<string, Line>();
    const line = lines.get(target) ?? [];
    if (this.waiting >= this.waitingMax * (line.length > 0 ? 0.5 : lines.size > 0 ? 0.75 : 1)) {
      throw new LoginRefusal('slowed', 'Too many logins are waiting to be checked; try again', 1);
    }
    this.waiting++;
    this.origins.set(origin, lines.set(target, line));
    return new Promise((resolve) => line.push(resolve));
  }

  private passOn(): void {
    if (this.waiting === 0) {
      this.running--;
      return;
    }
    const [origin, lines] = takeFirst(this.origins);
    const [target, line] = takeFirst(lines);
    this.waiting--;
    line.shift()?.();
    if (line.length > 0) lines.set(target, line);
    if (lines.size > 0) this.origins.set(origin, lines);
  }
}

function takeFirst<Value>(map: Map<string, Value>): [string, Value] {
  const first = map.entries().next().value as [string, Value];
  map.delete(first[0]);
  return first;
}
