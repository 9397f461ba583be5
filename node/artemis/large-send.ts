import { createInflate, type Inflate } from 'node:zlib';
import { type Arrival, type Broker, checkSize, type SizeLimits } from '../broker/index.ts';
import { asRefusal, ByteWriter, Draft, Refusal } from '../message/index.ts';
import { encodeSent } from './bodies.ts';
import { BodyUpload, canStream } from './body-upload.ts';
import type { Context } from './context.ts';
import { overLimit } from './errors.ts';
import type { SentHead } from './heads.ts';
import { CORE_GROWTH_MAX } from './values.ts';
import { CoreReader } from './wire.ts';

/** Up to this size a body is converted in one piece. */
export const WHOLE_BYTES_MAX = 2 ** 20;
/** What the unfinished messages of one connection may hold in memory, each counting with its buffers at least. */
const UNFINISHED_BYTES_MAX = 2 ** 28;
const BUFFERS_BYTES = 2 * WHOLE_BYTES_MAX;
/** Short properties take this many times their size once they are decoded. */
const PROPERTY_GROWTH = 16;
const GIVEN_UP = new Refusal('malformed', 'The message was given up before its end');

/** The buffer of an earlier message. Growing a new one for each would copy a body several times. */
let spare: ByteWriter | undefined;

export function arriveInOnePiece(broker: Broker, { head, type, refusal }: SentHead, bytes: Buffer): Arrival {
  if (refusal) throw refusal;
  const { out, bodyAt } = encodeSent(head, type, bytes);
  if (out.at > WHOLE_BYTES_MAX) return broker.arriveWhole(out.view());
  // What the node has encoded itself needs no check of its form.
  checkSize(broker.sizeLimits, bodyAt, out.at);
  return { draft: new Draft(out.bytes, 0, bodyAt, out.at) };
}

/** A message whose body comes in chunks, or compressed. After a refusal, the rest of it is read and dropped. */
export class LargeSend {
  readonly sent: SentHead;
  private readonly broker: Broker;
  private readonly limits: SizeLimits;
  private readonly budget: { bytes: number };
  private charged = 0;
  private gathered: ByteWriter;
  private body: BodyUpload | undefined;
  private readonly inflater: Inflate | undefined;
  private readonly inflated: Promise<void> | undefined;
  private refusal: Refusal | undefined;

  constructor({ broker, login, usage }: Context, sent: SentHead) {
    this.broker = broker;
    this.sent = sent;
    this.limits = login.quota.sizeLimits;
    this.budget = usage.unfinished;
    this.refusal = sent.refusal;
    this.charge(Math.max(BUFFERS_BYTES, sent.refusal ? 0 : PROPERTY_GROWTH * sent.propertyBytes));
    this.gathered = spare ?? new ByteWriter(0);
    spare = undefined;
    if (!sent.compressed || sent.refusal) return;
    this.inflater = createInflate({ chunkSize: 2 ** 18 });
    this.inflated = this.inflate(this.inflater);
  }

  /** If a promise is returned, the next chunk or `finish` must wait for it. */
  add(chunk: Buffer, last: boolean): Promise<unknown> | undefined {
    const { inflater, inflated } = this;
    if (this.refusal) return undefined;
    if (!inflater) {
      this.attempt(() => this.take(chunk));
      return this.body?.upload.backlog;
    }
    const written = new Promise((resolve) => inflater.write(chunk, resolve));
    if (!last) return Promise.race([written, inflated]);
    inflater.end();
    return inflated;
  }

  finish(): Arrival {
    try {
      if (this.refusal) throw this.refusal;
      const arrival = this.body?.finish() ?? arriveInOnePiece(this.broker, this.sent, this.gathered.view());
      this.body = undefined;
      return arrival;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.refuse(GIVEN_UP);
    this.budget.bytes -= this.charged;
    this.charged = 0;
  }

  private refuse(refusal: Refusal): void {
    this.refusal ??= refusal;
    this.inflater?.destroy();
    this.body?.upload.release();
    this.body = undefined;
    this.dropGathered();
  }

  private dropGathered(): void {
    const { length } = this.gathered.bytes;
    if (length > (spare?.bytes.length ?? 0) && length <= BUFFERS_BYTES) spare = this.gathered.rewind();
    this.gathered = new ByteWriter(0);
  }

  private async inflate(inflater: Inflate): Promise<void> {
    try {
      for await (const piece of inflater) {
        this.attempt(() => this.take(piece));
        await this.body?.upload.backlog;
      }
    } catch (error) {
      this.refuse(new Refusal('malformed', `A compressed body cannot be inflated: ${(error as Error).message}`));
    }
  }

  private take(piece: Buffer): void {
    if (this.body) {
      this.body.write(piece);
      return;
    }
    const { broker, sent } = this;
    checkSize(this.limits, 0, (this.gathered.at + piece.length) / CORE_GROWTH_MAX);
    if (!canStream(sent.type)) this.charge(piece.length);
    if (this.gathered.raw(piece).at <= WHOLE_BYTES_MAX || !canStream(sent.type)) return;
    const start = new CoreReader(this.gathered.view());
    this.body = new BodyUpload(broker, this.limits, sent.head, sent.type, start);
    this.body.write(start.raw(start.left));
    this.dropGathered();
  }

  private charge(bytes: number): void {
    const { budget } = this;
    if (budget.bytes + bytes > UNFINISHED_BYTES_MAX) {
      throw overLimit(UNFINISHED_BYTES_MAX, 'bytes of unfinished messages');
    }
    budget.bytes += bytes;
    this.charged += bytes;
  }

  private attempt(work: () => void): void {
    if (this.refusal) return;
    try {
      work();
    } catch (error) {
      this.refuse(asRefusal(error));
    }
  }
}
