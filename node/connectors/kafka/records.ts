// Record batches, as "Message Format" in Kafka's documentation has them. The library's own codec takes longer than
// the node does to store a message, and one batch that it cannot read fails the whole answer, for every partition.
import { compressionsAlgorithms, crc32c, Writer } from '@platformatic/kafka';
import { ByteReader, ByteWriter } from '../../message/index.ts';
import { inflate } from './inflate.ts';

export type Header = readonly [name: string, value: Buffer | string | null];
export type Compression = 'none' | 'gzip' | 'snappy' | 'lz4';

export interface KafkaRecord {
  readonly key: Buffer | null;
  /** Null in a tombstone. */
  readonly value: Buffer | null;
  readonly headers: readonly Header[];
}

/** Its parts are left where they are, as a buffer for each would take longer than storing it does. */
export interface FetchedRecord {
  readonly offset: number;
  readonly timestamp: number;
  readonly bytes: Buffer;
  /** The start and end of the key, the value, and each header's name and value. One that is null ends before its start. */
  readonly spans: readonly number[];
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
const MAGIC = 2;
const CODEC_BITS = 0x07;
const APPEND_TIME = 0x08;
const TRANSACTIONAL = 0x10;
const CONTROL = 0x20;

/** The library would copy a plain buffer first. */
function checksumOf(batch: Buffer): number {
  return crc32c(Writer.create().append(batch.subarray(AT.attributes)).dynamicBuffer);
}

function writeBytes(out: ByteWriter, bytes: Buffer | string | null): void {
  if (bytes === null) out.u8(1);
  else if (typeof bytes !== 'string') out.varint(2 * bytes.length).raw(bytes);
  else {
    const length = Buffer.byteLength(bytes);
    if (length === bytes.length) out.varint(2 * length).latin1(bytes);
    else writeBytes(out, Buffer.from(bytes));
  }
}

/** All of a record that does not depend on its place in a batch. It shares memory with `out`. */
export function encodeRecord({ key, value, headers }: KafkaRecord, out: ByteWriter): Buffer {
  const start = out.at;
  writeBytes(out, key);
  writeBytes(out, value);
  out.varint(2 * headers.length);
  for (const [name, bytes] of headers) {
    writeBytes(out, name);
    writeBytes(out, bytes);
  }
  return out.bytes.subarray(start, out.at);
}

/** Of records from `encodeRecord`, which all get the present time. */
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

function readSigned(input: ByteReader): number {
  const zigzag = input.varint();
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
    if (bytes[AT.magic] !== MAGIC) throw new Error('it has records in the format of a Kafka before 0.11');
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

  /** Throws if the batch is damaged. */
  *records(): Generator<FetchedRecord> {
    const { bytes, attributes } = this;
    if (checksumOf(bytes) !== bytes.readUInt32BE(AT.crc)) throw new Error('its checksum is wrong');
    const input = new ByteReader(inflate(attributes & CODEC_BITS, bytes.subarray(AT.records)));
    const isAppendTime = (attributes & APPEND_TIME) !== 0;
    const time = Number(bytes.readBigInt64BE(isAppendTime ? AT.maxTimestamp : AT.firstTimestamp));
    for (let left = bytes.readInt32BE(AT.count); left > 0; left--) {
      // The length, and the attributes, of which none is defined.
      input.varint();
      input.u8();
      const timeDelta = readSigned(input);
      const offset = this.firstOffset + readSigned(input);
      const spans: number[] = [];
      readSpan(input, spans);
      readSpan(input, spans);
      for (let count = 2 * readSigned(input); count > 0; count--) readSpan(input, spans);
      yield { offset, timestamp: isAppendTime ? time : time + timeDelta, bytes: input.bytes, spans };
    }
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
