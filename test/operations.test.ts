import { expect, test } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { parseSelector, readBody, readHead } from '../node/message/index.ts';
import { bodies, close, range } from './kit/client.ts';
import { depths, group, quiet, state, subscriber } from './kit/directory.ts';
import { startTree, TestNode } from './kit/tree.ts';

const LATER = { 'x-opt-delivery-time': Date.now() + 3_600_000 };
const queueOf = (node, address) => node.broker.queue('subscriber', address);
const textOf = ({ content }) => readBody(content, readHead(content)).text;
const numbered = (count) => range(count).map((n) => ({ body: `${n}`, application_properties: { n } }));

test('browsing pages through a cold backlog in order, scheduled messages first, and changes nothing', async () => {
  const node = await TestNode.start('N');
  await (await node.login('A')).send(
    'N.B',
    ...numbered(2500),
    { body: 'urgent', priority: 9 },
    { body: 'later', message_annotations: LATER },
  );
  await node.change(state('N.B', 'held'));
  await node.restart();
  const seen = [];
  for (let after = { lane: 99, seq: 0 }; ; ) {
    const page = await node.broker.operations.browse(queueOf(node, 'N.B'), { count: 700 }, after);
    if (page.length === 0) break;
    seen.push(...page.map(textOf));
    const { lane, seq } = page.at(-1).delivery.entry;
    after = { lane: lane.number, seq };
  }
  expect(seen).toEqual(['later', 'urgent', ...range(2500).map(String)]);
  await node.change(removing('states', 'N.B'));
  const [{ body, message }] = await (await node.login('B')).receive('N.B');
  expect([body, message.delivery_count]).toEqual(['urgent', 0]);
});

test('a purge takes what is selected and waiting, and is audited', async () => {
  const node = await TestNode.start('N');
  await (await node.login('A')).send('N.B', ...numbered(10), { body: 'later', message_annotations: LATER });
  const link = await (await node.login('B')).receiver('N.B');
  const out = await link.next();
  const purge = (selection) => node.broker.operations.purge(queueOf(node, 'N.B'), selection, 'olga');
  expect(await purge({ selector: parseSelector('n < 5'), count: 3 })).toBe(3);
  expect((await link.next()).body).toBe('4');
  expect(await purge({ ids: [out.properties.stmq_id.replace(/\d+$/, '6')] })).toBe(1);
  expect(await purge({})).toBe(5);
  await node.crash();
  expect(depths(node)).toEqual({ 'N.B': 2 });
  const records = await node.broker.store.audit({ limit: 10, search: 'OLGA' });
  expect(records.map(({ action, details }) => [action, details.count])).toEqual(
    [5, 1, 3].map((count) => ['messages.purge', count]),
  );
});

test("a move and a redirection send to another node under this one's name, in order", async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  await (await top.login('A')).send('R.X.B', ...range(1500));
  await expect.poll(() => child.depth('R.X.B')).toBe(1500);
  const operate = () => [child.broker.operations, queueOf(child, 'R.X.B')];
  let [operations, queue] = operate();
  expect(() => operations.move(queue, {}, 'R.X.B.SUB', 'olga')).toThrow(/leads back/);
  expect(() => operations.move(queue, {}, 'R.X.NOBODY', 'olga')).toThrow(/knows no address/);
  expect(await operations.move(queue, {}, 'R.C', 'olga')).toBe(1500);
  await operations.control(queue, { redirect: 'R.C' }, 'olga');
  await child.crash();
  await (await top.login('A')).send('R.X.B', 1500);
  const received = await (await top.login('C')).receive('R.C', 1501);
  expect(bodies(received)).toEqual(range(1501));
  for (const { properties } of [received[0], received[1500]])
    expect(properties).toMatchObject({ stmq_from: 'R.A', stmq_via: 'R.X', stmq_to: 'R.C' });
  [operations, queue] = operate();
  await operations.control(queue, { redirect: null }, 'olga');
  await (await child.login('A')).send('R.X.B', 'x');
  expect(child.depth('R.X.B')).toBe(1);
});

test('a paused link keeps its messages, which can be browsed but not taken', async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  const [{ operations }, link] = [top.broker, top.broker.queue('link', 'R.X')];
  await operations.control(link, { paused: true }, 'olga');
  await (await top.login('A')).send('R.X.B', 'x');
  expect((await operations.browse(link, { count: 5 })).map(textOf)).toEqual(['x']);
  expect(() => operations.purge(link, {}, 'olga')).toThrow(/cannot be purged/);
  expect(child.depth('R.X.B')).toBe(0);
  await operations.control(link, { paused: false }, 'olga');
  await expect.poll(() => child.depth('R.X.B')).toBe(1);
});

