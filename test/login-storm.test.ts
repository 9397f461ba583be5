import { EventEmitter } from 'node:events';
import { connect } from 'node:net';
import fc from 'fast-check';
import { pino } from 'pino';
import rhea from 'rhea';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Authenticator, DEFAULT_QUEUE_POLICY, Directory, hashPassword } from '../node/directory/index.ts';
import { BoundedMap } from '../node/directory/login/bounded-map.ts';
import { Turnstile } from '../node/directory/login/turnstile.ts';
import { bodies, PASSWORD } from './kit/client.ts';
import { subscriber } from './kit/directory.ts';
import { keptLog, scram, statusOf } from './kit/logins.ts';
import { seed } from './kit/property-seed.ts';
import { RawPeer, SASL_HEADER } from './kit/raw-peer.ts';
import { TestNode } from './kit/tree.ts';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const socketAt = (remoteAddress) => Object.assign(new EventEmitter(), { remoteAddress });

function authenticatorOf(subscribers) {
  const directory = new Directory({ node: 'N', queueDefaults: DEFAULT_QUEUE_POLICY, subscribers });
  return new Authenticator(() => directory, pino({ level: 'silent' }));
}

test('a turnstile keeps its bounds, and a lane that floods it does not hold up the others', () => {
  const property = fc.asyncProperty(fc.array(fc.nat(3), { maxLength: 40, size: 'max' }), async (lanes) => {
    const turnstile = new Turnstile(2, 16);
    const order = [];
    let [running, peak] = [0, 0];
    const enter = (lane, index) =>
      turnstile.run({ origin: String(lane), target: String(index % 3) }, async () => {
        peak = Math.max(peak, ++running);
        await order.push(lane);
        running--;
      });
    const results = await Promise.allSettled([...lanes, 'last'].map(enter));
    expect(peak).toBeLessThanOrEqual(2);
    expect(order.length).toBeLessThanOrEqual(18);
    expect(results.filter(({ reason }) => reason?.status === 429)).toHaveLength(lanes.length + 1 - order.length);
    expect(order.slice(0, 7)).toContain('last');
  });
  return fc.assert(property, { seed });
});

test('a bounded map keeps what was set last', () => {
  const map = new BoundedMap(8);
  for (const index of range(100)) map.set(String(index), index).set('busy', index);
  expect(map.size).toBeLessThanOrEqual(8);
  expect([map.get('99'), map.get('busy')]).toEqual([99, 99]);
});

test('a first login passes a flood of guesses that each need a hash, and one that is known needs none', async () => {
  const passwordHash = await hashPassword(PASSWORD);
  const authenticator = authenticatorOf(['N.A', 'N.B'].map((address) => ({ address, passwordHash })));
  const run = vi.spyOn(authenticator.turnstile, 'run');
  const sockets = range(5000).map(() => socketAt('near'));
  const flood = Promise.allSettled(sockets.map((socket) => authenticator.ofPassword('N.A', 'guess', socket, 'amqp')));
  await authenticator.ofPassword('N.B', PASSWORD, socketAt('near'), 'amqp');
  expect(run.mock.settledResults.filter(({ type }) => type === 'fulfilled').length).toBeLessThan(10);
  await authenticator.ofPassword('N.B', PASSWORD, socketAt('near'), 'amqp');
  expect(run).toHaveBeenCalledTimes(5001);
  for (const socket of sockets) Object.assign(socket, { destroyed: true }).emit('close');
  expect(new Set((await flood).map(({ reason }) => reason.kind))).toEqual(new Set(['wrong', 'slowed']));
});

test('in a storm from their own address, subscribers log in and messages flow, and the log stays short', async () => {
  const { lines, log } = keptLog();
  const node = await TestNode.start('N', { log });
  await node.change(subscriber('N.D'));
  const [a, b] = [await node.login('A'), await node.login('B')];
  const sockets = new Set();
  let [raging, answered] = [true, 0];
  const knock = (index) => {
    const response = Buffer.from(`\0${['N.A', 'N.D', `N.X${answered}`][index % 3]}\0guess ${answered}`);
    const init = new RawPeer().encode('init', [rhea.types.wrap_symbol('PLAIN'), response]);
    const socket = connect(node.port, '127.0.0.1').on('error', () => {});
    sockets.add(socket);
    socket.resume().write(Buffer.concat([SASL_HEADER, init]));
    socket.on('close', () => sockets.delete(socket) && ++answered && raging && knock(index));
  };
  onTestFinished(() => {
    raging = false;
    for (const socket of sockets) socket.destroy();
  });
  range(400).forEach(knock);
  await expect.poll(() => answered).toBeGreaterThan(300);
  await a.send('N.B', ...range(100));
  expect(bodies(await b.receive('N.B', 100))).toEqual(range(100));
  const [, , { code }, status] = await Promise.all([
    node.login('A'),
    node.login('D'),
    scram(node, 'N.D', PASSWORD),
    statusOf(node, ['N.D'], '/queues/N.D'),
  ]);
  expect([code, status]).toEqual([0, 200]);
  expect(lines.filter((line) => JSON.parse(line).level >= 40).length).toBeLessThan(20 + (answered + 800) / 100);
});
