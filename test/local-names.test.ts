import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import rhea from 'rhea';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../node/config/load.ts';
import { bodies, close } from './kit/client.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { startTree, TestNode } from './kit/tree.ts';

const topics = [{ name: 'prices', readers: ['N.A', 'N.B'] }];
const durable = (extra = {}) => ({ address: 'prices', durable: 2, expiry_policy: 'never', ...extra });
const stored = (node) => node.status().storedBytes;

async function detach(link) {
  link.detach();
  await expect.poll(() => link.is_remote_open()).toBe(false);
}

describe('a local queue', () => {
  test('has any name, matched exactly, and only its readers read it', async () => {
    const name = 'заказы, in';
    const node = await TestNode.start('N', { queues: [{ name, readers: ['n.b'] }] });
    await (await node.login('A')).send(name, 'order');
    await expect((await node.login('A')).send('Заказы, in', 'x')).rejects.toThrow(/Bad address/);
    await expect((await node.login('C')).receiver(name)).rejects.toThrow(/N.C is not among the readers/);
    await expect((await node.login('admin')).receiver(name)).rejects.toThrow(/not among the readers/);
    await node.crash();
    const [{ body, properties }] = await (await node.login('B')).receive(name);
    expect([body, properties.stmq_to]).toEqual(['order', name]);
  });

  test('cuts off a reader that loses the right, and keeps its messages when it leaves the config', async () => {
    const node = await TestNode.start('N', { queues: [{ name: 'q', readers: ['*'] }] });
    const [a, b] = [await node.login('A'), await node.login('B')];
    await b.receiver('q');
    await a.send('q', 'kept');
    node.reload({ queues: [] });
    expect(await b.ended).toMatchObject({ condition: 'amqp:unauthorized-access' });
    expect(node.status().queues).toMatchObject([{ name: 'q', configured: false, messages: 1 }]);
    node.reload({ queues: [{ name: 'q', readers: ['N.A'] }] });
    expect(bodies(await a.receive('q'))).toEqual(['kept']);
  });

  test('is reached from other nodes by an address or as a reply-to, and catches nothing in transit', async () => {
    const queues = ['replies', 'N.orders'].map((name) => ({ name, readers: ['*'] }));
    const [top, x, y] = await startTree(['N', 'N.X', 'N.Y'], (name) => (name === 'N' ? { queues } : {}));
    const [a, far] = [await top.login('A'), await x.login('A')];
    await far.send('n.ORDERS', 'by address');
    expect(bodies(await a.receive('N.orders'))).toEqual(['by address']);

    await a.send('N.X.A', { body: 'question', reply_to: 'replies', group_id: 'g', application_properties: { n: 1 } });
    const [{ message }] = await far.receive('N.X.A');
    expect(message).toMatchObject({ body: 'question', group_id: 'g', application_properties: { n: 1 } });
    await far.send(message.reply_to, 'answer');
    expect(bodies(await a.receive('replies'))).toEqual(['answer']);

    await (await y.login('A')).send('replies', 'stray');
    expect((await top.deadLetters())[0].properties.stmq_reason).toBe('N knows no address replies');
  });
});

