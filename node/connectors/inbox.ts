/** A batch is one commit's worth at most. */
const BATCH_BYTES = 2 ** 20;
/** Credit counts messages, so past this the socket is left unread. */
const BYTES_MAX = 2 ** 23;
/** After a halt, a source that is silent for this long has nothing more on its way. */
const QUIET_MS = 1000;

/** The source's side of an inbox. */
export interface Tap {
  /** Leaves the socket unread until then. */
  holdUntil(room: Promise<void>): void;
  /** Asks the broker for no more. */
  halt(): void;
}

/** What a source has pushed, until it is asked for. */
export class Inbox<Item extends { readonly bytes: Buffer }> {
  private readonly tap: Tap;
  private readonly items: Item[] = [];
  private readonly arrivalTimes: number[] = [];
  private bytes = 0;
  private isHalted = false;
  private wake: (() => void) | undefined;
  private onRoom: (() => void) | undefined;

  constructor(signal: AbortSignal, tap: Tap) {
    this.tap = tap;
    signal.addEventListener('abort', () => {
      this.wake?.();
      this.onRoom?.();
    });
  }

  /** How long the oldest has waited. */
  get ageMs(): number {
    return Date.now() - (this.arrivalTimes[0] ?? Number.POSITIVE_INFINITY);
  }

  push(item: Item): void {
    this.items.push(item);
    this.arrivalTimes.push(Date.now());
    this.bytes += item.bytes.length;
    this.wake?.();
    this.wake = undefined;
    if (this.bytes < BYTES_MAX || this.onRoom) return;
    this.tap.holdUntil(new Promise((onRoom) => Object.assign(this, { onRoom })));
  }

  halt(): void {
    this.isHalted = true;
    this.tap.halt();
  }

  /** Waits for the first. It gives none once the signal has aborted, or after a halt when all have come. */
  async take(countMax: number): Promise<Item[]> {
    const { items } = this;
    if (items.length === 0) {
      const timer = this.isHalted ? setTimeout(() => this.wake?.(), QUIET_MS) : undefined;
      await new Promise<void>((wake) => Object.assign(this, { wake }));
      clearTimeout(timer);
    }
    let [count, bytes] = [0, 0];
    while (count < Math.min(countMax, items.length) && bytes < BATCH_BYTES)
      bytes += (items[count++] as Item).bytes.length;
    this.bytes -= bytes;
    if (this.bytes < BYTES_MAX) {
      this.onRoom?.();
      this.onRoom = undefined;
    }
    this.arrivalTimes.splice(0, count);
    return items.splice(0, count);
  }
}
