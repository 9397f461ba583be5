// Record batches, as "Message Format" in Kafka's documentation has them. The library's own codec takes longer than
// the node does to store a message, and one batch that it cannot read fails the whole answer, for every partition.
import { compressionsAlgorithms, crc32c, Writer } from '@platformatic/kafka';
import { ByteReader, ByteWriter, Refusal } from '../../message/index.ts';
import { inflate } from './inflate.ts';

export type Header = readonly [name: string, value: Buffer | string | null];
export type Compression = 'none' | 'gzip' | 'snappy' | 'lz4';

/** Its parts are left where they are, as a buffer for each would take longer than storing it does. */
export interface FetchedRecord {
  readonly offset: number;
  readonly timestamp: number;
  readonly bytes: Buffer;
  /** The start and end of the key, the value, and each header's name and value. One that is null ends before its start. */
  readonly spans: readonly number[];
  /** The whole record, if it has too many headers. They are then not among the spans. */
  readonly overlong: Buffer | undefined;
}

/** Places among the spans. */
export const [KEY, VALUE, FIRST_HEADER] = [0, 2, 4] as const;

export interface Sequence {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly first: number;
}

/** Where a batch's fields lie. */
const AT = {
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  sequence: 53,
  count: 57,
  records: 61,
};
export const HEADERS_MAX = 10_000;

const MAGIC = 2;
const CODEC_BITS = 0x07;
const APPEND_TIME = 0x08;
const TRANSACTIONAL = 0x10;
const CONTROL = 0x20;

/** The library would copy a plain buffer first. */
function checksumOf(batch: Buffer): number {
  return crc32c(Writer.create().append(batch.subarray(AT.attributes)).dynamicBuffer);
}

export function writeSpan(out: ByteWriter, bytes: Buffer, start: number, end: number): ByteWriter {
  return out.varint(2 * (end - start)).raw(bytes, start, end);
}

/** A key, a value, or a header's name or value. */
export function writeBytes(out: ByteWriter, bytes: Header[1]): ByteWriter {
  if (bytes === null) return out.u8(1);
  if (typeof bytes !== 'string') return writeSpan(out, bytes, 0, bytes.length);
  const length = Buffer.byteLength(bytes);
  return length === bytes.length ? out.varint(2 * length).latin1(bytes) : writeBytes(out, Buffer.from(bytes));
}

/** Of records from a `RecordWriter`, which all get the present time. */
export function encodeBatch(records: readonly Buffer[], sequence: Sequence, compression: Compression): Buffer {
  const out = new ByteWriter(records.reduce((sum, { length }) => sum + length + 12, AT.records + 8));
  out.at = AT.records;
  const place = new ByteWriter();
  for (const [index, record] of records.entries()) {
    // The attributes and the time's delta are both zero.
    place
      .rewind()
      .u16(0)
      .varint(2 * index);
    out
      .varint(2 * (place.at + record.length))
      .raw(place.bytes, 0, place.at)
      .raw(record);
  }
  const codec = compressionsAlgorithms[compression];
  if (compression !== 'none') {
    const compressed = codec.compressSync(out.view().subarray(AT.records));
    out.at = AT.records;
    out.raw(compressed);
  }
  const batch = out.view().fill(0, 0, AT.records);
  const now = BigInt(Date.now());
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeInt32BE(-1, AT.leaderEpoch);
  batch.writeInt8(MAGIC, AT.magic);
  batch.writeInt16BE(codec.bitmask, AT.attributes);
  batch.writeInt32BE(records.length - 1, AT.lastOffsetDelta);
  batch.writeBigInt64BE(now, AT.firstTimestamp);
  batch.writeBigInt64BE(now, AT.maxTimestamp);
  batch.writeBigInt64BE(sequence.producerId, AT.producerId);
  batch.writeInt16BE(sequence.producerEpoch, AT.producerEpoch);
  batch.writeInt32BE(sequence.first, AT.sequence);
  batch.writeInt32BE(records.length, AT.count);
  batch.writeUInt32BE(checksumOf(batch), AT.crc);
  return batch;
}

const damaged = (fault: string): Refusal => new Refusal('malformed', fault);

function readSigned(input: ByteReader): number {
  const zigzag = input.varint();
  if (!(zigzag <= 2 ** 64)) throw damaged('a number in it is too long');
  return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
}

function readSpan(input: ByteReader, spans: number[]): void {
  const length = readSigned(input);
  const start = input.advance(Math.max(length, 0));
  spans.push(start, start + length);
}

