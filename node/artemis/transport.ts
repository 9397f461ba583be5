import type { Socket } from 'node:net';
import { Refusal } from '../message/index.ts';
import { FramedSocket, tickEvery } from '../socket/index.ts';
import { greetOpenWire, OPENWIRE_REFUSAL, opensOpenWire, refuseOpenWire } from './openwire.ts';
import { PacketOutput } from './output.ts';
import { PACKET_HEADER_BYTES } from './packets.ts';
import { CoreReader } from './wire.ts';

const PREFIX = Buffer.from('ARTEMIS');
/** For packets outside a session, and so for all before login. */
export const CONTROL_BYTES_MAX = 8192;
const SILENCE_MS_MIN = 1000;
const SILENCE_MS_MAX = 2 ** 31;
const TICKS = 4;

/** Cuts a socket's bytes into Core packets of bounded size, and watches that the peer is alive. */
export abstract class CoreTransport extends FramedSocket<PacketOutput> {
  protected packetBytesMax = CONTROL_BYTES_MAX;
  private state: 'fresh' | 'core' | 'openwire' = 'fresh';
  private stopWatch: (() => void) | undefined;
  private silenceMs = 0;

  constructor(socket: Socket) {
    // A client may turn its pings off.
    super(socket.setKeepAlive(true, 60_000), new PacketOutput(socket), 4);
  }

  protected abstract packet(type: number, channel: number, input: CoreReader, bytes: number): void;
  /** Shows the peer that the node is alive, while its pings go unread. */
  protected abstract ping(): void;

  /** Ends the connection after this long a silence; never, if it is not above 0. */
  protected allowSilence(silenceMs: number): void {
    if (silenceMs === this.silenceMs) return;
    this.silenceMs = silenceMs;
    this.stopWatch?.();
    if (silenceMs <= 0) return;
    let silentTicks = 0;
    const tick = (): void => {
      if (this.holds > 0) this.ping();
      silentTicks = this.active || this.holds > 0 ? 0 : silentTicks + 1;
      this.active = false;
      if (silentTicks >= TICKS) this.end(`the peer has been silent for ${silenceMs} ms`);
    };
    this.stopWatch = tickEvery(Math.min(Math.max(silenceMs, SILENCE_MS_MIN), SILENCE_MS_MAX) / TICKS, tick);
  }

  protected sizeAt(bytes: Buffer, at: number): number {
    if (this.state === 'fresh' && bytes[at] === PREFIX[0]) return PREFIX.length;
    const size = 4 + bytes.readUInt32BE(at);
    if (size >= PACKET_HEADER_BYTES && size <= this.packetBytesMax) return size;
    const limits = `${PACKET_HEADER_BYTES} and ${this.packetBytesMax}`;
    throw new Refusal('too-large', `A packet of ${size} bytes is outside the limits of ${limits}`);
  }

  protected dispatch(bytes: Buffer, at: number, size: number): void {
    if (this.state !== 'core' && !this.admit(bytes.subarray(at, at + size))) return;
    const input = new CoreReader(bytes, at + 4, at + size);
    this.packet(input.i8(), input.i64(), input, size);
  }

  /** Deals with the first frames. Returns whether this one is a Core packet. */
  private admit(frame: Buffer): boolean {
    if (this.state === 'openwire') {
      refuseOpenWire(this.output.writer(), frame);
      this.end(OPENWIRE_REFUSAL);
      return false;
    }
    this.state = opensOpenWire(frame) ? 'openwire' : 'core';
    if (this.state === 'openwire') greetOpenWire(this.output.writer());
    if (frame.length > PREFIX.length) return this.state === 'core';
    if (!frame.equals(PREFIX)) throw new Refusal('not-supported', 'The peer speaks neither Core nor AMQP 1.0');
    return false;
  }
}
