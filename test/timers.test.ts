import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ACCEPTED } from '../node/broker/index.ts';
import { composeReply } from '../node/message/index.ts';
import { SCHEDULED_LANE } from '../node/store/index.ts';
import { State } from '../node/store/queues/state.ts';
import { range } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

/** A node on which nothing falls due by itself until it restarts. */
async function stage() {
  const node = await TestNode.start();
  const { broker } = node;
  const { label } = broker.router.ownPassage();
  const [queue, content] = [broker.queue('subscriber', 'N.A'), composeReply('')];
  broker.timers.stop();
  onTestFinished(() => vi.restoreAllMocks());
  const schedule = (counter, deliverAt) =>
    broker.router.enqueue(queue, label, counter, 'N.A', content.with({ deliverAt }), true);
  return { node, store: broker.store, schedule };
}

test('a backlog scheduled in random order falls due in order, and its pages are read once', async () => {
  const { node, store, schedule } = await stage();
  const times = fc.sample(fc.noBias(fc.integer({ min: 1, max: 20_000 })), { seed, numRuns: 40_000 });
  for (const [counter, time] of times.entries()) schedule(counter, time);
  await store.checkpoint();
  const pages = await node.database.count('pages');
  const admit = vi.spyOn(State.prototype, 'admit');
  await node.restart();
  const came = [];
  const deliver = (delivery) => {
    came.push(delivery.entry.counter);
    delivery.consumer.settle(delivery, ACCEPTED);
  };
  node.broker
    .queue('subscriber', 'N.A')
    .attach({ appetite: () => 1000, deliver, exhausted() {} })
    .pump();
  await expect.poll(() => came.length).toBe(times.length);
  expect(came).toEqual(range(times.length).sort((left, right) => times[left] - times[right]));
  expect(admit.mock.calls.filter(([{ lane }]) => lane === SCHEDULED_LANE).length).toBe(pages);
});

test('of messages scheduled for one moment, those in memory wait for earlier ones in the database', async () => {
  const { store, schedule } = await stage();
  const time = Date.now() + 60_000;
  for (const counter of range(20)) {
    schedule(counter, time);
    await store.checkpoint();
  }
  schedule(20, time);
  await store.committer.flushed();
  vi.spyOn(Date, 'now').mockReturnValue(time);
  const came = [];
  for (const _ of range(4)) came.push(...(await store.pager.takeDue(() => false)).entries);
  expect(came.map(({ counter }) => counter)).toEqual(range(21));
});
