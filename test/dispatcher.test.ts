import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ACCEPTED, UNSEEN } from '../node/broker/index.ts';
import { Batches } from '../node/broker/queues/batches.ts';
import { Rotation } from '../node/broker/queues/rotation.ts';
import { composeReply } from '../node/message/index.ts';
import { bodies, range } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';
import { startTree, TestNode } from './kit/tree.ts';

/** A queue of a real node, with consumers that count how often they are asked. */
async function stage() {
  const { broker } = await TestNode.start();
  const queue = broker.queue('subscriber', 'N.A');
  const { label, outlook } = broker.router.ownPassage();
  const counts = { asked: 0, delivered: 0 };
  const attach = (credit, reading) => {
    const sink = {
      credit,
      held: [],
      told: 0,
      appetite() {
        counts.asked++;
        return this.credit;
      },
      deliver(delivery) {
        counts.delivered++;
        this.credit--;
        this.held.push(delivery);
      },
      exhausted() {
        this.told++;
      },
    };
    const consumer = queue.attach(sink, reading);
    consumer.pump();
    return Object.assign(sink, { consumer });
  };
  const send = (count) => {
    for (const _ of range(count))
      broker.router.accept(label, broker.nextCounter(), 'N.A', composeReply(''), { outlook });
    return broker.settled();
  };
  return { broker, queue, counts, attach, send };
}

test.each([0, 10])('a message costs nothing for 1,000 further consumers with a credit of %i', async (credit) => {
  const { counts, attach, send } = await stage();
  const sinks = [attach(100), ...range(1000).map(() => attach(credit))];
  await send(0);
  await send(1);
  await expect.poll(() => counts.delivered).toBe(1);
  counts.asked = 0;
  for (const _ of range(19)) await send(1);
  await expect.poll(() => counts.delivered).toBe(20);
  expect(counts.asked).toBeLessThan(200);
  expect(Math.max(...sinks.map(({ held }) => held.length))).toBe(credit === 0 ? 20 : 1);
});

test('each consumer that asks at an empty queue is told so', async () => {
  const { attach, send } = await stage();
  const sinks = range(5).map(() => attach(1));
  await send(0);
  for (const sink of sinks) sink.told = 0;
  for (const { consumer } of sinks.slice(2)) consumer.pump();
  sinks[3].consumer.close(false);
  await send(0);
  expect(sinks.slice(2).map(({ told }) => told > 0)).toEqual([true, false, true]);
});

test('no message waits while a consumer that would take it has credit', async () => {
  const { broker, queue, attach, send } = await stage();
  const step = fc.tuple(fc.constantFrom('attach', 'send', 'credit', 'accept', 'return', 'close'), fc.nat(5));
  const property = fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
    const sinks = [];
    const takes = (rest, counter) => rest > 2 || counter % 3 === rest;
    const waiting = new Set();
    for (const [kind, number] of steps) {
      const sink = sinks[number % sinks.length];
      if (kind === 'attach') {
        sinks.push(Object.assign(attach(1, { filter: ({ counter }) => takes(number, counter) }), { rest: number }));
      } else if (kind === 'send') {
        const last = broker.nextCounter();
        for (const counter of range(number, last + 1)) waiting.add(counter);
        await send(number);
      } else if (!sink) continue;
      else if (kind === 'credit') {
        sink.credit += number;
        sink.consumer.pump();
      } else if (kind === 'close') sinks.splice(sinks.indexOf(sink), 1)[0].consumer.close(false);
      else {
        for (const delivery of sink.held.splice(0)) {
          if (kind === 'accept') waiting.delete(delivery.entry.counter);
          sink.consumer.settle(delivery, kind === 'accept' ? ACCEPTED : UNSEEN);
        }
      }
    }
    const starved = () => {
      const out = new Set(sinks.flatMap(({ held }) => held.map(({ entry }) => entry.counter)));
      const isWanted = (counter) => sinks.some(({ credit, rest }) => credit > 0 && takes(rest, counter));
      return [...waiting].filter((counter) => !out.has(counter) && isWanted(counter));
    };
    await expect.poll(starved, { interval: 2 }).toEqual([]);
    for (const { consumer } of sinks) consumer.close(false);
    await broker.settled();
    await broker.operations.purge(queue, {}, 'a test');
    expect(queue.stored.messages).toBe(0);
  });
  await fc.assert(property, { seed, numRuns: 40, endOnFailure: true });
});

test("a link sends again once an operator's consumer has left its queue", async () => {
  const [root, child] = await startTree(['N', 'N.K']);
  const operator = new Batches(root.broker.queue('link', 'N.K'), { operates: true });
  await (await root.login('A')).send('N.K.B', 'during');
  operator.consumer.close(false);
  await expect.poll(() => child.depth('N.K.B')).toBe(1);
  expect(bodies(await (await child.login('B')).receive('N.K.B', 1))).toEqual(['during']);
});

test('a rotation gives turns as a list does whose head goes to its tail', () => {
  const step = fc.tuple(fc.constantFrom('add', 'remove', 'pass'), fc.nat(3));
  const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
    const [rotation, members] = [new Rotation(), range(4).map((id) => ({ id }))];
    let list = [];
    for (const [kind, id] of steps) {
      rotation[kind](members[id]);
      if (kind === 'remove' || (kind === 'pass' && list[0] === id)) {
        list = [...list.filter((other) => other !== id), ...(kind === 'pass' ? [id] : [])];
      } else if (kind === 'add' && !list.includes(id)) list.push(id);
      expect([rotation.size, rotation.current?.id]).toEqual([list.length, list[0]]);
    }
  });
  fc.assert(property, { seed });
});