describe('a topic', () => {
  test('copies a message to each subscription that selects it, and journals one that none does', async () => {
    const node = await TestNode.start('N', { topics });
    const [a, b] = [await node.login('A'), await node.login('B')];
    await a.send('prices', 'unheard');
    const all = await a.receiver('prices');
    const dear = await b.receiver({ address: 'prices', filter: rhea.filter.selector('price > 5') });
    const foreign = await a.receiver({
      address: 'prices',
      filter: { x: rhea.types.wrap_described([], 0x468c00000003) },
    });
    await a.send('prices', { body: 'own', application_properties: { price: 9 } });
    await b.send('prices', 'cheap');
    const seen = await Promise.all([all, dear, foreign].map(async (link) => bodies(await link.drainAll())));
    expect(seen).toEqual([['own', 'cheap'], ['own'], ['cheap']]);
    await expect((await node.login('C')).receiver('prices')).rejects.toThrow(/not among the readers/);

    await Promise.all([a.close(), b.close()]);
    await expect.poll(() => stored(node)).toBe(0);
    const stays = (await node.broker.store.journal.search({ conditions: [{}], limit: 100 })).messages.flat();
    expect(stays.filter(({ queue }) => !queue)).toMatchObject([{ counter: 1, to: 'prices' }]);
    expect(stays.filter(({ end }) => end?.fate === 'unsubscribed')).toHaveLength(4);
  });

  test('keeps a durable subscription, and no other, through a crash, until its link is closed', async () => {
    const node = await TestNode.start('N', { topics });
    const subscribe = async (source) =>
      (await node.login('B', { container_id: 'app' })).receiver(source, { name: 's' });
    await detach(await subscribe(durable()));
    await (await node.login('A')).receiver('prices');
    await (await node.login('A')).send('prices', 1, 2);
    await node.crash();
    await (await node.login('A')).send('prices', 3);
    const link = await subscribe(durable());
    expect(bodies(await link.drainAll())).toEqual([1, 2, 3]);
    await expect(subscribe(durable())).rejects.toMatchObject({ condition: 'amqp:resource-locked' });
    await close(link);
    await node.restart();
    await (await node.login('A')).send('prices', 4);
    await expect.poll(() => stored(node)).toBe(0);
    expect(await node.database.count('marks')).toBe(0);
  });

  test("replaces a subscription whose selector changes, and keeps each subscriber's names apart", async () => {
    const node = await TestNode.start('N', { topics });
    const [a, b] = await Promise.all(['A', 'B'].map((name) => node.login(name, { container_id: 'same' })));
    await detach(await b.receiver(durable(), { name: 's' }));
    await a.send('prices', 'for B');
    expect(await (await a.receiver(durable(), { name: 's' })).drainAll()).toEqual([]);
    const changed = await b.receiver(durable({ filter: rhea.filter.selector('TRUE') }), { name: 's' });
    await a.send('prices', 'after');
    expect(bodies(await changed.drainAll())).toEqual(['after']);
  });

  test('shares a subscription among consumers until the last goes', async () => {
    const node = await TestNode.start('N', { topics });
    const source = { address: 'prices', capabilities: ['shared', 'global'] };
    const join = async (name) => (await node.login('B')).receiver(source, { name });
    const [first, second, a] = [
      await join('s|global-volatile1'),
      await join('s|global-volatile2'),
      await node.login('A'),
    ];
    await a.send('prices', 1, 2, 3);
    expect([(await first.next()).body, (await second.next()).body]).toEqual([1, 2]);
    await close(first);
    expect(bodies(await second.drainAll())).toEqual([1, 3]);
    await close(second);
    await expect.poll(() => stored(node)).toBe(0);
  });

  test('sends nothing more to a subscriber that is no longer a reader', async () => {
    const node = await TestNode.start('N', { topics });
    const b = await node.login('B');
    await detach(await b.receiver(durable(), { name: 's' }));
    node.reload({ topics: [{ name: 'prices', readers: ['N.A'] }] });
    await (await node.login('A')).send('prices', 'secret');
    expect(stored(node)).toBe(0);
  });
});

test('a client id belongs to one connection of a subscriber at a time', async () => {
  const node = await TestNode.start();
  const options = { container_id: 'app', desired_capabilities: ['sole-connection-for-container'] };
  const first = await node.login('A', options);
  await expect(node.login('A', options)).rejects.toMatchObject({
    condition: 'amqp:invalid-field',
    info: { 'invalid-field': 'container-id' },
  });
  await (await node.login('B', options)).send('N.A', 1);
  await first.close();
  expect(bodies(await (await node.login('A', options)).receive('N.A'))).toEqual([1]);
});

test.each([
  ['queues: [{ name: q, readers: [N.Z] }]', 'queues[0].readers[0]: N.Z is not among the subscribers'],
  ['queues: [{ name: n.a, readers: [] }]', 'queues[0].name: n.a is taken by subscribers[0].address'],
  ['queues: [{ name: DLQ, readers: [] }]', 'DLQ is taken by the dead-letter queue'],
  ['queues: [{ name: q, readers: [] }]\ntopics: [{ name: q, readers: [] }]', 'topics[0].name: q stands twice'],
  ['queues: [{ name: q }]', 'queues[0].readers: it is missing'],
  ['topics: [{ name: t, readers: [], queue: { maxSize: 1 } }]', 'topics[0].queue.maxSize: unknown key'],
  ['rest: { pushTargets: ["http://*.example.org/"] }', 'rest.pushTargets[0]: write the start of the allowed URLs'],
])('the config refuses %s', (lines, fault) => {
  const file = join(scratchDirectory(), 'node.yaml');
  writeFileSync(file, `node: N\nsubscribers: [{ address: N.A, password: a }]\n${lines}`);
  expect(() => loadConfig(file)).toThrow(fault);
});
