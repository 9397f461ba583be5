/** A batch is one commit's worth at most. */
const BATCH_BYTES = 2 ** 20;

/** What a source has pushed, until it is asked for. The source's credit bounds it. */
export class Inbox<Item extends { readonly bytes: Buffer }> {
  bytes = 0;
  private readonly items: Item[] = [];
  private wake: (() => void) | undefined;

  constructor(signal: AbortSignal) {
    signal.addEventListener('abort', () => this.wake?.());
  }

  push(item: Item): void {
    this.items.push(item);
    this.bytes += item.bytes.length;
    this.wake?.();
    this.wake = undefined;
  }

  /** Waits for the first. It gives none once the signal has aborted. */
  async take(countMax: number): Promise<Item[]> {
    const { items } = this;
    if (items.length === 0) await new Promise<void>((wake) => Object.assign(this, { wake }));
    let [count, bytes] = [0, 0];
    while (count < Math.min(countMax, items.length) && bytes < BATCH_BYTES)
      bytes += (items[count++] as Item).bytes.length;
    this.bytes -= bytes;
    return items.splice(0, count);
  }
}
