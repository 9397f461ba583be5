import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import rhea from 'rhea';
import { expect, onTestFinished, test } from 'vitest';
import { putting } from '../../node/directory/index.ts';
import { PASSWORD as ASCII_PASSWORD, Client, range } from '../kit/client.ts';
import { PASSWORD, SpawnedNode } from '../kit/processes.ts';
import { Relay } from '../kit/proxy.ts';
import { TestNode } from '../kit/tree.ts';
import { basic } from '../rest-kit.ts';
import { endOf, expectAllInOrder } from './broker-kit.ts';

export const QUICK_RETRY = { retryDelayMs: 20, retryDelayMaxMs: 200 };
const FIRST = 100;
/** More than a connector leaves unconfirmed. */
const STREAM = 4500;

export function nodeWith(peer, keys, settings = {}) {
  return TestNode.start('N', { connectors: [{ name: 'FAR', ...peer.keys, queue: QUICK_RETRY, ...keys }], ...settings });
}

export function numbered(count, from = 0) {
  return range(count, from).map((number) => ({ body: String(number), message_id: `m${number}`, durable: true }));
}

const numbersOf = (messages) => messages.map(({ body }) => Number(String(body.content ?? body)));
const through = (peer, relay) => peer.keys.urls[0].replace(/\d+$/, new URL(relay.url).port);

/** Of a server that takes connections and says nothing. */
async function mutePort() {
  const server = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address().port;
}

/**
 * What holds for every kind. `far` speaks to the peer through another client: `declare(queue)`, `put(queue, messages)`
 * and `drain(queue, isDone)`, which gives `{ body, properties }`.
 */
export function connectorSuite(peer, far) {
  test('bodies of every size go out and come back byte for byte', async () => {
    await far.declare('sizes');
    const node = await nodeWith(peer, { targets: [{ name: 'sizes' }], sources: [{ name: 'sizes', to: 'N.B' }] });
    const sent = [0, 1, 70_000, 300_000, 2 ** 20 + 1, 9 * 2 ** 20].map((bytes) => randomBytes(bytes));
    const a = await node.login('A');
    await a.send('FAR:sizes', ...sent.map((bytes) => ({ body: rhea.message.data_section(bytes) })));
    const received = await (await node.login('B')).receive('N.B', sent.length);
    expect(received.map(({ body }, place) => sent[place].equals(body.content))).toEqual(sent.map(() => true));
    expect(received[0].properties).toMatchObject({ stmq_from: 'N.FAR', stmq_to: 'N.B', stmq_path: 'N' });
  });

  test('a dead server delays only its own queue, uses up no attempt, and the next URLs are tried', async () => {
    await Promise.all(['near', 'cut'].map(far.declare));
    const closed = Object.assign(await Relay.to(peer.port), { open: false });
    const mute = await Relay.to(await mutePort());
    const connector = { ...peer.keys, timeout: '3s', queue: { ...QUICK_RETRY, attemptsMax: 1 } };
    const dead = { ...connector, name: 'DEAD', urls: [through(peer, closed)], targets: [{ name: 'cut' }] };
    const node = await nodeWith(peer, { targets: [{ name: 'near' }] });
    await node.change(putting('connectors', dead));
    await (await node.login('A')).send('DEAD:cut,FAR:near', ...numbered(20));
    expect(await far.drain('near', (all) => all.length === 20)).toHaveLength(20);
    await expect.poll(() => endOf(node.status(), 'cut')).toMatchObject({ state: 'down', waiting: 20, sent: 0 });

    const urls = [...dead.urls, through(peer, mute), ...peer.keys.urls];
    await node.change(putting('connectors', { ...dead, urls }));
    expect(numbersOf(await far.drain('cut', (all) => all.length === 20))).toEqual(range(20));
    expect(node.depth('DLQ')).toBe(0);
  });
}

/** If `far.dropsRepeats`, none may reach its queues. */
export function killSuite(peer, far) {
  test.each(['node', 'broker'])(
    'nothing is lost either way when the %s is killed while confirmations are under way',
    { timeout: 240_000 },
    async (victim) => {
      const [target, source] = [`out-${victim}`, `in-${victim}`];
      await Promise.all([target, source].map(far.declare));
      const [outward, inward] = [await Relay.to(peer.port), await Relay.to(peer.port)];
      const keys = { ...peer.keys, timeout: '100s', queue: { retryDelay: '20ms', maxRetryDelay: '500ms' } };
      const node = await SpawnedNode.start('N', {
        subscribers: ['N.A', 'N.B'].map((address) => ({ address, password: ASCII_PASSWORD })),
        connectors: [
          { ...keys, name: 'OUT', urls: [through(peer, outward)], targets: [{ name: target }] },
          { ...keys, name: 'IN', urls: [through(peer, inward)], sources: [{ name: source, to: 'N.B' }] },
        ],
      });
      const ends = async () => {
        const headers = { Authorization: basic('admin', PASSWORD) };
        const status = await (await fetch(`http://127.0.0.1:${node.httpPort}/api/status`, { headers })).json();
        return { out: endOf(status, target), in: endOf(status, source, 'in') };
      };
      const logIn = (name) => Client.connect(node.amqpPort, name);
      const a = await logIn('N.A');
      const send = (messages) => Promise.all([a.send(`OUT:${target}`, ...messages), far.put(source, messages)]);
      await send(numbered(FIRST));
      await expect.poll(ends).toMatchObject({ out: { sent: FIRST }, in: { received: FIRST } });

      // Each side now stores messages of which the other never hears.
      outward.silence({ down: 0 });
      inward.silence({ up: 0 });
      await send(numbered(STREAM - FIRST, FIRST));
      await expect.poll(async () => (await ends()).in.received).toBeGreaterThan(FIRST);
      expect((await ends()).in.received).toBeLessThan(STREAM);
      await (victim === 'node' ? node : peer).kill();
      for (const relay of [outward, inward]) relay.cut();
      await (victim === 'node' ? node : peer).start();

      await expect.poll(ends, { timeout: 90_000 }).toMatchObject({ out: { waiting: 0 } });
      const arrived = await far.drain(target, (all) => all.at(-1)?.body === String(STREAM - 1));
      const repeats = expectAllInOrder(numbersOf(arrived), STREAM);
      expect(repeats.filter((place) => arrived[place].properties.stmq_repeat !== true)).toEqual([]);
      if (far.dropsRepeats) expect(repeats).toEqual([]);
      else expect(repeats.length).toBeGreaterThan(0);
      expect(numbersOf(await (await logIn('N.B')).receive('N.B', STREAM))).toEqual(range(STREAM));
    },
  );
}

/** Another broker that speaks AMQP 1.0, through rhea. */
export function farAmqp(peer, dropsRepeats) {
  const connect = () => Client.connect(peer.port, 'any', peer.ca && { transport: 'tls', servername: '', ca: peer.ca });
  const terminus = (address) => ({ address, capabilities: ['queue'] });
  return {
    dropsRepeats,
    connect,
    declare() {},
    async put(queue, messages) {
      const client = await connect();
      await Promise.all(messages.map((await client.sender(queue, { target: terminus(queue) })).post));
      await client.close();
    },
    async drain(queue, isDone) {
      const client = await connect();
      const { arrived } = await client.receiver(terminus(queue), { autoaccept: true, credit_window: 500 });
      await expect.poll(() => isDone(arrived), { timeout: 60_000 }).toBe(true);
      await client.close();
      return arrived;
    },
  };
}
