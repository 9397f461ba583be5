import { Code, Content, Decoder, Descriptor, Encoder, Refusal } from '../../message/index.ts';
import type { Blobs, Upload } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { type Arrival, arrive, type SizeLimits } from './assembly.ts';

/** More than a descriptor in its longest spelling, with a format code and a size. */
const SECTION_START_BYTES = 64;

interface Section {
  readonly descriptor: number;
  readonly code: number;
  readonly length: number;
}

/**
 * For a body whose length was not known ahead, and which has gone into its blob bare. `start` is all that comes before
 * the bytes of the body, and ends in their length, four bytes wide.
 */
export function arriveUploaded(limits: SizeLimits, start: Encoder, upload: Upload): Arrival {
  // The message is checked as one with an empty body, whose length is then put right.
  start.patchU32(start.at - 4, 0);
  const { draft } = arrive(limits, start.bytes, 0, start.at);
  const { content } = draft;
  content.sections.writeUInt32BE(upload.bytes, content.sections.length - 4);
  content.blob = upload.id;
  content.blobBytes = upload.bytes;
  upload.flush();
  return { draft, upload };
}

/** The text or bytes of a message that lies in a blob, read one part at a time. */
export class LargeBody {
  private readonly blobs: Pick<Blobs, 'readPart'>;
  private readonly blob: number;
  private ready: Buffer;
  private unread: number;
  private part = 0;
  private section: Section | undefined;

  private constructor(blobs: Pick<Blobs, 'readPart'>, content: Content) {
    this.blobs = blobs;
    this.blob = content.blob;
    this.ready = content.sections.subarray(content.bodyAt);
    this.unread = content.blobBytes;
  }

  /** Undefined for a body of values, such as a map, which must be read whole. */
  static open(broker: Broker, content: Content): Promise<LargeBody | undefined> {
    return LargeBody.from(broker.store.blobs, content);
  }

  /** As `open`, for a blob that lies elsewhere. */
  static async from(blobs: Pick<Blobs, 'readPart'>, content: Content): Promise<LargeBody | undefined> {
    const body = new LargeBody(blobs, content);
    await body.advance();
    const code = body.section?.code;
    const isBare = code === Code.binary8 || code === Code.binary32 || code === Code.string32;
    return isBare && body.section?.descriptor !== Descriptor.amqpSequence ? body : undefined;
  }

  /** An empty body in the same kind of section, from which `readBody` can tell the kind of this one. */
  get likeness(): Content {
    const { descriptor, code } = this.section as Section;
    const out = new Encoder().descriptor(descriptor).sized(code === Code.string32 ? Code.string8 : Code.binary8, 0);
    return new Content(out.view());
  }

  /** Undefined if further sections follow the first. */
  get length(): number | undefined {
    const left = this.ready.length + this.unread;
    return left === this.section?.length ? left : undefined;
  }

  async *chunks(): AsyncGenerator<Buffer> {
    for (; this.section; await this.advance()) yield* this.take(this.section.length);
  }

  /** Moves to the first byte of the next section that is not the footer. */
  private async advance(): Promise<void> {
    this.section = undefined;
    while (!this.section && this.ready.length + this.unread > 0) {
      await this.fill(SECTION_START_BYTES);
      const input = new Decoder(this.ready);
      const descriptor = input.descriptor() as number;
      const code = input.next();
      const length = code === Code.described ? 0 : input.width(code);
      this.ready = this.ready.subarray(input.at);
      if (descriptor !== Descriptor.footer) this.section = { descriptor, code, length };
      else for await (const _ of this.take(length));
    }
  }

  private async *take(length: number): AsyncGenerator<Buffer> {
    for (let left = length; left > 0; ) {
      await this.fill(1);
      const chunk = this.ready.subarray(0, left);
      if (chunk.length === 0) throw new Refusal('malformed', 'The message ends inside its body');
      this.ready = this.ready.subarray(chunk.length);
      left -= chunk.length;
      yield chunk;
    }
  }

  private async fill(bytes: number): Promise<void> {
    while (this.ready.length < bytes && this.unread > 0) {
      const part = await this.blobs.readPart(this.blob, this.part++);
      if (!part) throw new Refusal('in-use', 'The message was acknowledged while it was being read');
      this.unread -= part.length;
      this.ready = this.ready.length === 0 ? part : Buffer.concat([this.ready, part]);
    }
  }
}
