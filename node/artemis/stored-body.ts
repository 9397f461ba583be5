import { TextDecoder } from 'node:util';
import { type Broker, LargeBody } from '../broker/index.ts';
import { ByteWriter, type Content, type Head, readBody, skimBody, textDecoderFor } from '../message/index.ts';
import { BodyType, typeOfBytes, writeCoreBody } from './bodies.ts';

/** What a stream holds in memory: a part of the blob, and the same in UTF-16. */
const STREAM_BYTES = 2 ** 22;
/** Core states a text's size ahead of it. A text up to this size is kept from measuring it; a longer is read again. */
const KEPT_TEXT_BYTES_MAX = 2 ** 24;
/** A body that is read whole is there as stored, and in Core's form. */
const WHOLE_COPIES = 4;

/** A large body in Core's form, to be read once. */
export interface StoredBody {
  readonly type: number;
  readonly bytes: number;
  readonly pieces: AsyncIterator<Buffer> | Iterator<Buffer>;
}

/**
 * A text, bytes or an object stream from the database, and any other body is read whole. `reserve` is told all the
 * memory that the next step takes.
 */
export async function openStoredBody(
  broker: Broker,
  content: Content,
  head: Head,
  reserve: (bytes: number) => Promise<void>,
): Promise<StoredBody> {
  await reserve(STREAM_BYTES);
  let opened = await LargeBody.open(broker, content);
  if (!opened) {
    await reserve(WHOLE_COPIES * content.bytes);
    const whole = await broker.wholeContent(content);
    const out = new ByteWriter(content.bytes);
    const type = writeCoreBody(out, skimBody(whole) ?? readBody(whole, head), head);
    return { type, bytes: out.at, pieces: [out.view()].values() };
  }
  const { length } = opened;
  const likeness = readBody(opened.likeness, head);
  async function* read(): AsyncGenerator<Buffer> {
    const large = opened ?? (await LargeBody.open(broker, content));
    opened = undefined;
    yield* large?.chunks() ?? [];
  }
  if (likeness.kind === 'text') {
    const text = (): AsyncGenerator<Buffer> =>
      asUtf16(
        read(),
        likeness.bytes ? textDecoderFor(head.contentType) : new TextDecoder('utf-8', { ignoreBOM: true }),
      );
    const kept: Buffer[] | undefined = content.bytes <= KEPT_TEXT_BYTES_MAX ? [] : undefined;
    if (kept && 2 * content.bytes > STREAM_BYTES) {
      // Whoever waits for memory must hold none.
      opened = undefined;
      await reserve(2 * content.bytes);
    }
    const bytes = await sizeOfText(text(), kept);
    if (bytes !== undefined) return prefixed(BodyType.text, new ByteWriter().u8(1), bytes, kept ?? text());
  }
  const bytes = length ?? (await sizeOf(read()));
  if (likeness.kind === 'object') return prefixed(BodyType.object, new ByteWriter(), bytes, read());
  return { type: typeOfBytes(head), bytes, pieces: read() };
}

async function* asUtf16(pieces: AsyncIterable<Buffer>, decoder: TextDecoder): AsyncGenerator<Buffer> {
  for await (const piece of pieces) yield Buffer.from(decoder.decode(piece, { stream: true }), 'utf16le');
  yield Buffer.from(decoder.decode(), 'utf16le');
}

async function sizeOf(pieces: AsyncIterable<Buffer>, kept?: Buffer[]): Promise<number> {
  let bytes = 0;
  for await (const piece of pieces) {
    bytes += piece.length;
    kept?.push(piece);
  }
  return bytes;
}

/** Undefined for data that is not valid text, which stays bytes. */
function sizeOfText(pieces: AsyncIterable<Buffer>, kept?: Buffer[]): Promise<number | undefined> {
  return sizeOf(pieces, kept).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return undefined;
    throw error;
  });
}

function prefixed(type: number, prefix: ByteWriter, bytes: number, rest: Buffer[] | AsyncIterable<Buffer>): StoredBody {
  const start = prefix.u32(bytes).view();
  async function* pieces(): AsyncGenerator<Buffer> {
    yield start;
    yield* rest;
  }
  return { type, bytes: start.length + bytes, pieces: pieces() };
}
