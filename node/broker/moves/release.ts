import type { Lookup } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { Batches } from '../queues/batches.ts';
import { RELOCATED } from '../queues/operations.ts';
import type { Queue } from '../queues/queue.ts';
import { copyKey } from '../routing/router.ts';

/** How long the node takes no new message, when the withheld ones must catch up. It doubles until they do. */
const LULL_MS_FIRST = 50;
const LULL_MS_MAX = 800;

/** Puts what was withheld behind the backlog, and lets new arrivals in once none is left. */
export async function release(broker: Broker, queue: Queue): Promise<void> {
  const { standIn } = queue;
  if (!standIn) return;
  const { store } = broker;
  const batches = new Batches(standIn, { operates: true });
  const pour = async (goesOn: () => boolean): Promise<void> => {
    while (standIn.stored.messages > 0 && goesOn()) await store.guard(releaseBatch(broker, queue, batches));
  };
  for (let lullMs = LULL_MS_FIRST; standIn.stored.messages > 0; lullMs = Math.min(2 * lullMs, LULL_MS_MAX)) {
    let before = Number.POSITIVE_INFINITY;
    await pour(() => {
      const shrinks = standIn.stored.messages < before;
      before = standIn.stored.messages;
      return shrinks;
    });
    if (standIn.stored.messages === 0) break;
    const endsAt = Date.now() + lullMs;
    await store.duringLull(async () => {
      await pour(() => Date.now() < endsAt);
      if (standIn.stored.messages === 0) queue.standIn = undefined;
    });
  }
  queue.standIn = undefined;
  batches.consumer.close(false);
  broker.forget(standIn);
}

/** The keys of the old home have come by now, and tell which copies of split messages it had delivered already. */
async function releaseBatch(broker: Broker, queue: Queue, batches: Batches): Promise<void> {
  const { router, store } = broker;
  const batch = await batches.next(false);
  const checksKeys = broker.moves.awaitsKeys(queue);
  const keys = batch.map(({ delivery: { entry } }) =>
    checksKeys && entry.label.fields.split
      ? copyKey(queue.name, entry.label.copyId(entry.counter), entry.to)
      : undefined,
  );
  const wanted = keys.filter((key) => key !== undefined);
  let lookup: Lookup | undefined;
  while (wanted.some((key) => store.duplicates.isRepeat(key, lookup) === undefined))
    lookup = await store.duplicates.lookUp(wanted);
  for (const [index, { delivery, content }] of batch.entries()) {
    const { label, counter, to } = delivery.entry;
    const key = keys[index];
    if (key === undefined || router.isFirst(key, lookup)) router.enqueue(queue, label, counter, to, content);
    batches.consumer.settle(delivery, RELOCATED);
  }
  await broker.settled();
}
