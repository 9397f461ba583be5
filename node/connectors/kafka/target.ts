import { initProducerIdV4 } from '@platformatic/kafka';
import type { Remote } from '../../directory/index.ts';
import { attempt as attempted, ByteWriter, Refusal } from '../../message/index.ts';
import type { Attempt, Outgoing, Target } from '../kind.ts';
import { type Cluster, KafkaError, REFRESH_MS, type Topic } from './cluster.ts';
import { Courier } from './courier.ts';
import { doubtsOf, type Flight } from './doubts.ts';
import { RecordWriter } from './outgoing.ts';
import { hashOf } from './partitioner.ts';
import { encodeBatch, type Sequence } from './records.ts';
import { type TargetKeys, topicFault } from './schema.ts';

/** Kafka's default for `max.message.bytes` is a little more. */
const BATCH_BYTES = 1_000_000;
/** A broker does not refuse a request over 100 MiB: it hangs up, and would do so for ever. */
const RECORD_BYTES_MAX = 2 ** 26;
const RECORD_FRAMING_BYTES = 8;
/** A guess, which spares a buffer its growing. */
const NODE_HEADERS_BYTES = 192;
const SEQUENCES = 2 ** 31;

const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];
const REFUSED = [...TOO_LARGE, 'INVALID_RECORD'];
/** No repeat of the batch can succeed: Kafka has lost its place in the producer's sequence, or the time in it is off. */
const STALE = ['OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_PRODUCER_ID', 'INVALID_PRODUCER_EPOCH', 'INVALID_TIMESTAMP'];
/** These come before anything is written, so the batch need not be repeated with what has expired meanwhile. */
const UNWRITTEN = [...REFUSED, 'TOPIC_AUTHORIZATION_FAILED', 'NOT_ENOUGH_REPLICAS', 'INVALID_TIMESTAMP'];

interface Encoded {
  readonly outgoing: Outgoing;
  readonly record: Buffer;
  readonly hash: number;
}

function isAmong(error: unknown, ids: readonly string[]): error is KafkaError {
  return error instanceof KafkaError && ids.includes(error.id);
}

/** Writes to one topic as an idempotent producer. Each partition has one batch under way, which keeps its order. */
export class KafkaTarget implements Target {
  readonly messagesMax = 1000;
  readonly batchesMax = 2;
  private readonly cluster: Cluster;
  private readonly keys: TargetKeys;
  private readonly attempt: Attempt;
  private readonly courier: Courier;
  private readonly writer: RecordWriter;
  private topic: Topic;
  private refreshAt = Date.now() + REFRESH_MS;
  private producer: Omit<Sequence, 'first'> | undefined;
  private sequences: number[] = [];
  /** It shrinks to what the topic takes. */
  private batchBytes = BATCH_BYTES;
  private sender = { from: '', hash: 0 };
  private sent: Promise<void> = Promise.resolve();

  static async open(cluster: Cluster, { name, target }: Remote, attempt: Attempt, timeoutMs: number): Promise<Target> {
    const fault = topicFault(name);
    if (!fault) return new KafkaTarget(cluster, await cluster.topic(name), target as TargetKeys, attempt, timeoutMs);
    // Only a pattern lets such a name through, and no such topic can ever be made.
    const send = async (batch: readonly Outgoing[]): Promise<void> => {
      for (const outgoing of batch) outgoing.refuse(fault, true);
    };
    return { messagesMax: 1000, batchesMax: 1, send, close() {} };
  }

  private constructor(cluster: Cluster, topic: Topic, keys: TargetKeys, attempt: Attempt, timeoutMs: number) {
    this.cluster = cluster;
    this.topic = topic;
    this.keys = keys;
    this.attempt = attempt;
    this.courier = new Courier(cluster, timeoutMs);
    this.writer = new RecordWriter(keys.keyProperty);
  }

  send(batch: readonly Outgoing[]): Promise<void> {
    const out = new ByteWriter(batch.reduce((sum, { content }) => sum + content.bytes + NODE_HEADERS_BYTES, 0));
    const prepared = batch.map((outgoing) => this.prepare(outgoing, out)).filter((each) => each !== undefined);
    this.sent = this.sent.then(() => this.write(prepared));
    return this.sent;
  }

  /** The connections end with the attempt. */
  close(): void {}

  /** Without a key, the sender chooses the partition, so that its messages stay in order. */
  private prepare(outgoing: Outgoing, out: ByteWriter): Encoded | undefined {
    const { content, copy, labelled } = outgoing;
    const made = attempted(() => this.writer.write(out, content, labelled ? copy : undefined));
    if (made instanceof Refusal) return void outgoing.refuse(made.message, true);
    const record = made.bytes;
    if (record.length > RECORD_BYTES_MAX)
      return void outgoing.refuse(`a record may take ${RECORD_BYTES_MAX} bytes`, true);
    const { from } = copy.label.fields;
    if (from !== this.sender.from) this.sender = { from, hash: hashOf(Buffer.from(from)) };
    return { outgoing, record, hash: made.key ? hashOf(made.key) : this.sender.hash };
  }

