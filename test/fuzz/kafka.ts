import { compressionsAlgorithms, crc32c } from '@platformatic/kafka';
import { RecordWriter } from '../../node/connectors/kafka/outgoing.ts';
import { batchesIn, encodeBatch, writeBytes } from '../../node/connectors/kafka/records.ts';
import { stepsIn } from '../../node/connectors/kafka/steps.ts';
import { ByteWriter, Draft, Refusal } from '../../node/message/index.ts';

export const SEQUENCE = { producerId: 7n, producerEpoch: 1, first: 5 };
export const ORIGIN = { topic: 't', partition: 0, contentType: undefined };
/** Three records, packed by the `zstd` command as a stream, and with their size known. */
export const ZSTD_SAMPLES = [
  'KLUv/QRYrQMAUsUTHbAnHQwgSZKjKy0deLt523aFVXqF4to2szJViARka2QPzGGKzZyskf1AwkV15HAP85mJ9fJDugOWGpQSvtDzS0bhyMG84EkRt9xQ2MycBA4ABlAImAcGA1CABgZQCJgHg70M7iwFhFYJNHWBUDmtDKoM1NH/TQ==',
  'KLUv/WQEAYUDAMJEEhywqQMMkCTJ0V3CA9+rGyErJNshddpmrUy1SWAHxAKWMrRiX2gK9d1Jhan73SVeHWn5ILrjueKNY899jDtM98ObSzIaYpxSchQQIFAzuwEhCIKeGywsQRCCoTNYgHglq1kCoQWhYYEop5WhlQHU0f9N',
].map((text) => Buffer.from(text, 'base64'));

const NAMES = ['a', 'я', '', 'content-type', 'message-id', 'stmq_type', 'stmq_from', 'STMQ_TO', 'kafka_offset'];

export function encodeRecord({ key = null, value = null, headers = [] }) {
  const out = writeBytes(writeBytes(new ByteWriter(), key), value).varint(2 * headers.length);
  for (const part of headers.flat()) writeBytes(out, part);
  return out.view();
}

/** Makes its length and its checksum right again. */
export function sealed(batch) {
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

export function packedBatch(codec, count, packed) {
  const head = encodeBatch(Array(count).fill(encodeRecord({})), SEQUENCE, 'none').subarray(0, 61);
  head.writeInt16BE(codec, 21);
  return sealed(Buffer.concat([head, packed]));
}

function batch(random) {
  if (random.oneIn(6)) return packedBatch(4, 3, random.pick(ZSTD_SAMPLES));
  const part = () => random.pick([null, random.bytes(20), 'text/xml', 'again and '.repeat(random.below(30))]);
  const record = () =>
    encodeRecord({ key: part(), value: part(), headers: random.some(3, () => [random.pick(NAMES), part()]) });
  const records = [record(), ...random.some(3, record)];
  const plain = encodeBatch(records, SEQUENCE, random.pick(['none', 'none', 'gzip', 'snappy', 'lz4']));
  if (!random.oneIn(6)) return plain;
  const block = compressionsAlgorithms.snappy.compressSync(encodeBatch(records, SEQUENCE, 'none').subarray(61));
  const framed = new ByteWriter().latin1('\x82SNAPPY\0').u32(1).u32(1).u32(block.length).raw(block);
  return packedBatch(2, records.length, framed.view());
}

/** `deliver` gets each message. The node takes the connector's word for these, so none may be refused. */
export const kafkaTarget = (deliver) => [
  batch,
  (bytes, random) => {
    const batches = batchesIn(bytes.length < 61 || random.oneIn(10) ? bytes : sealed(bytes));
    let fault: string | undefined;
    for (const { incoming } of stepsIn(batches, [], 0, ORIGIN)) {
      fault ??= incoming?.fault;
      if (!incoming || incoming.fault) continue;
      try {
        const { content, headBytes, from, recipients } = Draft.parse(incoming.bytes);
        if (headBytes !== incoming.headBytes || (from ?? recipients) !== undefined)
          throw new Error('its head is wrong');
        new RecordWriter().write(new ByteWriter(), content);
        deliver(content);
      } catch (cause) {
        throw new Error(`A record has become a bad message: ${cause.message}`, { cause });
      }
    }
    if (fault) throw new Refusal('malformed', fault);
  },
];
