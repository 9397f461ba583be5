// The versions are those of Kafka 3.1, the first whose fetches name a topic by its id.
import { createAPI, fetchV13, produceV9, type Reader, Writer } from '@platformatic/kafka';
import type { Flight } from './doubts.ts';
import type { AbortedTransaction } from './records.ts';

export interface Fetched {
  readonly partition: number;
  readonly errorCode: number;
  /** Up to here no transaction is open. */
  readonly stableOffset: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly batches: Buffer;
  /** Set if the log is not the one that was read: the leader's epoch in which they agree last, and where it ends. */
  readonly fork: { readonly epoch: number; readonly offset: number } | undefined;
}

const ALL_REPLICAS = -1;
const DIVERGING_EPOCH_TAG = 0;

function produceRequest(timeoutMs: number, topic: string, flights: readonly Flight[]): Writer {
  return Writer.create()
    .appendString(null)
    .appendInt16(ALL_REPLICAS)
    .appendInt32(timeoutMs)
    .appendArray([topic], (out) =>
      out
        .appendString(topic)
        .appendArray([...flights], (_, { partition, batch }) => out.appendInt32(partition).appendBytes(batch)),
    )
    .appendTaggedFields();
}

function readFork(input: Reader): Fetched['fork'] {
  let fork: Fetched['fork'];
  for (let left = input.readUnsignedVarInt(); left > 0; left--) {
    const [tag, length] = [input.readUnsignedVarInt(), input.readUnsignedVarInt()];
    if (tag === DIVERGING_EPOCH_TAG)
      fork = { epoch: input.peekInt32(), offset: Number(input.peekInt64(input.position + 4)) };
    input.skip(length);
  }
  return fork && fork.epoch >= 0 ? fork : undefined;
}

function readPartition(input: Reader): Fetched {
  const [partition, errorCode] = [input.readInt32(), input.readInt16()];
  const [_highWatermark, stableOffset, _logStart] = [input.readInt64(), Number(input.readInt64()), input.readInt64()];
  const aborted = input.readArray(() => ({ producerId: input.readInt64(), firstOffset: Number(input.readInt64()) }));
  // The preferred replica.
  input.skip(4);
  const batches = input.readNullableBytes() ?? Buffer.alloc(0);
  return { partition, errorCode, stableOffset, aborted, batches, fork: readFork(input) };
}

function fetchResponse(
  _id: number,
  _key: number,
  _version: number,
  input: Reader,
): { errorCode: number; parts: Fetched[] } {
  const [, errorCode] = [input.readInt32(), input.readInt16(), input.readInt32()];
  const topics = input.readArray(() => {
    input.readUUID();
    return input.readArray(readPartition, true, false);
  });
  return { errorCode, parts: topics.flat() };
}

/** Sends a batch that is encoded already, so that a repeat has the very same bytes. */
export const produce = createAPI<Parameters<typeof produceRequest>, produceV9.ProduceResponse>(
  produceV9.api.key,
  produceV9.api.version,
  produceRequest,
  produceV9.parseResponse,
);

/** Leaves the batches as they came. */
export const fetch = createAPI<fetchV13.FetchRequest, ReturnType<typeof fetchResponse>>(
  fetchV13.api.key,
  fetchV13.api.version,
  fetchV13.createRequest,
  fetchResponse,
);
