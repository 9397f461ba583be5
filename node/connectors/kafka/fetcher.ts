import { type Cluster, KafkaError, leaderOf, type Topic } from './cluster.ts';
import { edgeOf, NONE, READ_COMMITTED } from './offsets.ts';
import { batchesIn } from './records.ts';
import { type Fetched, fetch } from './requests.ts';
import { gapReport, type Place, type Step, stepsIn } from './steps.ts';

/** Kafka goes beyond it only for a single batch. */
export const FETCH_BYTES = 2 ** 21;
const OFFSET_OUT_OF_RANGE = 1;

/** What one fetch has brought for one partition. */
export interface Run {
  readonly steps: Iterator<Step>;
  readonly bytes: number;
}

/** Reads a topic's partitions ahead of what is stored. No two fetches under way may share a partition. */
export class Fetcher {
  topic: Topic;
  /** How far each partition could be read when it was last fetched. */
  readonly ends = new Map<number, number>();
  private readonly cluster: Cluster;
  private readonly places: Place[];
  private readonly contentType: string | undefined;
  private readonly onRun: (run: Run) => void;

  constructor(
    cluster: Cluster,
    topic: Topic,
    places: readonly Place[],
    contentType: string | undefined,
    onRun: Fetcher['onRun'],
  ) {
    this.cluster = cluster;
    this.topic = topic;
    this.places = [...places];
    this.contentType = contentType;
    this.onRun = onRun;
  }

  /** For partitions of one leader. Gives the faults of those that could not be read. */
  async fetch(partitions: readonly number[], waitMs: number): Promise<Map<number, Error>> {
    const faults = new Map<number, Error>();
    try {
      for (const part of await this.ask(partitions, waitMs)) {
        await this.take(part).catch((error: Error) => faults.set(part.partition, error));
      }
    } catch (error) {
      for (const partition of partitions) faults.set(partition, error as Error);
    }
    return faults;
  }

  private placeOf(partition: number): Place {
    return this.places[partition] ?? [0, NONE];
  }

  private async ask(wanted: readonly number[], waitMs: number): Promise<Fetched[]> {
    const { topic } = this;
    // Kafka fills its answer in the order of the request, so a fixed order would starve the last partitions.
    const first = Math.floor(Math.random() * wanted.length);
    const partitions = [...wanted.slice(first), ...wanted.slice(0, first)].map((partition) => {
      const [offset, lastFetchedEpoch] = this.placeOf(partition);
      const fetchOffset = BigInt(offset);
      return { partition, fetchOffset, lastFetchedEpoch, currentLeaderEpoch: NONE, partitionMaxBytes: FETCH_BYTES };
    });
    const line = { broker: leaderOf(topic, wanted[0] as number), lane: 'fetch' };
    const topics = [{ topicId: topic.id, partitions }];
    const answer = await this.cluster.ask(line, fetch, waitMs, 1, FETCH_BYTES, READ_COMMITTED, 0, NONE, topics, [], '');
    if (answer.errorCode !== 0) throw new KafkaError(answer.errorCode, `the topic ${topic.name}`);
    return answer.parts;
  }

  private async take({ partition, errorCode, fork, stableOffset, aborted, batches: bytes }: Fetched): Promise<void> {
    const { cluster, topic, contentType } = this;
    const [offset] = this.placeOf(partition);
    if (errorCode === OFFSET_OUT_OF_RANGE) {
      const earliest = await edgeOf(cluster, topic, partition, 'earliest');
      const nearest =
        offset < earliest ? earliest : Math.min(offset, await edgeOf(cluster, topic, partition, 'latest'));
      return this.jump(partition, [nearest, NONE]);
    }
    if (errorCode !== 0) throw new KafkaError(errorCode, `${topic.name}-${partition}`);
    if (fork) return this.jump(partition, [Math.min(offset, fork.offset), fork.epoch]);
    this.ends.set(partition, stableOffset);
    const batches = batchesIn(bytes);
    const last = batches.at(-1);
    if (!last) return;
    if (last.nextOffset <= offset) throw new Error(`${topic.name}-${partition} is damaged at the offset ${offset}`);
    this.places[partition] = [last.nextOffset, last.leaderEpoch];
    const steps = stepsIn(batches, aborted, offset, { topic: topic.name, partition, contentType });
    this.onRun({ steps, bytes: bytes.length });
  }

  private jump(partition: number, place: Place): void {
    const [[from], [to]] = [this.placeOf(partition), place];
    const name = `${this.topic.name}-${partition}`;
    const text =
      to > from
        ? `Kafka removed the offsets ${from} to ${to - 1} of ${name} before they were read`
        : `Kafka has lost the end of ${name}, which was read up to the offset ${from - 1}; reading goes on from ${to}`;
    this.places[partition] = place;
    this.onRun({ steps: [{ partition, place, ...(to !== from && { incoming: gapReport(text) }) }].values(), bytes: 0 });
  }
}
