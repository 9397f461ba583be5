import type { Socket } from 'node:net';
import { ByteWriter, Refusal } from '../message/index.ts';
import type { SocketOutput } from './output.ts';

/** Only answers can pile up this far, so the peer is asking without reading. */
const UNSENT_BYTES_MAX = 2 ** 24;
/** How long a peer is given to read our last words. */
const LINGER_MS = 2000;

/** Cuts a socket's bytes into frames, each of which states its size in its first bytes. */
export abstract class FramedSocket<Output extends SocketOutput = SocketOutput> {
  readonly output: Output;
  readonly peer: string;
  /** Whether anything has been read since the owner last cleared this. */
  active = false;
  /** While above 0, nothing is read. */
  holds = 0;
  private readonly socket: Socket;
  private readonly prefixBytes: number;
  private partial: ByteWriter | undefined;
  private over = false;

  /** `prefixBytes` is how much of a frame `sizeAt` needs. No frame is shorter. */
  constructor(socket: Socket, output: Output, prefixBytes: number) {
    this.socket = socket.setNoDelay(true);
    this.peer = `${socket.remoteAddress}:${socket.remotePort}`;
    this.output = output;
    this.prefixBytes = prefixBytes;
    socket.on('data', (chunk) => this.receive(chunk));
    socket.on('error', (error) => this.end(error.message));
    socket.on('close', () => this.end('the peer closed the socket'));
    socket.resume();
  }

  /** The whole size of the frame that starts here. Throws if it is out of bounds. */
  protected abstract sizeAt(bytes: Buffer, at: number): number;
  protected abstract dispatch(bytes: Buffer, at: number, size: number): void;
  /** Something was thrown while a frame was handled. Tells the peer if it can, and calls `end`. */
  protected abstract breached(error: unknown): void;
  protected abstract closed(cause: string): void;

  get ended(): boolean {
    return this.over;
  }

  /** Reads nothing more until `work` is done and `then` has run. A rejection counts as a breach. */
  holdUntil<Result>(work: Promise<Result>, then?: (result: Result) => void): void {
    this.holds++;
    this.socket.pause();
    const release = (last: () => void): void => {
      if (!this.over) this.guarded(last);
      if (--this.holds === 0) this.socket.resume();
    };
    work.then(
      (result) => release(() => then?.(result)),
      (error: unknown) => release(() => this.breached(error)),
    );
  }

  /** Sends what has been written, and closes. */
  end(cause: string): void {
    if (this.over) return;
    this.over = true;
    this.output.flush();
    this.socket.end().resume();
    if (!this.socket.destroyed) {
      const linger = setTimeout(() => this.socket.destroy(), LINGER_MS).unref();
      this.socket.once('close', () => clearTimeout(linger));
    }
    this.closed(cause);
  }

  private receive(chunk: Buffer): void {
    this.active = true;
    this.guarded(() => {
      if (this.socket.writableLength > UNSENT_BYTES_MAX) {
        throw new Refusal('limit-exceeded', 'The peer sends requests and does not read the answers');
      }
      for (let at = 0; at < chunk.length && !this.over; ) {
        if (this.holds > 0) {
          this.socket.unshift(chunk.subarray(at));
          return;
        }
        const size = this.partial || chunk.length - at < this.prefixBytes ? undefined : this.sizeAt(chunk, at);
        if (size === undefined || size > chunk.length - at) at = this.gather(chunk, at);
        else {
          this.dispatch(chunk, at, size);
          at += size;
        }
      }
    });
  }

  /** Collects a frame that spans reads. */
  private gather(chunk: Buffer, start: number): number {
    this.partial ??= new ByteWriter(this.prefixBytes);
    const { partial, prefixBytes } = this;
    const size = (): number => (partial.at < prefixBytes ? prefixBytes : this.sizeAt(partial.bytes, 0));
    const wanted = size() - partial.at;
    const end = Math.min(chunk.length, start + wanted);
    partial.reserve(wanted);
    if (partial.raw(chunk, start, end).at === size()) {
      this.partial = undefined;
      this.dispatch(partial.bytes, 0, partial.at);
    }
    return end;
  }

  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.breached(error);
    }
  }
}
