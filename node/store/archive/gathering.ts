import type { Pin } from './pin.ts';
import { RUN_MESSAGES_MAX, RunBuilder } from './run-builder.ts';

/** Gives committed messages their places in the archive's order. */
export class Order {
  /** For messages and runs alike. It starts from the clock, so that no row on a shelf belongs to an earlier run. */
  nextNumber = Date.now() * 1000;
  /** Time does not go back in the archive, or a corrected clock would disorder a replay. */
  private latestMs = 0;

  place(pin: Pin, at: number): void {
    this.latestMs = Math.max(at, this.latestMs);
    pin.at = this.latestMs;
    pin.number = this.nextNumber++;
  }
}

interface Gathered {
  readonly segment: number;
  readonly keepMs: number;
  readonly run: RunBuilder;
}

/** What has been archived since the last checkpoint was cut. */
export class Gathering {
  readonly runs: Gathered[] = [];
  /** Those that may be repeats or have a blob, for which the checkpoint has more to do. */
  readonly pins: Pin[] = [];

  get isEmpty(): boolean {
    return this.runs.length + this.pins.length === 0;
  }

  add(pin: Pin): void {
    if (pin.mayRepeat || pin.blob) this.pins.push(pin);
    else this.runFor(pin).add(pin);
  }

  private runFor({ segment, keepMs }: Pin): RunBuilder {
    for (let place = this.runs.length - 1; place >= 0; place--) {
      const open = this.runs[place] as Gathered;
      if (open.segment === segment && open.keepMs === keepMs && open.run.messages < RUN_MESSAGES_MAX) return open.run;
    }
    const run = new RunBuilder();
    this.runs.push({ segment, keepMs, run });
    return run;
  }
}
