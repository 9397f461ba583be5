import { EventEmitter } from 'node:events';
import { Agent, get } from 'node:http';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Authenticator, DEFAULT_QUEUE_POLICY, Directory, hashPassword } from '../node/directory/index.ts';
import { Brake } from '../node/directory/login/brake.ts';
import { prepared } from '../node/directory/passwords.ts';
import { PASSWORD } from './kit/client.ts';
import { TestNode } from './kit/tree.ts';
import { basic } from './rest-kit.ts';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const socketAt = (remoteAddress) => Object.assign(new EventEmitter(), { remoteAddress });
const hangUp = (socket) => Object.assign(socket, { destroyed: true }).emit('close');

function authenticatorOf(subscribers) {
  const directory = new Directory({ node: 'N', queueDefaults: DEFAULT_QUEUE_POLICY, subscribers });
  return new Authenticator(() => directory, pino({ level: 'silent' }));
}

describe('by a simulated clock', () => {
  /** Its function makes attempts at once, and gives each one's outcome with how long that was held back. */
  function start() {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const authenticator = authenticatorOf(['N.A', 'N.B'].map((address) => ({ address, password: PASSWORD })));
    return async (...attempts) => {
      const began = performance.now();
      const outcomes = attempts.map(([name, password, socket = socketAt('near')]) =>
        authenticator
          .ofPassword(name, password, socket, 'amqp')
          .then(
            () => 'in',
            ({ kind }) => kind,
          )
          .then((kind) => `${kind} ${performance.now() - began}`),
      );
      await vi.runAllTimersAsync();
      return Promise.all(outcomes);
    };
  }
  const guesses = (count, make = () => ['N.A', 'guess']) => range(count).map(make);
  const judged = (outcomes) => outcomes.filter((outcome) => !outcome.startsWith('slowed')).length;

  test('failures wait longer and longer, alike for any name, and are forgotten after a minute', async () => {
    const attempt = start();
    for (const name of ['N.A', 'nobody']) {
      const outcomes = [];
      for (const _ of range(7)) outcomes.push(...(await attempt([name, 'guess', socketAt(name)])));
      expect(outcomes).toEqual([100, 200, 400, 800, 1600, 2000, 2000].map((delayMs) => `wrong ${delayMs}`));
    }
    await vi.advanceTimersByTimeAsync(60_000);
    expect(await attempt(['nobody', 'guess', socketAt('nobody')])).toEqual(['wrong 100']);
  });

  test('a neighbour that keeps trying an old password delays nobody', async () => {
    const attempt = start();
    for (const _ of range(200)) await attempt(['N.A', 'old']);
    expect(await attempt(['N.A', PASSWORD], ['N.B', PASSWORD])).toEqual(['in 0', 'in 0']);
  });

  test('however many connections it has, an address gets 1,000 guesses at a name and then one a second', async () => {
    const attempt = start();
    const first = await attempt(...guesses(1500), ['N.A', PASSWORD]);
    expect([judged(first), first.at(-1)]).toEqual([1000, 'slowed 2000']);
    await vi.advanceTimersByTimeAsync(60_000);
    expect(judged(await attempt(...guesses(500)))).toBe(62);
    const others = guesses(15_000, (index) => [`X${index}`, 'guess', { ...socketAt('near'), destroyed: true }]);
    await attempt(...others);
    expect(judged(await attempt(...guesses(500)))).toBeLessThanOrEqual(2);
    expect(await attempt(['N.A', PASSWORD])).toEqual(['in 2000']);
  });

  test('a flood that has ended delays nobody', async () => {
    const attempt = start();
    await attempt(...guesses(1100));
    await vi.advanceTimersByTimeAsync(3000);
    expect(await attempt(['N.A', PASSWORD], ['N.B', PASSWORD])).toEqual(['in 0', 'in 0']);
  });

  test.each([
    ['spellings that LDAP takes for one name', (index) => [`${' '.repeat(index % 99)}Ｎ.a`, 'guess']],
    ['the addresses of one IPv6 network', (index) => ['N.A', 'guess', socketAt(`fd00::${index % 9}:0:0:${index}`)]],
  ])('%s share those guesses', async (_, make) => {
    expect(judged(await start()(...guesses(1500, make)))).toBe(1000);
  });

  test('a flood at a name turns its owner away neither elsewhere, nor where it has logged in before', async () => {
    const attempt = start();
    const kept = socketAt('near');
    await attempt(['N.A', PASSWORD, kept], ['N.A', PASSWORD, socketAt('usual')]);
    const owners = [kept, ...['usual', 'near', 'new'].map(socketAt)].map((socket) => ['N.A', PASSWORD, socket]);
    const outcomes = await attempt(...guesses(3000), ...owners);
    expect(outcomes.slice(-5)).toEqual(['wrong 2000', 'in 0', 'in 0', 'in 2000', 'in 2000']);
  });

  test.each([
    ['one name', () => ['N.A', 'guess']],
    ['many names', (index) => [`X${index}`, 'guess']],
    ['one name from many addresses', (index) => ['N.A', 'guess', socketAt(`far ${index}`)]],
  ])('amid guesses at %s, a right one is answered no sooner than a wrong one', async (_, make) => {
    const outcomes = await start()(...guesses(200, make), ['N.A', PASSWORD]);
    expect(outcomes.slice(-2)).toEqual(['wrong 2000', 'in 2000']);
  });

  test('a connection has one answer held at a time, and one that hangs up meanwhile is not let in', async () => {
    const attempt = start();
    const socket = socketAt('near');
    expect(await attempt(['N.A', '1', socket], ['N.A', '2', socket])).toEqual(['wrong 100', 'slowed 0']);
    socket.on('newListener', () => queueMicrotask(() => hangUp(socket)));
    expect((await attempt(...guesses(50), ['N.A', PASSWORD, socket])).at(-1)).toBe('slowed 0');
  });
});