test('dead letters go back to where they came from, and one that fails again is tried only once', async () => {
  const [top, child] = await startTree(['R', 'R.X'], () => ({ topics: [{ name: 'news', readers: ['*'] }] }));
  const [a, b, c] = [await child.login('A'), await child.login('B'), await child.login('C')];
  const [picky, other] = [await b.receiver('news'), await c.receiver('news')];
  await a.send('news', 'rejected');
  (await other.next()).delivery.accept();
  (await picky.next()).delivery.reject();
  await a.send('R.X.B', { body: 'expired', ttl: 1 });
  await (await top.login('A')).send('R.X.NEW,R.X.NEVER', 'unknown');
  await expect.poll(() => child.depth('DLQ')).toBe(4);
  await child.change(subscriber('R.X.NEW'));
  expect(await child.broker.operations.retry({ branches: ['R.Y'] }, 'olga')).toBe(0);
  expect(await child.broker.operations.retry({}, 'olga')).toBe(4);
  const again = await picky.next();
  expect([again.body, again.properties.stmq_reason]).toEqual(['rejected', undefined]);
  expect(await other.drainAll()).toEqual([]);
  expect(bodies(await b.receive('R.X.B'))).toEqual(['expired']);
  expect(bodies(await (await child.login('R.X.NEW')).receive('R.X.NEW'))).toEqual(['unknown']);
  expect(child.depth('DLQ')).toBe(1);
});

test('a dead letter waits for its deleted queue, and that of an ended subscription goes to no other', async () => {
  const node = await TestNode.start('N', { topics: [{ name: 'news', readers: ['*'] }] });
  const queue = putting('queues', { name: 'new orders', readers: ['*'] });
  await node.change(queue);
  const [a, b, c] = [await node.login('A'), await node.login('B'), await node.login('C')];
  const [picky, other] = [await b.receiver('news'), await c.receiver('news')];
  for (const to of ['news', 'new orders']) await a.send(to, to);
  (await other.next()).delivery.accept();
  for (const link of [picky, await b.receiver('new orders')]) {
    (await link.next()).delivery.reject();
    await close(link);
  }
  await expect.poll(() => node.depth('DLQ')).toBe(2);
  await node.change(removing('queues', 'new orders'));
  await node.broker.operations.retry({}, 'olga');
  await node.change(queue);
  await node.broker.operations.retry({}, 'olga');
  expect(await other.drainAll()).toEqual([]);
  expect(depths(node)).toEqual({ 'N.A': 2, 'new orders': 1, DLQ: 1 });
});

test('a redirection to a queue that has gone makes dead letters, and stops no link', async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  await child.change(putting('queues', { name: 'new orders', readers: [] }));
  await child.broker.operations.control(queueOf(child, 'R.X.B'), { redirect: 'new orders' }, 'olga');
  await child.change(removing('queues', 'new orders'));
  const a = await top.login('A');
  for (const to of ['R.X.B', 'R.X.C']) await a.send(to, 'x');
  await expect.poll(() => depths(top, child), { timeout: 10_000 }).toEqual({ DLQ: 1, 'R.A': 1, 'R.X.C': 1 });
});

test('a pause and a redirection that are ordered together both hold', async () => {
  const node = await TestNode.start('N');
  const queue = queueOf(node, 'N.B');
  await Promise.all(
    [{ paused: true }, { redirect: 'N.C' }].map((each) => node.broker.operations.control(queue, each, 'olga')),
  );
  expect([queue.paused, queue.redirect]).toEqual([true, 'N.C']);
});

test('a message that an operator sends to its group again is not taken for a copy of the first round', async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  await top.change(group('R.G', 'R.B', 'R.X.B'));
  await (await top.login('A')).send('R.G', 'x');
  (await (await (await top.login('B')).receiver('R.B')).next()).delivery.reject();
  await expect.poll(() => depths(top, child)).toEqual({ DLQ: 1, 'R.A': 1, 'R.X.B': 1 });
  expect(await top.broker.operations.move(top.broker.letters.queue, {}, 'R.G', 'olga')).toBe(1);
  await quiet(top, child);
  expect(depths(top, child)).toEqual({ 'R.A': 1, 'R.B': 1, 'R.X.B': 2 });
});
