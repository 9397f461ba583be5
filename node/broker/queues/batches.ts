import type { Content } from '../../message/index.ts';
import type { Consumer, Delivery, Reading, Sink } from './consumer.ts';
import type { Queue } from './queue.ts';

const LIMITS = { messages: 1000, bytes: 2 ** 22 };

export interface Taken {
  readonly delivery: Delivery;
  readonly content: Content;
}

/** Reads one of the node's queues a batch at a time, and takes nothing between batches. */
export class Batches implements Sink {
  readonly consumer: Consumer;
  private taken: Taken[] = [];
  private bytes = 0;
  private readonly limits: typeof LIMITS;
  private reader: { readonly wake: () => void; readonly waits: boolean; readonly count: number } | undefined;

  constructor(queue: Queue, reading: Reading = {}, limits = LIMITS) {
    this.limits = limits;
    this.consumer = queue.attach(this, reading);
  }

  /** Whatever is available. If it `waits`, that is nothing only after `interrupt`. */
  async next(waits: boolean, countMax: number = this.limits.messages): Promise<Taken[]> {
    await new Promise<void>((wake) => {
      this.reader = { wake, waits, count: Math.min(countMax, this.limits.messages) };
      this.consumer.pump();
    });
    const { taken } = this;
    this.reader = undefined;
    this.taken = [];
    this.bytes = 0;
    return taken;
  }

  interrupt(): void {
    this.reader?.wake();
  }

  appetite(): number {
    return this.reader && this.bytes < this.limits.bytes ? this.reader.count - this.taken.length : 0;
  }

  deliver(delivery: Delivery, content: Content): void {
    this.taken.push({ delivery, content });
    this.bytes += content.bytes;
    this.interrupt();
  }

  exhausted(): void {
    if (!this.reader?.waits) this.interrupt();
  }
}
