import { TextDecoder } from 'node:util';
import { type Arrival, arriveUploaded, type Broker, checkSize, type SizeLimits, type Upload } from '../broker/index.ts';
import { Code, Descriptor, encodeHead, type Head, Refusal } from '../message/index.ts';
import { BodyType, markVerbatim } from './bodies.ts';
import type { CoreReader } from './wire.ts';

/** A map or a stream must be converted whole. */
export function canStream(type: number): boolean {
  return type !== BodyType.map && type !== BodyType.stream;
}

/** Streams a large text, object or run of bytes into a blob. */
export class BodyUpload {
  readonly upload: Upload;
  private readonly limits: SizeLimits;
  private readonly head: Head;
  private readonly kind: 'text' | 'object' | 'bytes';
  private readonly text: TextDecoder | undefined;
  /** For a text or an object, how many of the bytes that it announced have not come. */
  private awaited: number | undefined;

  /** `start` is the first megabyte or more. What is left of it is to be written next. */
  constructor(broker: Broker, limits: SizeLimits, head: Head, type: number, start: CoreReader) {
    this.limits = limits;
    this.head = head;
    this.upload = broker.store.blobs.upload();
    this.awaited = announcedSize(type, start);
    if (this.awaited === undefined) this.kind = 'bytes';
    else this.kind = type === BodyType.text ? 'text' : 'object';
    if (type !== BodyType[this.kind]) markVerbatim(head, type);
    if (this.kind === 'text') this.text = new TextDecoder('utf-16le', { fatal: true, ignoreBOM: true });
  }

  write(piece: Buffer): void {
    if (this.awaited !== undefined) this.awaited -= piece.length;
    const bytes = this.text ? asUtf8(this.text, piece) : piece;
    checkSize(this.limits, 0, this.upload.bytes + bytes.length);
    this.limits.checkRoom?.();
    this.upload.write(bytes, 0, bytes.length);
  }

  finish(): Arrival {
    const { upload, text } = this;
    if (this.awaited) throw new Refusal('malformed', "A large message's body does not have the size that it states");
    if (text) asUtf8(text, undefined);
    const start = encodeHead(this.head, this.kind).descriptor(text ? Descriptor.amqpValue : Descriptor.data);
    return arriveUploaded(this.limits, start.u8(text ? Code.string32 : Code.binary32).u32(0), upload);
  }
}

/** Moves over the size that starts a text or an object, if it has a plausible one. */
function announcedSize(type: number, start: CoreReader): number | undefined {
  const isText = type === BodyType.text && start.bytes[0] === 1;
  if (!isText && type !== BodyType.object) return undefined;
  const prefixBytes = isText ? 5 : 4;
  const size = start.bytes.readInt32BE(prefixBytes - 4);
  if (size < start.left - prefixBytes || (isText && size % 2 === 1)) return undefined;
  start.advance(prefixBytes);
  return size;
}

/** Without a piece, the text has ended. */
function asUtf8(decoder: TextDecoder, piece: Buffer | undefined): Buffer {
  try {
    return Buffer.from(decoder.decode(piece, { stream: piece !== undefined }));
  } catch {
    throw new Refusal('malformed', 'A large text has half of a surrogate pair; send such data as bytes');
  }
}
