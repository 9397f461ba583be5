import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { LOCAL } from '../node/broker/routing/outlook.ts';
import { Draft, Label } from '../node/message/index.ts';
import { bodies, close, range } from './kit/client.ts';
import { encode } from './kit/raw-peer.ts';
import { startTree, TestNode } from './kit/tree.ts';

// Messages and requests at the edge of the limits, none of which may harm the node or its other subscribers.

const topics = [{ name: 'prices', readers: ['*'] }];
const durable = (extra = {}) => ({ address: 'prices', durable: 2, expiry_policy: 'never', ...extra });
const section = (code, value) => Buffer.concat([Buffer.from([0, 0x53, code]), value]);
const brokerOf = (node) => node.service.activation.broker;

test('the longest name of a subscription can be stored', async () => {
  const node = await TestNode.start('N', { topics });
  const name = String.fromCharCode(...range(950).map((index) => 0x4e00 + ((index * 7919) % 20_000)));
  const subscribe = async () => (await node.login('B', { container_id: 'app' })).receiver(durable(), { name });
  await subscribe();
  await (await node.login('A')).send('prices', 1);
  await node.restart();
  expect(bodies(await (await subscribe()).take())).toEqual([1]);
});

test('a durable no-local subscription keeps its messages over a reconnect', async () => {
  const node = await TestNode.start('N', { topics });
  const source = durable({ filter: { own: rhea.types.wrap_described([], 0x468c00000003) } });
  const connect = () => node.login('B', { container_id: 'app' });
  await (await connect()).receiver(source, { name: 's' });
  await node.restart();
  await (await node.login('A')).send('prices', 'foreign');
  const again = await connect();
  await again.send('prices', 'own');
  expect(bodies(await (await again.receiver(source, { name: 's' })).drainAll())).toEqual(['foreign']);
});

test('dead letters for many recipients share one body, and their notices cite no long id', async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  const body = randomBytes(250_000).toString('hex');
  const stmq_to = range(300)
    .map((index) => `R.NOBODY${index}`)
    .join();
  const sender = await child.login('A');
  await sender.send(undefined, { body, message_id: 'm'.repeat(400_000), application_properties: { stmq_to } });
  const notices = await sender.receive('R.X.A', 300);
  expect(notices.map(({ message }) => message.correlation_id)).toEqual(Array(300).fill(undefined));
  const [{ size }] = await top.database.query('SELECT pg_database_size(current_database()) AS size');
  expect(Number(size)).toBeLessThan(20e6);
  await top.crash();
  expect(bodies(await top.deadLetters(2))).toEqual([body, body]);
});

test('a message with as many elements as a subscriber may send crosses a link', async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  const count = 2 ** 24 - 1;
  const array = Buffer.alloc(10 + count);
  array[0] = 0xf0;
  array.writeUInt32BE(5 + count, 1);
  array.writeUInt32BE(count, 5);
  array[9] = 0x50;
  await (await child.login('A')).send('R.B', section(0x77, array), 'behind');
  await expect.poll(() => top.depth('R.B')).toBe(2);
});

test("a neighbour's long label does not harm the journal", async () => {
  const [top, child] = await startTree(['R', 'R.X']);
  const { router, origin } = brokerOf(child);
  const label = new Label({ origin, from: 'R.X.A', path: ['R.X'], type: randomBytes(3000).toString('base64') });
  router.accept(label, 1, 'R.B', Draft.parse(rhea.message.encode({ body: 'x' })).content, { outlook: LOCAL });
  await expect.poll(() => top.depth('R.B')).toBe(1);
  await top.restart();
  expect(bodies(await (await top.login('B')).receive('R.B'))).toEqual(['x']);
});

test('a sender whose queue leaves the config is refused', async () => {
  const node = await TestNode.start('N', { queues: [{ name: 'jms/orders', readers: [], queue: { messagesMax: 1 } }] });
  const sender = await (await node.login('A')).sender('jms/orders');
  await sender.post(1);
  node.reload({ queues: [] });
  await expect(sender.post(2)).rejects.toThrow(/Bad address "jms\/orders"/);
});

