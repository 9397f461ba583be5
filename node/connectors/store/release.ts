import { randomUUID } from 'node:crypto';
import { type Arrival, type Broker, Intake } from '../../broker/index.ts';
import { addressKey, attempt, Refusal, type Value } from '../../message/index.ts';
import { wholeArrival } from '../../rest/index.ts';
import type { Due, Stored } from './rows.ts';

/**
 * Sends those that have a queue, and adds the queues that have no room to `full`. `alongside` is given the ids of all
 * that need no more keeping, and what it records shares the commit. Resolves with those ids after the commit.
 */
export async function release(
  broker: Broker,
  due: readonly Due[],
  full: Set<string>,
  alongside: (ids: readonly number[]) => void,
): Promise<number[]> {
  const { committer } = broker.store;
  await committer.relieved();
  const arrivals = new Map<Due, Arrival>();
  const waits = (queue: string, { head }: Stored): boolean => full.has(queue) && !hasLeft(broker, head.owner);
  for (const each of due) {
    const { queue, stored } = each;
    if (queue === null || !stored) continue;
    if (isFull(broker, queue)) full.add(queue);
    if (!waits(queue, stored)) arrivals.set(each, await arrivalOf(broker, stored, queue));
  }
  return new Promise((resolve) => {
    const run = (): void => {
      const ids = due.flatMap((each) => {
        const { id, queue, stored } = each;
        if (queue === null || !stored) return id;
        const arrival = arrivals.get(each);
        if (arrival && !waits(queue, stored) && send(broker, stored.head.owner, queue, arrival)) return id;
        full.add(queue);
        return [];
      });
      if (ids.length > 0) alongside(ids);
      committer.afterCommit(() => resolve(ids));
    };
    new Intake(broker.store).push({ arrivals: [...arrivals.values()], run });
  });
}

/** Its messages can only become dead letters, so no full queue holds them up. */
export function hasLeft({ directory }: Broker, owner: string): boolean {
  return !directory.entries.subscribers.has(addressKey(owner));
}

export function isFull({ router, capacity }: Broker, queue: string): boolean {
  return router.queuesOf(queue).some((limiting) => capacity.isFull(limiting));
}

/** It was accepted under the limit on size of its day, which must not strand it now. */
function arrivalOf(broker: Broker, { head, body }: Stored, to: string): Promise<Arrival> {
  const { systemId, requestId, contentType, contentEncoding, headers } = head;
  const properties = new Map<string, Value>([...headers, ['sys_id', systemId], ['reqid', requestId]]);
  const fields = { messageId: `ID:${randomUUID()}`, createdAt: Date.now(), to, contentType, contentEncoding };
  const sizeLimits = { ...broker.sizeLimits, bodyBytesMax: body.length };
  const posted = { kind: undefined, head: { ...fields, properties, annotations: new Map() } };
  return wholeArrival(posted, { sizeLimits, store: broker.store }, body);
}

/** Under the rights that its owner has now. What they forbid becomes a dead letter. Returns false for a full queue. */
function send(broker: Broker, owner: string, to: string, { draft: { content } }: Arrival): boolean {
  const { router, capacity, letters } = broker;
  const producer = broker.loginAs(owner)?.producer();
  const plan = producer
    ? attempt(() => producer.plan(to))
    : new Refusal('unauthorized', `${owner}, which stored it, is no longer a subscriber of this node`);
  if (!(plan instanceof Refusal) && plan.limiting.some((queue) => capacity.isFull(queue))) return false;
  const { label, outlook } = producer?.passage() ?? router.ownPassage();
  const counter = broker.nextCounter();
  broker.counters.accepted++;
  if (plan instanceof Refusal) letters.bury({ label: label.with({ from: owner }), counter, to }, content, plan.message);
  else router.accept(label, counter, to, content, { outlook });
  return true;
}
