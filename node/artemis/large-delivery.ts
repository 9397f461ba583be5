import type { Delivery } from '../broker/index.ts';
import { asRefusal, type Content, type Head, Refusal } from '../message/index.ts';
import type { Context } from './context.ts';
import { openStoredBody, type StoredBody } from './stored-body.ts';

const CHUNK_BYTES = 2 ** 17;

/** A delivery, and its number among those of its consumer. */
export interface Outgoing {
  readonly number: number;
  readonly delivery: Delivery;
  readonly head: Head;
}

/** A large message on its way out. It reads one piece of its body at a time. */
export class LargeDelivery {
  readonly outgoing: Outgoing;
  /** Unknown until the body has been opened. A refusal says why it cannot be converted. */
  body: StoredBody | Refusal | undefined;
  /** Whether the client has been sent the head, and the last chunk. */
  announced = false;
  complete = false;
  /** The client may acknowledge it before reading the body. That takes effect when the body has been sent. */
  acknowledged = false;
  /** That lasts until the application reads from other consumers. */
  waitsForMemory = false;
  private readonly context: Context;
  private readonly releaseBlob: () => void;
  private onReady: (() => void) | undefined;
  private sentBytes = 0;
  private heldBytes = 0;
  private piece: Buffer = Buffer.alloc(0);
  private reading: Promise<unknown> | undefined;

  constructor(context: Context, outgoing: Outgoing, content: Content, onReady: () => void) {
    this.context = context;
    this.outgoing = outgoing;
    this.onReady = onReady;
    this.releaseBlob = context.broker.store.blobs.keep(content.blob);
    this.read(async () => {
      this.body = await openStoredBody(context.broker, content, outgoing.head, this.reserve).catch(asRefusal);
    });
  }

  /** If there is none yet, `onReady` will be called. */
  nextChunk(body: StoredBody): Buffer | undefined {
    const chunk = this.piece.subarray(0, CHUNK_BYTES);
    this.piece = this.piece.subarray(CHUNK_BYTES);
    this.sentBytes += chunk.length;
    this.complete = this.sentBytes === body.bytes;
    if (chunk.length > 0 || this.complete) return chunk;
    if (this.reading) return undefined;
    this.read(async () => {
      this.piece = (await body.pieces.next()).value;
    });
    return undefined;
  }

  close(): void {
    this.onReady = undefined;
    void Promise.resolve(this.reading).then(() => {
      this.context.usage.outgoing.giveBack(this.heldBytes);
      this.releaseBlob();
    });
  }

  private readonly reserve = async (bytes: number): Promise<void> => {
    this.context.usage.outgoing.giveBack(this.heldBytes);
    this.heldBytes = 0;
    this.setWaiting(true);
    await this.context.usage.outgoing.take(bytes);
    this.heldBytes = bytes;
    this.setWaiting(false);
    if (!this.onReady) throw new Refusal('in-use', 'The delivery has been taken back');
  };

  private setWaiting(waits: boolean): void {
    this.waitsForMemory = waits;
    this.onReady?.();
  }

  private read(work: () => Promise<void>): void {
    // Not at once, as the consumer has yet to learn of this delivery when the first read is asked for.
    this.reading = Promise.resolve()
      .then(work)
      .then(() => {
        this.reading = undefined;
        this.onReady?.();
      })
      .catch((error) => this.onReady && this.context.fail(error));
  }
}
