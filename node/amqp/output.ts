import { Code, Descriptor, type Encoder } from '../message/index.ts';
import { SocketOutput } from '../socket/index.ts';

export const AMQP_FRAME = 0;
export const SASL_FRAME = 1;
export const FRAME_HEADER_BYTES = 8;
/** The first byte after a frame's size counts the header's words. */
const SHORTEST_OFFSET = (FRAME_HEADER_BYTES / 4) << 24;

/** Writes AMQP frames. */
export class Output extends SocketOutput {
  private frameAt = 0;
  private fieldsAt = 0;
  /** Where the transfer that is being written says that more follows. */
  private moreAt = 0;

  /** The bytes of the frame that is being written. */
  get frameBytes(): number {
    return this.writer().at - this.frameAt;
  }

  /** Starts a frame and its performative's list of fields. */
  begin(channel: number, performative: number, type = AMQP_FRAME): Encoder {
    const out = this.writer();
    this.frameAt = out.at;
    out.u32(0).u32(SHORTEST_OFFSET | (type << 16) | channel);
    this.fieldsAt = out.list(performative);
    return out;
  }

  /** Starts a delivery's last frame, up to its payload. The id is also its tag. */
  transfer(channel: number, handle: number, id: number, settled: boolean): Encoder {
    const out = this.begin(channel, Descriptor.transfer).uint(handle).uint(id);
    out.u8(Code.binary8).u8(4).u32(id).u8(Code.uint0).boolean(settled).boolean(false);
    this.moreAt = out.at - 1;
    return out.close(this.fieldsAt, 6);
  }

  /** Moves as much of the pieces into the transfer as fits, and ends it. `left` counts all that the message lacks. */
  endTransfer(pieces: Buffer[], left: number, frameBytesMax: number): number {
    const out = this.writer();
    const payloadAt = out.at;
    while (pieces.length > 0 && this.frameBytes < frameBytesMax) {
      const piece = pieces.shift() as Buffer;
      const taken = Math.min(piece.length, frameBytesMax - this.frameBytes);
      out.raw(piece, 0, taken);
      if (taken < piece.length) pieces.unshift(piece.subarray(taken));
    }
    const rest = left - (out.at - payloadAt);
    if (rest > 0) out.bytes[this.moreAt] = Code.true;
    this.endFrame();
    return rest;
  }

  /** Closes the list of fields; a payload may follow. */
  endFields(count: number): void {
    this.writer().close(this.fieldsAt, count);
  }

  endFrame(): void {
    const out = this.writer();
    out.patchU32(this.frameAt, out.at - this.frameAt);
    this.frameWritten();
  }

  /** Ends a frame that has no payload. */
  end(count: number): void {
    this.endFields(count);
    this.endFrame();
  }

  /** Takes back the frame that is being written. */
  discard(): void {
    this.writer().at = this.frameAt;
  }
}
