import type { produceV9 } from '@platformatic/kafka';
import { type Cluster, KafkaError, leaderOf, type Topic } from './cluster.ts';
import type { Flight } from './doubts.ts';
import { produce } from './requests.ts';

type Answer = produceV9.ProduceResponsePartition;

/**
 * Takes batches to their leaders. A broker serves a connection's requests one by one, and waits for the replicas at
 * each, so the batches that are handed over together share a request.
 */
export class Courier {
  private readonly cluster: Cluster;
  private readonly timeoutMs: number;
  private readonly gathering = new Map<string, { flights: Flight[]; answer: Promise<Answer[]> }>();

  constructor(cluster: Cluster, timeoutMs: number) {
    this.cluster = cluster;
    this.timeoutMs = timeoutMs;
  }

  /** Gives the batch's first offset. A partition may have only one under way. */
  async carry(topic: Topic, flight: Flight): Promise<number> {
    const { partition } = flight;
    const broker = leaderOf(topic, partition);
    const flights: Flight[] = [];
    const request = this.gathering.get(broker) ?? { flights, answer: this.ask(broker, topic.name, flights) };
    this.gathering.set(broker, request);
    request.flights.push(flight);
    const answer = (await request.answer).find(({ index }) => index === partition);
    if (!answer) throw new Error(`${broker} gives no answer for ${topic.name}-${partition}`);
    if (answer.errorCode === 0) return Number(answer.baseOffset);
    const detail = answer.recordErrors[0]?.batchIndexErrorMessage ?? answer.errorMessage;
    throw new KafkaError(answer.errorCode, `${topic.name}-${partition}`, detail);
  }

  private async ask(broker: string, topic: string, flights: readonly Flight[]): Promise<Answer[]> {
    await Promise.resolve();
    this.gathering.delete(broker);
    const { responses } = await this.cluster.ask({ broker }, produce, this.timeoutMs, topic, flights);
    return responses[0]?.partitionResponses ?? [];
  }
}
