import { isUtf8 } from 'node:buffer';
import {
  type Arrival,
  arriveUploaded,
  type Broker,
  checkSize,
  INLINE_BYTES_MAX,
  type Upload,
} from '../../broker/index.ts';
import {
  type Body,
  Code,
  Content,
  Descriptor,
  Draft,
  Encoder,
  encodeHead,
  encodeMessage,
  readBody,
} from '../../message/index.ts';
import { badRequest } from '../errors.ts';
import { type Exchange, FORM_TYPE } from '../exchange.ts';
import { isJsonKind, parseJsonBody } from './json-body.ts';
import type { Posted } from './posted-head.ts';

/** What a large body weighs: the part that is being filled, and those that wait for the database. */
const UPLOAD_BYTES = 5 * 2 ** 20;
/** What a request is taken to weigh besides its body. */
export const REQUEST_BYTES = 2 ** 15;
const EMPTY_DATA = new Content(new Encoder().descriptor(Descriptor.data).sized(Code.binary8, 0).view());

type Receiver = Pick<Broker, 'sizeLimits' | 'store'>;

/** Reads the request's body, and tells `hold` what that takes in memory. If the arrival has an upload, it is stored. */
export async function postedArrival(
  exchange: Exchange,
  posted: Posted,
  broker: Broker,
  hold: (bytes: number) => void,
  bodyBytesMax: number,
): Promise<Arrival> {
  const grown = (bytes: number): void => hold(REQUEST_BYTES + Math.min(bytes, UPLOAD_BYTES));
  const { statedBytes } = exchange;
  // A large body would be on the disk before it was refused.
  if (statedBytes === undefined || statedBytes > INLINE_BYTES_MAX) broker.capacity.checkStorage();
  grown(statedBytes ?? 0);
  const { head, kind } = posted;
  if (kind === 'none' || isJsonKind(kind)) {
    const bytes = await exchange.readWhole(kind === 'none' ? 0 : Math.min(INLINE_BYTES_MAX, bodyBytesMax), grown);
    const body = kind === 'none' ? { kind } : parseJsonBody(kind, bytes);
    return broker.arriveWhole(encodeMessage({ ...head, contentType: undefined }, body));
  }
  const body = new RawBody(posted, broker);
  try {
    await exchange.read(bodyBytesMax, (chunk, bytes) => {
      grown(bytes);
      return body.append(chunk);
    });
    return await body.finish();
  } catch (error) {
    body.upload?.release();
    throw error;
  }
}

/** As `postedArrival`, for text or bytes that are in memory. */
export function wholeArrival(posted: Posted, broker: Receiver, bytes: Buffer): Promise<Arrival> {
  const body = new RawBody(posted, broker);
  void body.append(bytes);
  return body.finish().catch((error) => {
    body.upload?.release();
    throw error;
  });
}

/**
 * A body that passes byte for byte. `Assembly` would need its length and kind first, which a chunked request tells
 * last, so here a large body goes into the blob bare and the start of its section stays with the head.
 */
class RawBody {
  upload: Upload | undefined;
  private readonly posted: Posted;
  private readonly broker: Receiver;
  private chunks: Buffer[] = [];
  private bytes = 0;
  /** Set for as long as the body may yet prove to be text in UTF-8. */
  private utf8: Utf8Check | undefined;

  constructor(posted: Posted, broker: Receiver) {
    this.posted = posted;
    this.broker = broker;
    if (mayBeString(posted)) this.utf8 = new Utf8Check();
  }

  append(chunk: Buffer): Promise<unknown> | undefined {
    this.bytes += chunk.length;
    this.utf8?.feed(chunk);
    this.chunks.push(chunk);
    if (this.bytes <= INLINE_BYTES_MAX) return undefined;
    this.upload ??= this.broker.store.blobs.upload();
    for (const each of this.chunks.splice(0)) this.upload.write(each, 0, each.length);
    return this.upload.backlog;
  }

  async finish(): Promise<Arrival> {
    const { upload, bytes } = this;
    const isString = this.utf8?.valid;
    const out = encodeHead(this.posted.head, isString ? 'text' : this.kindOfData(), upload ? 0 : bytes);
    const bodyAt = out.at;
    out
      .descriptor(isString ? Descriptor.amqpValue : Descriptor.data)
      .sized(isString ? Code.string8 : Code.binary8, bytes);
    if (!upload) {
      for (const chunk of this.chunks) out.raw(chunk);
      // What the node has encoded itself needs no check of its form.
      checkSize(this.broker.sizeLimits, bodyAt, out.at);
      return { draft: new Draft(out.bytes, 0, bodyAt, out.at) };
    }
    const arrival = arriveUploaded(this.broker.sizeLimits, out, upload);
    await upload.stored;
    return arrival;
  }

  /** What is stated of a body that is stored as data. */
  private kindOfData(): Body['kind'] | undefined {
    const { head, kind } = this.posted;
    if (kind === 'text' && this.utf8) throw badRequest('The text is not UTF-8: name its charset in Content-Type');
    // Qpid JMS takes a stated text for UTF-8. Left unstated, it goes by the charset of the content type.
    return kind === 'text' ? undefined : (kind ?? (this.utf8 || head.contentEncoding ? 'bytes' : undefined));
  }
}

/** A form's type counts as text, since curl gives it to whatever it is told to post. */
function mayBeString({ kind, head: { contentType = '', contentEncoding, annotations } }: Posted): boolean {
  if (kind !== 'text' && (kind !== undefined || contentEncoding)) return false;
  if (/;\s*charset=(?!"?utf-?8\b)/i.test(contentType)) return false;
  if (kind === 'text' || contentType.startsWith(FORM_TYPE)) return true;
  return readBody(EMPTY_DATA, { annotations, contentType }).kind === 'text';
}

/** Checks bytes that come in chunks, which may end inside a character. */
class Utf8Check {
  private sound = true;
  private tail: Buffer | undefined;

  get valid(): boolean {
    return this.sound && (!this.tail || isUtf8(this.tail));
  }

  feed(chunk: Buffer): void {
    const bytes = this.tail ? Buffer.concat([this.tail, chunk]) : chunk;
    let end = bytes.length;
    while (end > 0 && end > bytes.length - 3 && (bytes[end - 1] as number) >> 6 === 0b10) end--;
    end = end > 0 && (bytes[end - 1] as number) >= 0xc0 ? end - 1 : bytes.length;
    this.sound &&= isUtf8(bytes.subarray(0, end));
    this.tail = end < bytes.length ? bytes.subarray(end) : undefined;
  }
}
