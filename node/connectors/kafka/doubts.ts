import type { Broker } from '../../broker/index.ts';

/** Those of purged messages are never asked for, and go when there are more than this. */
const DOUBTS_MAX = 10_000;

/** A batch on its way. Kafka knows a repeat by the producer's id and the sequence number in its bytes. */
export interface Flight {
  readonly topicId: string;
  readonly partition: number;
  readonly batch: Buffer;
  /** Of its repeat: the first offset, or undefined if Kafka will never take it. */
  outcome?: Promise<number | undefined> | undefined;
}

export interface Doubt {
  readonly flight: Flight;
  readonly place: number;
}

const byActivation = new WeakMap<Broker, Map<string, Doubt>>();

/** The messages that Kafka may have though it has not said so, by their ids. They outlive a connection. */
export function doubtsOf(broker: Broker): Map<string, Doubt> {
  const doubts = byActivation.get(broker) ?? new Map<string, Doubt>();
  byActivation.set(broker, doubts);
  for (const id of doubts.keys()) {
    if (doubts.size <= DOUBTS_MAX) break;
    doubts.delete(id);
  }
  return doubts;
}
