import type { Broker } from '../../broker/index.ts';

/** Those of purged messages are never asked for, and go when a topic has more than this. */
const DOUBTS_MAX = 10_000;

/** A batch on its way. Kafka knows a repeat by the producer's id and the sequence number in its bytes. */
export interface Flight {
  readonly partition: number;
  readonly batch: Buffer;
  /** Of its repeat: the first offset, or undefined if Kafka will never take it. */
  outcome?: Promise<number | undefined> | undefined;
}

export interface Doubt {
  readonly flight: Flight;
  readonly place: number;
}

const byActivation = new WeakMap<Broker, Map<string, Map<string, Doubt>>>();

/** The messages that a topic may have though Kafka has not said so, by their ids. They outlive a connection. */
export function doubtsOf(broker: Broker, topicId: string): Map<string, Doubt> {
  const byTopic = byActivation.get(broker) ?? new Map<string, Map<string, Doubt>>();
  const doubts = byTopic.get(topicId) ?? new Map<string, Doubt>();
  byActivation.set(broker, byTopic.set(topicId, doubts));
  for (const id of doubts.keys()) {
    if (doubts.size <= DOUBTS_MAX) break;
    doubts.delete(id);
  }
  return doubts;
}
