import type { Socket } from 'node:net';
import { type Bounds, Decoder, Refusal, Walker } from '../message/index.ts';
import { FramedSocket } from '../socket/index.ts';
import { AmqpError } from './errors.ts';
import { FRAME_HEADER_BYTES, Output } from './output.ts';

export const AMQP_HEADER = Buffer.from('AMQP\x00\x01\x00\x00', 'latin1');
export const SASL_HEADER = Buffer.from('AMQP\x03\x01\x00\x00', 'latin1');

export interface FrameLimits extends Bounds {
  readonly frameBytesMax: number;
}

export const LIMITS_BEFORE_LOGIN: FrameLimits = { frameBytesMax: 8192, depthMax: 4, elementsMax: 64 };
export const LIMITS: FrameLimits = { frameBytesMax: 2 ** 18, depthMax: 32, elementsMax: 8192 };

/** The layer that is speaking on a socket at present: first SASL, then AMQP. */
export interface Layer {
  header(bytes: Buffer): void;
  frame(type: number, channel: number, body: Decoder): void;
  /** The peer broke a rule. The layer says so if it can, and ends the transport. */
  breach(error: AmqpError): void;
  writable(): void;
  ended(cause: string): void;
}

/** Hands a socket's frames, of bounded size, to the layer that is speaking. */
export class Transport extends FramedSocket<Output> {
  limits = LIMITS_BEFORE_LOGIN;
  /** Told of a fault of the node's own, which ends this connection and no other. */
  onFault: ((error: unknown) => void) | undefined;
  private layer: Layer | undefined;
  private expectsHeader = true;

  constructor(socket: Socket) {
    super(socket, new Output(socket), FRAME_HEADER_BYTES);
    this.output.onWritable = () => this.layer?.writable();
  }

  /** The next bytes are that layer's protocol header. */
  enter(layer: Layer): void {
    this.layer = layer;
    this.expectsHeader = true;
  }

  /** Holds a whole performative to the limits on nesting and elements. */
  check(body: Decoder, start: number): void {
    new Walker(this.limits).feed(body.bytes, start, body.end, true);
  }

  protected sizeAt(bytes: Buffer, at: number): number {
    if (this.expectsHeader) return AMQP_HEADER.length;
    const size = bytes.readUInt32BE(at);
    const { frameBytesMax } = this.limits;
    if (size >= FRAME_HEADER_BYTES && size <= frameBytesMax) return size;
    throw framingError(`A frame of ${size} bytes is outside the limits of 8 and ${frameBytesMax}`);
  }

  protected dispatch(bytes: Buffer, at: number, size: number): void {
    if (this.expectsHeader) {
      this.expectsHeader = false;
      this.layer?.header(bytes.subarray(at, at + size));
      return;
    }
    const bodyAt = 4 * (bytes[at + 4] as number);
    if (bodyAt < FRAME_HEADER_BYTES || bodyAt > size) throw framingError("A frame's data offset lies outside it");
    if (bodyAt === size) return;
    this.layer?.frame(bytes[at + 5] as number, bytes.readUInt16BE(at + 6), new Decoder(bytes, at + bodyAt, at + size));
  }

  protected breached(error: unknown): void {
    const isFault = !(error instanceof AmqpError || error instanceof Refusal);
    if (isFault) this.onFault?.(error);
    this.layer?.breach(
      isFault ? new AmqpError('amqp:internal-error', `An internal error: ${error}`) : AmqpError.from(error),
    );
  }

  protected closed(cause: string): void {
    this.layer?.ended(cause);
  }
}

export function framingError(description: string): AmqpError {
  return new AmqpError('amqp:connection:framing-error', description);
}
