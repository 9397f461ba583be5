import { Readable } from 'node:stream';
import { notANode } from './wire.ts';

/** What one call may have on its way and unread, in each direction. */
const WINDOW_BYTES = 2 ** 18;
const DATA_BYTES_MAX = 2 ** 15;
export const HEAD_BYTES_MAX = 2 ** 17;
const CAUSE_LENGTH_MAX = 1000;
/** A neighbour that is frozen loses its link much sooner, so this only has to outlast the longest work. */
const SILENCE_MS_MAX = 600_000;
const EMPTY = Buffer.alloc(0);

/** Each side sends a head, data and an end. `room` gives back a part of the window; `reset` gives up, with a cause. */
export const Part = { head: 1, data: 2, end: 3, room: 4, reset: 5 } as const;

/** Why a call has no answer, or only a part of one. */
export class CallFailure extends Error {
  readonly kind: 'down' | 'timed-out' | 'busy' | 'too-large' | 'reset';

  constructor(kind: CallFailure['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

export type OutboundBody = AsyncIterable<Buffer | string> | Iterable<Buffer | string>;

/** What a call needs of its channel. */
export interface Line {
  readonly neighbour: string;
  send(part: number, payload: Buffer): void;
  closed(): void;
}

/** One request and its reply, from either end. It is over when both have ended, or when either side gives up. */
export class Call {
  /** The other side's. Rejects if the call fails first. */
  readonly head: Promise<unknown>;
  /** Once it is destroyed, what still comes is discarded. */
  readonly body: Readable;
  private readonly line: Line;
  private readonly timer: NodeJS.Timeout;
  private readonly hasDeadline: boolean;
  private awaitsHead: { resolve(head: unknown): void; reject(failure: CallFailure): void } | undefined;
  private source: OutboundBody | undefined;
  private room = WINDOW_BYTES;
  private onRoom: (() => void) | undefined;
  private unread = 0;
  private readonly ended = { sending: false, receiving: false };
  private isOver = false;

  /** `timeoutMs` is for the whole call, which a trickle cannot prolong. Without it, only a long silence ends one. */
  constructor(line: Line, timeoutMs: number | undefined) {
    this.line = line;
    this.hasDeadline = timeoutMs !== undefined;
    this.head = new Promise((resolve, reject) => {
      this.awaitsHead = { resolve, reject };
    });
    this.head.catch(() => {});
    this.body = new Readable({ read: () => this.giveRoom() }).on('error', () => {}).on('close', () => this.giveRoom());
    const waitMs = timeoutMs ?? SILENCE_MS_MAX;
    const text = `${line.neighbour} has not answered for ${waitMs} ms. The request may or may not take effect`;
    this.timer = setTimeout(() => this.fail(new CallFailure('timed-out', text)), waitMs).unref();
  }

  /** Sends this side's head and body. Never rejects. */
  async transmit(head: Buffer, body: OutboundBody): Promise<void> {
    this.source = body;
    if (this.isOver) this.releaseSource();
    else this.line.send(Part.head, head);
    try {
      for await (const chunk of body) {
        await this.sendData(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
        if (this.isOver) return;
      }
      if (!this.isOver) this.line.send(Part.end, EMPTY);
      this.end('sending');
    } catch (error) {
      this.fail(error);
    }
  }

  /** Throws if the other side breaks the protocol. */
  receive(part: number, payload: Buffer): void {
    if (!this.hasDeadline) this.timer.refresh();
    if (part === Part.reset) {
      const cause = payload.toString('utf8', 0, CAUSE_LENGTH_MAX);
      this.close(new CallFailure('reset', `${this.line.neighbour} has given up the request: ${cause}`));
    } else if (part === Part.room && payload.length === 4) {
      this.room = Math.min(this.room + payload.readUInt32BE(), WINDOW_BYTES);
      this.onRoom?.();
    } else if (part === Part.head && this.awaitsHead) {
      this.awaitsHead.resolve(parseHead(payload));
      this.awaitsHead = undefined;
    } else if (this.awaitsHead || this.ended.receiving) throw notANode();
    else if (part === Part.end) {
      this.body.push(null);
      this.end('receiving');
    } else if (part === Part.data && this.unread + payload.length <= WINDOW_BYTES) {
      this.unread += payload.length;
      if (this.body.destroyed) this.giveRoom();
      else this.body.push(Buffer.from(payload));
    } else throw notANode();
  }

  /** Gives up. The other side learns the cause only if it is a `CallFailure`. */
  fail(cause?: unknown): void {
    if (this.isOver) return;
    const failure = cause instanceof CallFailure ? cause : new CallFailure('reset', 'it was broken off');
    this.line.send(Part.reset, Buffer.from(failure.message));
    this.close(failure);
  }

  private async sendData(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length && !this.isOver; ) {
      const piece = bytes.subarray(at, at + Math.min(this.room, DATA_BYTES_MAX));
      at += piece.length;
      this.room -= piece.length;
      if (piece.length > 0) this.line.send(Part.data, piece);
      else {
        await new Promise<void>((resolve) => {
          this.onRoom = resolve;
        });
      }
    }
  }

  private giveRoom(): void {
    if (this.unread === 0 || this.ended.receiving || this.isOver) return;
    const count = Buffer.alloc(4);
    count.writeUInt32BE(this.unread);
    this.unread = 0;
    this.line.send(Part.room, count);
  }

  private end(direction: keyof Call['ended']): void {
    this.ended[direction] = true;
    if (this.ended.sending && this.ended.receiving) this.close();
  }

  private close(failure?: CallFailure): void {
    if (this.isOver) return;
    this.isOver = true;
    clearTimeout(this.timer);
    this.line.closed();
    if (!failure) return;
    this.awaitsHead?.reject(failure);
    if (!this.ended.receiving) this.body.destroy(failure);
    this.onRoom?.();
    this.releaseSource();
  }

  /** The reply to another call, which is being passed on, may be waiting for its next part. */
  private releaseSource(): void {
    if (this.source instanceof Readable) this.source.destroy();
  }
}

function parseHead(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    throw notANode();
  }
}
