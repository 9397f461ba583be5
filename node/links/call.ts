import { Duplex, Readable } from 'node:stream';
import { notANode } from './wire.ts';

/** What one call may have on its way and unread, in each direction. */
const WINDOW_BYTES = 2 ** 18;
const DATA_BYTES_MAX = 2 ** 15;
export const HEAD_BYTES_MAX = 2 ** 17;
const CAUSE_LENGTH_MAX = 1000;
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

/** One request and its reply, from either end: what is written goes out, and what comes in can be read. */
export class Call extends Duplex {
  /** The other side's. Rejects if the call fails first. */
  readonly head: Promise<unknown>;
  private readonly send: (part: number, payload: Buffer) => void;
  private readonly neighbour: string;
  private readonly silence: NodeJS.Timeout;
  private onHead: ((head: unknown) => void) | undefined;
  private room = WINDOW_BYTES;
  private unread = 0;
  private waiting: { bytes: Buffer; readonly done: () => void } | undefined;
  private hasEnded = false;
  private isReset = false;

  constructor(send: Call['send'], neighbour: string, silenceMsMax: number) {
    super();
    this.send = send;
    this.neighbour = neighbour;
    this.head = new Promise((resolve, reject) => {
      this.onHead = resolve;
      this.on('error', reject);
    });
    this.head.catch(() => {});
    const giveUp = (): void => {
      const text = `${neighbour} has not answered for ${silenceMsMax} ms. The request may or may not take effect`;
      this.destroy(new CallFailure('timed-out', text));
    };
    this.silence = setTimeout(giveUp, silenceMsMax).unref();
  }

  /** Sends this side's head and body. */
  transmit(head: Buffer, body: AsyncIterable<Buffer | string> | Iterable<Buffer | string>): void {
    if (!this.destroyed) this.send(Part.head, head);
    if (body instanceof Readable) this.on('close', () => body.destroy());
    const write = async (): Promise<void> => {
      for await (const chunk of body) {
        await new Promise<void>((resolve, reject) => this.write(chunk, (error) => (error ? reject(error) : resolve())));
      }
      this.end();
    };
    write().catch((error: Error) => this.destroy(error));
  }

  /** Throws if the other side breaks the protocol. */
  receive(part: number, payload: Buffer): void {
    if (this.destroyed) return;
    this.silence.refresh();
    if (part === Part.reset) {
      this.isReset = true;
      const cause = payload.toString('utf8', 0, CAUSE_LENGTH_MAX);
      this.destroy(new CallFailure('reset', `${this.neighbour} has given up the request: ${cause}`));
    } else if (part === Part.room && payload.length === 4) {
      this.room = Math.min(this.room + payload.readUInt32BE(), WINDOW_BYTES);
      this.proceed();
    } else if (part === Part.head && this.onHead) {
      this.onHead(parseHead(payload));
      this.onHead = undefined;
    } else if (this.onHead || this.hasEnded) throw notANode();
    else if (part === Part.end) {
      this.hasEnded = true;
      this.push(null);
    } else if (part === Part.data && this.unread + payload.length <= WINDOW_BYTES) {
      this.unread += payload.length;
      this.push(Buffer.from(payload));
    } else throw notANode();
  }

  override _read(): void {
    if (this.unread === 0 || this.hasEnded) return;
    const count = Buffer.alloc(4);
    count.writeUInt32BE(this.unread);
    this.unread = 0;
    this.send(Part.room, count);
  }

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    this.waiting = { bytes, done };
    this.proceed();
  }

  override _final(done: () => void): void {
    this.send(Part.end, EMPTY);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.silence);
    const cause = error instanceof CallFailure ? error.message : 'it was broken off';
    if (!this.isReset && !(this.hasEnded && this.writableFinished)) this.send(Part.reset, Buffer.from(cause));
    this.waiting?.done();
    this.waiting = undefined;
    done(error);
  }

  private proceed(): void {
    const { waiting } = this;
    if (!waiting) return;
    while (waiting.bytes.length > 0) {
      if (this.room === 0) return;
      const piece = waiting.bytes.subarray(0, Math.min(this.room, DATA_BYTES_MAX));
      waiting.bytes = waiting.bytes.subarray(piece.length);
      this.room -= piece.length;
      this.send(Part.data, piece);
    }
    this.waiting = undefined;
    waiting.done();
  }
}

function parseHead(payload: Buffer): unknown {
  try {
    return JSON.parse(payload.toString());
  } catch {
    throw notANode();
  }
}
