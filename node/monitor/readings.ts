import type { Broker, Queue } from '../broker/index.ts';
import type { EndStatus } from '../connectors/index.ts';
import type { LinkStatus } from '../links/index.ts';
import { addressKey } from '../message/index.ts';
import type { Ages } from './ages.ts';

/** What the monitor sees of a node while it is the active one. */
export interface Watched {
  readonly broker: Broker;
  readonly connectors: { status(): readonly EndStatus[] };
  /** With the bridges. */
  linkStatuses(): LinkStatus[];
}

export interface QueueReading {
  readonly queue: Queue;
  readonly oldestMs: number;
}

export interface LinkReading extends LinkStatus {
  readonly address: string;
  readonly queue: Queue | undefined;
}

/** The queues and links at one moment. */
export interface Readings {
  readonly at: number;
  readonly broker: Broker;
  /** Those that hold messages, and any others that the reader has asked for. */
  readonly queues: readonly QueueReading[];
  readonly links: readonly LinkReading[];
}

export function read(watched: Watched, queues: Readings['queues']): Readings {
  const { broker } = watched;
  const links = watched.linkStatuses().map((link) => {
    const address = addressKey(link.node);
    return {
      ...link,
      address,
      queue: broker.queues.get(`${link.role === 'subscriber' ? link.role : 'link'} ${address}`),
    };
  });
  return { at: Date.now(), broker, queues, links };
}

/** Most queues are empty and idle, and cost one look here and nothing afterwards. */
export function readQueues(broker: Broker, ages: Ages, isWanted: (queue: Queue) => boolean): QueueReading[] {
  const now = Date.now();
  const queues: QueueReading[] = [];
  for (const queue of broker.queues.values()) {
    if (queue.stored.messages > 0 || isWanted(queue)) queues.push({ queue, oldestMs: ages.oldestMs(queue, now) });
  }
  return queues;
}

/** Whether it has consumers, or has had a message in this activation. */
export function isInUse({ consumers, meter }: Queue): boolean {
  return consumers.length + meter.added + meter.acknowledged + meter.deadLettered > 0;
}
