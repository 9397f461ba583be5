import { PRIORITIES } from '../message/index.ts';
import { notANode } from './wire.ts';

/** The kinds of call: a restored receiver asks for what it has lost, and then tells the sender the outcome. */
export const RESEND = 'resend';
export const RESENT = 'resent';

const HEADER_BYTES_MAX = 2 ** 22;

/** For each priority, the numbers above `after`, up to `through`. None was forwarded before `sinceMs`. */
export interface Gap {
  readonly after: readonly number[];
  readonly through: readonly number[];
  readonly sinceMs: number;
}

/** The reply is a run of these, in the order of the numbers. A `message` is followed by its `bytes` in AMQP's encoding. */
export type Frame =
  | {
      readonly kind: 'message';
      readonly seq: number;
      readonly counter: number;
      readonly expiresAt: number;
      readonly label: string;
      readonly to: string;
      readonly bytes: number;
    }
  | { readonly kind: 'lost'; readonly id: string }
  | { readonly kind: 'end'; readonly reached: number };

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;

export function readGap(head: unknown): Gap {
  const { after, through, sinceMs } = { ...(head as Gap) };
  const isPositions = (list: unknown): boolean =>
    Array.isArray(list) && list.length === PRIORITIES && list.every(isCount);
  if (!isPositions(after) || !isPositions(through) || !isCount(sinceMs)) throw notANode();
  return { after, through, sinceMs };
}

export function encodeFrame(frame: Frame): Buffer {
  const bytes = Buffer.from(`    ${JSON.stringify(frame)}`);
  bytes.writeUInt32BE(bytes.length - 4);
  return bytes;
}

export class FrameReader {
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(body: AsyncIterable<Buffer>) {
    this.chunks = body[Symbol.asyncIterator]();
  }

  async next(): Promise<Frame> {
    const length = (await this.whole(4)).readUInt32BE();
    if (length > HEADER_BYTES_MAX) throw notANode();
    const frame: Frame = { ...JSON.parse((await this.whole(length)).toString()) };
    const isSound =
      frame.kind === 'message'
        ? [frame.seq, frame.counter, frame.expiresAt, frame.bytes].every(isCount) &&
          [frame.label, frame.to].every((text) => typeof text === 'string')
        : frame.kind === 'lost'
          ? typeof frame.id === 'string'
          : frame.kind === 'end' && isCount(frame.reached);
    if (!isSound) throw notANode();
    return frame;
  }

  async *pieces(bytes: number): AsyncIterable<Buffer> {
    for (let left = bytes; left > 0; ) {
      if (this.rest.length === 0) {
        const { done, value } = await this.chunks.next();
        if (done) throw notANode();
        this.rest = value;
      }
      const piece = this.rest.subarray(0, left);
      this.rest = this.rest.subarray(piece.length);
      left -= piece.length;
      yield piece;
    }
  }

  private async whole(bytes: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for await (const piece of this.pieces(bytes)) pieces.push(piece);
    return Buffer.concat(pieces);
  }
}
