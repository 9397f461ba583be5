import {
  type Content,
  type Copy,
  composeReply,
  type MoveTag,
  PRIORITIES,
  readBody,
  readHead,
} from '../../message/index.ts';
import { keyPrefix } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { firstLabel } from '../intake/labels.ts';
import { RELOCATED } from '../queues/operations.ts';
import type { Queue } from '../queues/queue.ts';
import type { Marker, MoveOrder, Step } from './record.ts';

/** A backlog enters the link's queue in parts of this many, so that other messages do not wait behind all of it. */
const PART_MESSAGES = 4000;
const PART_WAIT_MS_MAX = 1000;
const KEYS_PER_MESSAGE = 10_000;

/** The messages that cross a link for one move, and the carrying of a subscriber's own. */
export class Transfer {
  private readonly broker: Broker;
  private readonly order: MoveOrder;
  private readonly link: Queue;

  constructor(broker: Broker, order: MoveOrder, neighbour: string) {
    this.broker = broker;
    this.order = order;
    this.link = broker.queue('link', neighbour);
  }

  tell(step: Step, text = '', priority = PRIORITIES - 1): void {
    const { broker, order } = this;
    const label = firstLabel(broker, { move: { id: order.id, step } });
    broker.router.enqueue(
      this.link,
      label,
      broker.nextCounter(),
      order.address,
      composeReply(text, undefined).with({ priority }),
    );
  }

  mark(marker: Marker): void {
    for (let priority = 0; priority < PRIORITIES; priority++) this.tell(marker, '', priority);
  }

  /** What consumers had out comes back first, or it would leave behind later messages. */
  async sendBacklog(subscriber: string): Promise<void> {
    const { broker, link, order } = this;
    const queue = broker.queues.get(`subscriber ${subscriber}`);
    await broker.store.guard(broker.settled());
    while (queue && queue.stored.messages > 0) {
      const count = !queue.isAtRest
        ? 0
        : await broker.operations.take(
            queue,
            { count: PART_MESSAGES },
            ({ label, counter, to }, content, deliveries) => {
              const move: MoveTag = { id: order.id, step: 'backlog', subscriber, deliveries };
              broker.router.enqueue(link, label.variant({ move }), counter, to, content);
              return RELOCATED;
            },
          );
      if (count === 0) await broker.timers.pause();
      const endsAt = Date.now() + PART_WAIT_MS_MAX;
      while (link.stored.messages > 2 * PART_MESSAGES && Date.now() < endsAt) await broker.timers.pause();
    }
  }

  /** Each goes with the time when it was first seen, so that it is forgotten no later than it would have been here. */
  async sendKeys(subscriber: string): Promise<void> {
    const { store } = this.broker;
    for await (const keys of store.duplicates.ownedBy(keyPrefix(subscriber), KEYS_PER_MESSAGE)) {
      this.tell('keys', keys.map(({ key, seen }) => `${key}:${seen}`).join(' '), 0);
      await store.guard(store.committer.flushed());
    }
  }
}

/** Empty for one that is too large for a node to have written. */
export function textOf(content: Content): string {
  const body = content.blob ? undefined : readBody(content, readHead(content));
  return (body?.kind === 'text' && body.text) || '';
}

export function takeKeys({ store }: Broker, text: string, members: readonly string[]): void {
  const prefixes = new Set(members.map(keyPrefix));
  for (const [, key = '', seen] of text.matchAll(/\b([\da-f]{32}):(\d{1,13})\b/g)) {
    if (prefixes.has(key.slice(0, 8))) store.committer.key(key, Math.min(Number(seen), Date.now()));
  }
}

export function takeBacklog(broker: Broker, queue: Queue, { label, counter, to }: Copy, content: Content): void {
  const { deliveries = 0 } = label.fields.move ?? {};
  const entry = broker.router.acceptInto(queue, label.variant({ move: undefined }), counter, to, content);
  if (!Number.isSafeInteger(deliveries) || deliveries <= 0) return;
  entry.deliveries = deliveries;
  broker.store.committer.attempt(entry);
}