test('guesses at many names, which each need a hash, leave room for a first login from elsewhere', async () => {
  const passwordHash = await hashPassword(PASSWORD);
  const authenticator = authenticatorOf(range(9001).map((index) => ({ address: `N.S${index}`, passwordHash })));
  const run = vi.spyOn(authenticator.turnstile, 'run');
  const sockets = range(9000).map(() => socketAt('near'));
  const flood = Promise.allSettled(
    sockets.map((socket, at) => authenticator.ofPassword(`N.S${at}`, '?', socket, 'amqp')),
  );
  await authenticator.ofPassword('N.S9000', PASSWORD, socketAt('far'), 'amqp');
  expect(run.mock.settledResults.filter(({ type }) => type === 'fulfilled').length).toBeLessThan(10);
  sockets.forEach(hangUp);
  await flood;
});

test('REST takes proven credentials past the brake only on the connection that proved them', async () => {
  const url = `${await (await TestNode.start()).http()}/queues/N.A`;
  const pass = vi.spyOn(Brake.prototype, 'pass');
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now());
  const [owner, neighbour] = range(2).map(() => new Agent({ keepAlive: true, maxSockets: 1 }));
  onTestFinished(() => {
    for (const agent of [owner, neighbour]) agent.destroy();
    for (const spy of [pass, clock]) spy.mockRestore();
  });
  const passes = [];
  for (const agent of [owner, owner, neighbour]) {
    const headers = { Authorization: basic('N.A', PASSWORD) };
    await new Promise((resolve) => get(url, { agent, headers }, (answer) => answer.resume().on('end', resolve)));
    passes.push(pass.mock.calls.length);
  }
  expect(passes).toEqual([1, 1, 2]);
});

test('a very long password is not normalised, as sorting its accents would hold up the node', () => {
  const accented = (count) => `a${'\u0345\u0334'.repeat(count)}`;
  expect(prepared(accented(2))).not.toBe(accented(2));
  expect(prepared(accented(3000)) === accented(3000)).toBe(true);
});
