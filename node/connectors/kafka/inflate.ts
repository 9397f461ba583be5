import { gunzipSync } from 'node:zlib';
import { compressionsAlgorithms } from '@platformatic/kafka';
import { Decompress } from 'fzstd';
import { ByteReader } from '../../message/index.ts';

/** What gzip or zstd may make of one batch. Snappy and LZ4 cannot grow data more than 255-fold. */
const INFLATED_BYTES_MAX = 2 ** 27;

/** Java clients write Snappy as blocks behind this mark and two version numbers, and others as one bare block. */
const JAVA_SNAPPY = Buffer.from('\x82SNAPPY\0', 'latin1');

function unsnappy(bytes: Buffer): Buffer {
  const unpack = compressionsAlgorithms.snappy.decompressSync;
  if (!JAVA_SNAPPY.equals(bytes.subarray(0, JAVA_SNAPPY.length))) return unpack(bytes);
  const parts: Buffer[] = [];
  for (const input = new ByteReader(bytes, JAVA_SNAPPY.length + 8); input.at < input.end; ) {
    parts.push(unpack(input.raw(input.u32())));
  }
  return Buffer.concat(parts);
}

/** Node.js has zstd only from 22.15. */
function unzstd(bytes: Buffer): Buffer {
  const parts: Uint8Array[] = [];
  let length = 0;
  new Decompress((part) => {
    length += part.length;
    if (length > INFLATED_BYTES_MAX) throw new Error(`it unpacks to more than ${INFLATED_BYTES_MAX} bytes`);
    parts.push(part);
  }).push(bytes, true);
  return Buffer.concat(parts);
}

/** By their numbers in a batch's attributes. */
const CODECS: readonly ((bytes: Buffer) => Buffer)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: INFLATED_BYTES_MAX }),
  unsnappy,
  compressionsAlgorithms.lz4.decompressSync,
  unzstd,
];

export function inflate(codec: number, bytes: Buffer): Buffer {
  const unpack = CODECS[codec];
  if (!unpack) throw new Error(`it has the unknown compression ${codec}`);
  return unpack(bytes);
}