/** One batch of a fetch. Its records are read only when they are asked for. */
export class Batch {
  readonly bytes: Buffer;
  readonly firstOffset: number;
  /** Compaction may have removed its last records, so this cannot be told from them. */
  readonly nextOffset: number;
  private readonly attributes: number;

  constructor(bytes: Buffer) {
    if (bytes[AT.magic] !== MAGIC || bytes.length < AT.records) {
      throw damaged('a batch is damaged, or in the format of a Kafka before 0.11');
    }
    this.bytes = bytes;
    this.firstOffset = Number(bytes.readBigInt64BE(0));
    this.nextOffset = this.firstOffset + bytes.readInt32BE(AT.lastOffsetDelta) + 1;
    this.attributes = bytes.readInt16BE(AT.attributes);
  }

  /** It ends its producer's transaction, and holds no user's record. */
  get isControl(): boolean {
    return (this.attributes & CONTROL) !== 0;
  }

  get isTransactional(): boolean {
    return (this.attributes & TRANSACTIONAL) !== 0;
  }

  get leaderEpoch(): number {
    return this.bytes.readInt32BE(AT.leaderEpoch);
  }

  get producerId(): bigint {
    return this.bytes.readBigInt64BE(AT.producerId);
  }

  /** Until it has passed, not even its kind can be believed. */
  check(): void {
    if (checksumOf(this.bytes) !== this.bytes.readUInt32BE(AT.crc)) throw damaged('its checksum is wrong');
  }

  /** Throws if they are damaged. */
  *records(): Generator<FetchedRecord> {
    const { bytes, attributes } = this;
    // Compaction leaves the header of a producer's last batch.
    if (bytes.readInt32BE(AT.count) === 0) return;
    const input = new ByteReader(inflate(attributes & CODEC_BITS, bytes.subarray(AT.records)));
    const isAppendTime = (attributes & APPEND_TIME) !== 0;
    const time = Number(bytes.readBigInt64BE(isAppendTime ? AT.maxTimestamp : AT.firstTimestamp));
    let earlier = this.firstOffset - 1;
    for (let left = bytes.readInt32BE(AT.count); left > 0; left--) {
      const length = readSigned(input);
      const start = input.at;
      // The attributes, of which none is defined.
      input.u8();
      const timeDelta = readSigned(input);
      const offset = this.firstOffset + readSigned(input);
      if (offset <= earlier || offset >= this.nextOffset) throw damaged('its offsets are out of order');
      earlier = offset;
      const spans: number[] = [];
      readSpan(input, spans);
      readSpan(input, spans);
      const headers = readSigned(input);
      let overlong: Buffer | undefined;
      if (headers <= HEADERS_MAX) for (let count = 2 * headers; count > 0; count--) readSpan(input, spans);
      else {
        input.advance(Math.max(start + length - input.at, 0));
        overlong = input.bytes.subarray(start, input.at);
      }
      if (input.at !== start + length) throw damaged('a record has another length than it states');
      yield { offset, timestamp: isAppendTime ? time : time + timeDelta, bytes: input.bytes, spans, overlong };
    }
    if (input.at < input.end) throw damaged('it has more than its records');
  }
}

/** A fetch may end in a part of a batch, which is left out. */
export function batchesIn(bytes: Buffer): Batch[] {
  const batches: Batch[] = [];
  for (let at = 0; at + AT.records <= bytes.length; ) {
    const end = at + AT.leaderEpoch + bytes.readUInt32BE(at + AT.length);
    if (end > bytes.length) break;
    batches.push(new Batch(bytes.subarray(at, end)));
    at = end;
  }
  return batches;
}

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

/** Gives a test of a fetch's batches, to be asked in their order: whether one holds records that are committed. */
export function committedAmong(aborted: readonly AbortedTransaction[]): (batch: Batch) => boolean {
  const coming = aborted.toSorted((left, right) => right.firstOffset - left.firstOffset);
  const open = new Set<bigint>();
  return (batch) => {
    if (!batch.isTransactional) return !batch.isControl;
    while ((coming.at(-1)?.firstOffset ?? Number.POSITIVE_INFINITY) < batch.nextOffset) {
      open.add((coming.pop() as AbortedTransaction).producerId);
    }
    if (!batch.isControl) return !open.has(batch.producerId);
    open.delete(batch.producerId);
    return false;
  };
}
