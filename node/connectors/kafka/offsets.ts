import { findCoordinatorV4, listOffsetsV7, offsetCommitV8, offsetFetchV8 } from '@platformatic/kafka';
import { addressOf, type Cluster, KafkaError, leaderOf, type Topic } from './cluster.ts';

export const READ_COMMITTED = 1;
/** For a replica's id, a generation or an epoch. */
export const NONE = -1;
const TIMES = { earliest: -2n, latest: -1n };
const GROUP_KEY = 0;

export async function edgeOf(
  cluster: Cluster,
  topic: Topic,
  partition: number,
  edge: keyof typeof TIMES,
): Promise<number> {
  const partitions = [{ partitionIndex: partition, currentLeaderEpoch: NONE, timestamp: TIMES[edge] }];
  const broker = leaderOf(topic, partition);
  const asked = [{ name: topic.name, partitions }];
  const { topics } = await cluster.ask({ broker }, listOffsetsV7.api, NONE, READ_COMMITTED, asked);
  const answer = topics[0]?.partitions[0] as listOffsetsV7.ListOffsetResponsePartition;
  if (answer.errorCode !== 0) throw new KafkaError(answer.errorCode, `${topic.name}-${partition}`);
  return Number(answer.offset);
}

/** A consumer group that the node never joins: it only keeps offsets there. */
export class Group {
  private readonly cluster: Cluster;
  private readonly name: string;

  constructor(cluster: Cluster, name: string) {
    this.cluster = cluster;
    this.name = name;
  }

  /** By partition, where the group has one. */
  async offsets({ name, leaders }: Topic): Promise<Map<number, number>> {
    const asked = [
      { groupId: this.name, memberEpoch: NONE, topics: [{ name, partitionIndexes: [...leaders.keys()] }] },
    ];
    const { groups } = await this.cluster.ask(await this.coordinator(), offsetFetchV8.api, asked, true);
    const partitions = groups[0]?.topics[0]?.partitions ?? [];
    this.check([...groups, ...partitions]);
    const known = partitions.filter(({ committedOffset }) => committedOffset >= 0n);
    return new Map(known.map(({ partitionIndex, committedOffset }) => [partitionIndex, Number(committedOffset)]));
  }

  async commit(name: string, offsets: readonly number[]): Promise<void> {
    const partitions = offsets.map((offset, partitionIndex) => ({
      partitionIndex,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: NONE,
    }));
    const coordinator = await this.coordinator();
    const { topics } = await this.cluster.ask(coordinator, offsetCommitV8.api, this.name, NONE, '', null, [
      { name, partitions },
    ]);
    this.check(topics[0]?.partitions ?? []);
  }

  private async coordinator(): Promise<{ broker: string }> {
    const { coordinators } = await this.cluster.askAny(findCoordinatorV4.api, GROUP_KEY, [this.name]);
    this.check(coordinators);
    return { broker: addressOf(coordinators[0] as findCoordinatorV4.FindCoordinatorResponseCoordinator) };
  }

  private check(answers: readonly { errorCode: number }[]): void {
    const failed = answers.find(({ errorCode }) => errorCode !== 0);
    if (failed) throw new KafkaError(failed.errorCode, `the group ${this.name}`);
  }
}