  private async write(prepared: readonly Encoded[]): Promise<void> {
    await this.refresh();
    const doubts = doubtsOf(this.attempt.broker, this.topic.id);
    const byPartition = new Map<number, Encoded[]>();
    for (const each of prepared) {
      if (doubts.size > 0 && (await this.wasWritten(each.outgoing))) continue;
      const partition = each.hash % this.topic.leaders.length;
      const records = byPartition.get(partition);
      if (records) records.push(each);
      else byPartition.set(partition, [each]);
    }
    await Promise.all([...byPartition].map(([partition, records]) => this.append(partition, records)));
  }

  private async refresh(): Promise<void> {
    if (Date.now() > this.refreshAt) {
      const topic = await this.cluster.topic(this.topic.name);
      if (topic.id !== this.topic.id) this.producer = undefined;
      this.topic = topic;
      this.refreshAt = Date.now() + REFRESH_MS;
    }
    if (this.producer) return;
    const { errorCode, producerId, producerEpoch } = await this.cluster.askAny(initProducerIdV4.api, null, 0, -1n, -1);
    if (errorCode !== 0) throw new KafkaError(errorCode, 'a new producer');
    this.producer = { producerId, producerEpoch };
    this.sequences = [];
  }

  /** Repeats the very batch in which the message was sent before, and confirms the message if Kafka then has it. */
  private async wasWritten(outgoing: Outgoing): Promise<boolean> {
    const doubts = doubtsOf(this.attempt.broker, this.topic.id);
    const doubt = doubts.get(outgoing.id);
    if (!doubt) return false;
    const { flight, place } = doubt;
    flight.outcome ??= this.courier.carry(this.topic, flight).catch((error: unknown) => {
      if (isAmong(error, [...REFUSED, ...STALE])) return undefined;
      flight.outcome = undefined;
      throw error;
    });
    const offset = await flight.outcome;
    this.attempt.signal.throwIfAborted();
    doubts.delete(outgoing.id);
    if (offset !== undefined) outgoing.confirm(this.placeOf(flight, offset + place));
    return offset !== undefined;
  }

  /** A refused batch leaves nothing in the topic, and is tried in smaller ones until the culprits stand alone. */
  private async append(partition: number, records: readonly Encoded[]): Promise<void> {
    let singlyUpTo = 0;
    for (let at = 0; at < records.length; ) {
      const part = records.slice(at, at < singlyUpTo ? at + 1 : this.endOfBatch(records, at));
      try {
        await this.appendBatch(partition, part);
      } catch (error) {
        if (!isAmong(error, REFUSED)) throw error;
        if (part.length > 1) {
          const bytes = part.reduce((sum, { record }) => sum + record.length, 0);
          if (TOO_LARGE.includes(error.id)) this.batchBytes = Math.min(this.batchBytes, bytes / 2);
          else singlyUpTo = at + part.length;
          continue;
        }
        part[0]?.outgoing.refuse(error.message, true);
      }
      at += part.length;
    }
  }

  private endOfBatch(records: readonly Encoded[], first: number): number {
    let bytes = 0;
    for (let at = first; at < records.length; at++) {
      bytes += (records[at] as Encoded).record.length + RECORD_FRAMING_BYTES;
      if (bytes > this.batchBytes && at > first) return at;
    }
    return records.length;
  }

  private async appendBatch(partition: number, part: readonly Encoded[]): Promise<void> {
    const { broker, signal } = this.attempt;
    signal.throwIfAborted();
    const first = this.sequences[partition] ?? 0;
    const sequence = { ...(this.producer as Sequence), first };
    const records = part.map(({ record }) => record);
    const batch = encodeBatch(records, sequence, this.keys.compression ?? 'none');
    const flight = { partition, batch };
    try {
      const offset = await this.courier.carry(this.topic, flight);
      signal.throwIfAborted();
      this.sequences[partition] = (first + part.length) % SEQUENCES;
      for (const [place, { outgoing }] of part.entries()) outgoing.confirm(this.placeOf(flight, offset + place));
    } catch (error) {
      if (isAmong(error, UNWRITTEN)) throw error;
      const doubts = doubtsOf(broker, this.topic.id);
      for (const [place, { outgoing }] of part.entries()) doubts.set(outgoing.id, { flight, place });
      throw error;
    }
  }

  private placeOf({ partition }: Flight, offset: number): string {
    return `${this.topic.name}-${partition}@${offset}`;
  }
}
