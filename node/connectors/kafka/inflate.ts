// The library's Snappy and LZ4 take no bound, and fail for good after some thousands of damaged inputs.
import { gunzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { ByteReader, ByteWriter, Refusal, SHORT_BYTES } from '../../message/index.ts';

export const INFLATED_BYTES_MAX = 2 ** 27;
/** zstd's own default. */
const WINDOW_BYTES_MAX = 2 ** 27;
/** fzstd moves its whole window at each block. This much takes about a second. */
const MOVED_BYTES_MAX = 2 ** 33;
const ZSTD_BLOCK_BYTES = 2 ** 17;

/** Java clients write Snappy as blocks behind this mark and two version numbers, and others as one bare block. */
const JAVA_SNAPPY = Buffer.from('\x82SNAPPY\0', 'latin1');
const LZ4_MARK = 0x184d2204;
const ZSTD_MARK = 0xfd2fb528;

const tooLarge = (): Refusal => new Refusal('too-large', `it unpacks to more than ${INFLATED_BYTES_MAX} bytes`);
const damaged = (): Refusal => new Refusal('malformed', 'its compressed data is damaged');

function littleEndian(input: ByteReader, width: number): number {
  let value = 0;
  for (let scale = 1, left = width; left > 0; left--, scale *= 0x100) value += input.u8() * scale;
  return value;
}

/** What Snappy and LZ4 are both made of: bytes as they stand, and repeats of earlier ones. */
class Unpacked extends ByteWriter {
  literal(input: ByteReader, length: number): void {
    if (this.at + length > INFLATED_BYTES_MAX) throw tooLarge();
    this.raw(input.bytes, input.advance(length), input.at);
  }

  /** It may overlap what it writes. */
  repeat(distance: number, length: number): void {
    if (distance === 0 || distance > this.at) throw damaged();
    if (this.at + length > INFLATED_BYTES_MAX) throw tooLarge();
    this.reserve(length);
    const { bytes, at } = this;
    const end = at + length;
    if (length > 2 * SHORT_BYTES) bytes.fill(bytes.subarray(at - distance, Math.min(at, end - distance)), at, end);
    else for (let to = at; to < end; to++) bytes[to] = bytes[to - distance] as number;
    this.at = end;
  }
}

function snappyBlock(input: ByteReader, out: Unpacked): void {
  const end = out.at + input.varint();
  if (end > INFLATED_BYTES_MAX) throw tooLarge();
  while (input.at < input.end) {
    const tag = input.u8();
    const [kind, size] = [tag & 3, tag >> 2];
    if (kind === 0) out.literal(input, 1 + (size < 60 ? size : littleEndian(input, size - 59)));
    else if (kind === 1) out.repeat(((tag >> 5) << 8) + input.u8(), 4 + (size & 7));
    else out.repeat(littleEndian(input, kind === 2 ? 2 : 4), 1 + size);
  }
  if (out.at !== end) throw damaged();
}

function unsnappy(bytes: Buffer): Buffer {
  const out = new Unpacked(2 * bytes.length);
  if (!JAVA_SNAPPY.equals(bytes.subarray(0, JAVA_SNAPPY.length))) snappyBlock(new ByteReader(bytes), out);
  else {
    for (const input = new ByteReader(bytes, JAVA_SNAPPY.length + 8); input.at < input.end; ) {
      snappyBlock(new ByteReader(input.raw(input.u32())), out);
    }
  }
  return out.view();
}

function lz4Length(input: ByteReader, first: number): number {
  let length = first;
  for (let more = first === 15 ? 255 : 0; more === 255; length += more) more = input.u8();
  return length;
}

function lz4Block(input: ByteReader, out: Unpacked): void {
  while (input.at < input.end) {
    const token = input.u8();
    out.literal(input, lz4Length(input, token >> 4));
    if (input.at < input.end) out.repeat(littleEndian(input, 2), 4 + lz4Length(input, token & 15));
  }
}

/** A frame's checksums are passed over, as the batch's covers it. */
function unlz4(bytes: Buffer): Buffer {
  const out = new Unpacked(2 * bytes.length);
  for (const input = new ByteReader(bytes); input.at < input.end; ) {
    if (littleEndian(input, 4) !== LZ4_MARK) throw damaged();
    const flags = input.u8();
    // The size of blocks and the header's checksum, and perhaps the content's size and a dictionary's id.
    input.advance(2 + (flags & 0x08 ? 8 : 0) + (flags & 0x01 ? 4 : 0));
    for (let size = littleEndian(input, 4); size !== 0; size = littleEndian(input, 4)) {
      if (size >= 2 ** 31) out.literal(input, size - 2 ** 31);
      else lz4Block(new ByteReader(input.raw(size)), out);
      if (flags & 0x10) input.advance(4);
    }
    if (flags & 0x04) input.advance(4);
  }
  return out.view();
}

/** Moves over a frame's header, as RFC 8878, 3.1.1 has it. */
function zstdWindow(input: ByteReader, flags: number): number {
  const isSingleSegment = (flags & 0x20) !== 0;
  const window = isSingleSegment ? 0 : input.u8();
  input.advance((1 << (flags & 3)) >> 1);
  const sizeWidth = flags >> 6 ? 1 << (flags >> 6) : Number(isSingleSegment);
  const contentBytes = littleEndian(input, sizeWidth) + (sizeWidth === 2 ? 256 : 0);
  return isSingleSegment ? contentBytes : 2 ** (7 + (window >> 3)) * (8 + (window & 7));
}

/** Refuses frames whose headers would cost much memory or time, however little they hold. */
function checkZstd(bytes: Buffer): void {
  let movedBytes = 0;
  for (const input = new ByteReader(bytes); input.at < input.end; ) {
    if (littleEndian(input, 4) !== ZSTD_MARK) throw damaged();
    const flags = input.u8();
    const windowBytes = zstdWindow(input, flags);
    for (let header = 0; (header & 1) === 0; movedBytes += Math.max(windowBytes, ZSTD_BLOCK_BYTES)) {
      header = littleEndian(input, 3);
      const isRun = ((header >> 1) & 3) === 1;
      input.advance(isRun ? 1 : header >> 3);
    }
    if (flags & 0x04) input.advance(4);
    if (windowBytes > WINDOW_BYTES_MAX || movedBytes > MOVED_BYTES_MAX) {
      throw new Refusal('too-large', 'its zstd window is too large for its number of blocks; lower the level');
    }
  }
}

/** Node.js has zstd only from 22.15. */
function unzstd(bytes: Buffer): Buffer {
  checkZstd(bytes);
  const parts: Uint8Array[] = [];
  let length = 0;
  new Decompress((part) => {
    length += part.length;
    if (length > INFLATED_BYTES_MAX) throw tooLarge();
    parts.push(part);
  }).push(bytes, true);
  return Buffer.concat(parts);
}

/** By their numbers in a batch's attributes. */
const CODECS: readonly ((bytes: Buffer) => Buffer)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: INFLATED_BYTES_MAX }),
  unsnappy,
  unlz4,
  unzstd,
];

export function inflate(codec: number, bytes: Buffer): Buffer {
  const unpack = CODECS[codec];
  if (!unpack) throw new Refusal('not-supported', `it has the unknown compression ${codec}`);
  try {
    return unpack(bytes);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : damaged();
  }
}
