import { ByteWriter, Draft, Refusal, SectionWalker } from '../../message/index.ts';
import { BLOB_PART_BYTES, type Blobs, type Upload } from '../../store/index.ts';

/** A subscriber's header, annotations and properties together. */
export const HEAD_BYTES_MAX = 2 ** 19;
/** What a body's section adds to its bytes, with room for a short footer. */
export const BODY_FRAMING_BYTES = 256;

export const INLINE_BYTES_MAX = BLOB_PART_BYTES;

export interface SizeLimits {
  readonly headBytesMax: number;
  readonly bodyBytesMax: number;
  readonly elementsMax?: number;
  /** Throws a refusal if no more of a large body may be written, which happens before the message is accepted. */
  readonly checkRoom?: () => void;
}

/** A complete message that has not been accepted yet. */
export interface Arrival {
  readonly draft: Draft;
  /** The rest of a large message. */
  readonly upload?: Upload | undefined;
}

interface Large extends Arrival {
  readonly upload: Upload;
}

/** Reads a message that came in one piece. */
export function arrive(limits: SizeLimits, bytes: Buffer, start: number, end: number): Arrival {
  const draft = Draft.parse(bytes, start, end, limits.elementsMax);
  checkSize(limits, draft.headBytes, end - start);
  return { draft };
}

/** Reads a whole message of any size. */
export function arriveWhole(limits: SizeLimits, blobs: Blobs, bytes: Buffer): Arrival {
  const arrival = arrive(limits, bytes, 0, bytes.length);
  if (bytes.length <= INLINE_BYTES_MAX) return arrival;
  const large = finishLarge(startLarge(blobs, bytes, arrival.draft.headBytes, bytes.length));
  large.draft.content.split = arrival.draft.content.split;
  return large;
}

/** Gathers a message that comes in pieces. Past 1 MiB its body streams into the database. */
export class Assembly {
  private readonly limits: SizeLimits;
  private readonly blobs: Blobs;
  private readonly walker: SectionWalker;
  private gathered = new ByteWriter();
  private large: Large | undefined;
  private bytes = 0;

  constructor(limits: SizeLimits, blobs: Blobs) {
    this.limits = limits;
    this.blobs = blobs;
    this.walker = new SectionWalker(limits.elementsMax);
  }

  /** If set, no more should be appended until it resolves. */
  get backlog(): Promise<unknown> | undefined {
    return this.large?.upload.backlog;
  }

  append(bytes: Buffer, start: number, end: number, last: boolean): void {
    this.bytes += end - start;
    this.walker.feed(bytes, start, end, last);
    const { bodyAt } = this.walker;
    checkSize(this.limits, bodyAt ?? this.bytes - (last ? 0 : BODY_FRAMING_BYTES), this.bytes);
    if (this.large) {
      this.limits.checkRoom?.();
      this.large.upload.write(bytes, start, end);
      return;
    }
    // The size that a body states spares copies, but is believed only as far as its bytes bear it out.
    this.gathered.reserve(Math.min(this.walker.reach, 4 * this.bytes, INLINE_BYTES_MAX) - this.gathered.at);
    this.gathered.raw(bytes, start, end);
    if (this.bytes <= INLINE_BYTES_MAX || bodyAt === undefined) return;
    this.large = startLarge(this.blobs, this.gathered.bytes, bodyAt, this.bytes);
    this.gathered = new ByteWriter(0);
  }

  finish(): Arrival {
    const { large, gathered, walker, bytes } = this;
    const arrival = large ? finishLarge(large) : { draft: new Draft(gathered.bytes, 0, walker.bodyAt ?? bytes, bytes) };
    arrival.draft.content.split = walker.split;
    return arrival;
  }

  abort(): void {
    this.large?.upload.release();
  }
}

function startLarge(blobs: Blobs, bytes: Buffer, bodyAt: number, end: number): Large {
  const head = Buffer.from(bytes.subarray(0, bodyAt));
  const large = { draft: new Draft(head, 0, bodyAt, bodyAt), upload: blobs.upload() };
  large.upload.write(bytes, bodyAt, end);
  return large;
}

function finishLarge(large: Large): Arrival {
  const { draft, upload } = large;
  upload.flush();
  draft.content.blob = upload.id;
  draft.content.blobBytes = upload.bytes;
  return large;
}

export function checkSize(limits: SizeLimits, headBytes: number, bytes: number): void {
  if (headBytes > limits.headBytesMax) {
    throw new Refusal('too-large', `A message's properties and annotations may take ${limits.headBytesMax} bytes`);
  }
  if (bytes - headBytes > limits.bodyBytesMax + BODY_FRAMING_BYTES) {
    throw new Refusal('too-large', `A message's body may take ${limits.bodyBytesMax} bytes`);
  }
}