test('a topic keeps to the storage limit', async () => {
  const node = await TestNode.start('N', { topics, limits: { storageBytesMax: 20 * 2 ** 20 } });
  await (await node.login('B')).receiver('prices');
  const sender = await (await node.login('A')).sender('prices');
  const body = rhea.message.data_section(Buffer.alloc(40 * 2 ** 20));
  for (const _ of range(4)) await sender.post({ body });
  await expect(sender.post({ body })).rejects.toThrow(/storage limit/);
});

test("one subscriber's costly selectors are not run on a long message, and the others get it", async () => {
  const node = await TestNode.start('N', { topics });
  const costly = rhea.filter.selector(`text LIKE '%${'a_'.repeat(500)}b%' OR TRUE`);
  const [a, b] = [await node.login('A'), await node.login('B')];
  const slow = await b.receiver({ address: 'prices', filter: costly });
  const quick = await a.receiver({ address: 'prices', filter: rhea.filter.selector("text LIKE '%a%'") });
  const messages = ['a'.repeat(500_000), 'a'].map((text) => ({ body: text.length, application_properties: { text } }));
  await a.send('prices', ...messages);
  expect([bodies(await quick.take(2)), bodies(await slow.drainAll())]).toEqual([[500_000, 1], [1]]);
  expect((await node.deadLetters())[0].properties.stmq_reason).toMatch(/too long for the selectors of N.B/);
});

test('a few unsettled messages keep no others in memory', async () => {
  const node = await TestNode.start();
  await (await node.login('A')).send('N.B', ...range(1000));
  const received = await (await (await node.login('B')).receiver('N.B')).take(1000);
  for (const { delivery, body } of received) if (body % 250 > 0) delivery.accept();
  const inMemory = () => [...brokerOf(node).store.state.pages].flatMap((page) => page.entries).length;
  await expect.poll(inMemory).toBe(4);
});

test("a message that its group's consumer refuses goes to another", async () => {
  const b = await (await TestNode.start()).login('B');
  const [owner, other] = [await b.receiver('N.B'), await b.receiver('N.B')];
  await b.send('N.B', ...range(2).map((body) => ({ body, group_id: 'g' })));
  const { delivery } = await owner.next();
  expect(await other.drainAll()).toEqual([]);
  delivery.modified({ undeliverable_here: true });
  expect([(await other.next()).body, (await owner.next()).body]).toEqual([0, 1]);
});

test("an attach whose answer would not fit the peer's frames ends the connection", async () => {
  const a = await (await TestNode.start()).login('A', { max_frame_size: 512 });
  a.connection.open_receiver({ source: 'N.A', name: 'n'.repeat(600) });
  expect(await a.ended).toMatchObject({ condition: 'amqp:frame-size-too-small' });
});

test.each([100, 700_000])('sections of %i bytes are joined only for a client that needs it', async (size) => {
  const node = await TestNode.start();
  const parts = range(3).map(() => randomBytes(size));
  const sent = Buffer.concat(parts.map((part) => section(0x75, encode(part))));
  await (await node.login('A')).send('N.B', sent, 'next');
  const plain = await (await node.login('B')).receiver('N.B');
  expect((await plain.next()).body.content.map((part) => part.length)).toEqual([size, size, size]);
  await close(plain);
  const needy = await node.login('B', { desired_capabilities: ['aos2:one-body-section'] });
  const [joined, next] = bodies(await (await needy.receiver('N.B')).drainAll());
  expect([joined.content.equals(Buffer.concat(parts)), next]).toEqual([true, 'next']);
});

test('more large messages than a connection streams at once all arrive', async () => {
  const node = await TestNode.start();
  const b = await node.login('B', { max_frame_size: 4096 });
  const links = await Promise.all(range(70).map(() => b.receiver('N.B')));
  const arriving = Promise.all(links.map((link) => link.next()));
  await (await node.login('A')).send(
    'N.B',
    ...range(70).map(() => ({ body: rhea.message.data_section(Buffer.alloc(1.1e6)) })),
  );
  expect(new Set(bodies(await arriving).map(({ content }) => content.length))).toEqual(new Set([1.1e6]));
});
