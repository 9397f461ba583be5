// The main thread's part in the memory limit. V8 knows nothing of that limit, and lets garbage grow far beyond it.
import { Cell, COLLECT, Collection, MIB, SLACK_BYTES_MAX } from './protocol.ts';

/** Without the flavor, newer versions of V8 keep the freed pages. */
const THOROUGH = { type: 'major', execution: 'sync', flavor: 'last-resort' } as const;

/** Tells the watchdog how large the process may get, and collects the garbage when it has got larger. */
export class MemoryLimit {
  private readonly cells: Int32Array;
  private bytesMax = 0;
  /** Free memory that stays with the process, for V8 and malloc to use again. */
  private slackBytes = 0;

  constructor(cells: Int32Array) {
    this.cells = cells;
    Reflect.set(globalThis, COLLECT, () => this.collect());
  }

  allow(growthBytes: number): void {
    this.bytesMax = process.memoryUsage.rss() + growthBytes;
    this.slackBytes = 0;
    this.publish();
  }

  /** Runs in the midst of a step, whenever the watchdog asks. */
  private collect(): void {
    const { cells } = this;
    Atomics.store(cells, Cell.collection, Collection.running);
    const before = process.memoryUsage();
    // Node.js 20 takes those options for a minor collection.
    gc?.();
    gc?.(THOROUGH);
    const { rss, heapTotal, heapUsed, external } = process.memoryUsage();
    const freeBytes = heapTotal - heapUsed + before.external - external;
    this.slackBytes = Math.min(Math.max(this.slackBytes, freeBytes), SLACK_BYTES_MAX);
    this.publish();
    const fits = rss <= this.bytesMax + this.slackBytes || Atomics.load(cells, Cell.task) === 0;
    Atomics.store(cells, Cell.collection, fits ? Collection.none : Collection.inVain);
    // The watchdog must find the message at fault still at hand.
    Atomics.wait(cells, Cell.collection, Collection.inVain);
  }

  private publish(): void {
    Atomics.store(this.cells, Cell.residentMibMax, Math.ceil((this.bytesMax + this.slackBytes) / MIB));
  }
}
