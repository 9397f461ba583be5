import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Relay, readLabel } from '../node/broker/index.ts';
import { composeReply, Draft, encodeMessage, Refusal } from '../node/message/index.ts';
import { doorway } from '../node/socket/index.ts';
import { Upload } from '../node/store/blobs/upload.ts';
import { apiAs } from './api-kit.ts';
import { BYTES, head, i64, RawCore, sessionRequest, simple } from './core/raw-core.ts';
import { bodies, close, PASSWORD, range } from './kit/client.ts';
import { RawPeer } from './kit/raw-peer.ts';
import { dataFrame, NODE_ID, Terminal } from './kit/stdp-terminal.ts';
import { childrenNamed, TestNode } from './kit/tree.ts';
import { answerTo, basic, httpAs } from './rest-kit.ts';

const [DESK, APP] = ['(11 8004 7)15', '(11 9000 1)00'];
const MIB = 2 ** 20;

/** `N.A` and the terminal `N.DESK` have the limits, and `N.B` has none of its own. */
async function limited(limits, settings = {}) {
  const node = await TestNode.start('N', {
    stdpListener: { host: '127.0.0.1', port: 0 },
    stdp: { id: NODE_ID, ids: [{ id: APP, address: 'N.B' }] },
    subscribers: [
      { address: 'N.A', password: PASSWORD, limits },
      { address: 'N.B', password: PASSWORD },
      { address: 'N.DESK', stdp: { id: DESK, from: ['127.0.0.1'] }, limits },
    ],
    ...settings,
  });
  const rest = httpAs(await node.http(), 'N.A');
  const post = async (body) => {
    const { status, text } = await rest.post('/queues/N.B', body);
    return `${status} ${text}`;
  };
  return { node, post, used: () => node.broker.admission.quotas.of('N.A', 'N.A').used };
}

async function coreLogin(node, user) {
  const core = await RawCore.connect(node.port);
  core.socket.write(sessionRequest(user));
  return core.answer();
}

describe("a subscriber's limit on", () => {
  test('connections counts every protocol, refuses each, and frees a place that is left', async () => {
    const { node, post, used } = await limited({ connections: 3 });
    const [amqp, core] = [await node.login('A'), await RawCore.open(node.port, 'N.A')];
    const agent = new Agent({ keepAlive: true });
    const headers = { Authorization: basic('N.A') };
    await answerTo(request(`${await node.http()}/queues/N.B`, { method: 'POST', agent, headers }).end('x'));
    const refusal = 'N.A may have 3 connections';
    await expect(node.login('A')).rejects.toMatchObject({
      condition: 'amqp:resource-limit-exceeded',
      description: expect.stringContaining(refusal),
    });
    expect(await coreLogin(node, 'N.A')).toContain(refusal);
    expect(await post('x')).toContain(`429 ${refusal}`);
    await node.login('B');
    amqp.drop();
    core.socket.destroy();
    agent.destroy();
    await expect.poll(() => used().connections).toBe(0);
    expect(await post('x')).toMatch(/^201/);
  });

  test('links counts sessions, links and consumers over all connections', async () => {
    const { node, used } = await limited({ links: 5 });
    const amqp = await node.login('A');
    await expect(amqp.sender('N.NOBODY')).rejects.toThrow(/N.NOBODY/);
    const sender = await amqp.sender('N.B');
    const core = await RawCore.open(node.port, 'N.A');
    await core.consume('N.A');
    const refusal = 'N.A may have 5 sessions, links and consumers';
    expect(await core.ask(40, i64(1), simple('N.A'), 0, 0, 1)).toContain(refusal);
    expect(await coreLogin(node, 'N.A')).toContain(refusal);
    await close(sender);
    await expect(amqp.receiver('N.A')).rejects.toThrow(refusal);
    await expect(amqp.receiver('N.A')).rejects.toThrow(refusal);
    core.socket.destroy();
    await expect.poll(() => used().links).toBe(0);
  });

  test('size refuses in each protocol, and binds nobody else', async () => {
    const { node, post } = await limited({ messageSize: 1000 });
    const [large, refusal] = ['x'.repeat(2000), "A message's body may take 1000 bytes"];
    const amqp = await node.login('A');
    await expect(amqp.send('N.B', large)).rejects.toThrow(refusal);
    const core = await RawCore.open(node.port, 'N.A');
    expect(await core.send(head('N.B', BYTES), Buffer.from(large))).toContain(refusal);
    core.postLarge(head('N.B', BYTES), Buffer.alloc(2 * MIB));
    expect(await core.answer()).toContain(refusal);
    expect(await post(large)).toMatch(/^413 .*1000 bytes/);
    const desk = await Terminal.connect(node, DESK);
    await desk.send(APP, large);
    expect((await desk.take()).text).toContain(refusal);
    await amqp.send('N.B', 'x'.repeat(1000));
    await (await node.login('B')).send('N.B', large);
    expect(node.depth('N.B')).toBe(2);
  });

  test('transactions spoils one that outgrows it, and bounds all connections together', async () => {
    const { node, used } = await limited({ transactionSize: 4096 });
    const begin = async (bytes) => {
      const core = await RawCore.open(node.port, 'N.A', { transacted: true });
      return { core, answer: await core.send(head('N.B', BYTES), Buffer.alloc(bytes)) };
    };
    const { core, answer } = await begin(5000);
    expect(answer).toContain("A connection's open transactions may hold 4096 bytes");
    expect(await core.ask(43, i64(1))).toMatch(/^111 /);
    const open = [];
    for (const _ of range(17)) open.push(await begin(3400));
    expect(open.map((each) => each.answer.slice(0, 32))).toEqual([
      ...range(16).map(() => 'ok'),
      '210 The open transactions of all',
    ]);
    expect(await open[0].core.ask(43, i64(1))).toBe('ok');
    for (const each of open) each.core.socket.destroy();
    await expect.poll(() => used().transactionBytes).toBe(0);
    expect(node.depth('N.B')).toBe(1);
  });

  test('rate refuses those who await each answer, and stores exactly what it confirms', async () => {
    const { node, post } = await limited({ rate: 1 });
    const refusal = 'N.A may send 1 messages a second';
    const core = await RawCore.open(node.port, 'N.A');
    const overCore = [];
    for (const _ of range(5)) overCore.push(await core.send(head('N.B', BYTES), Buffer.alloc(1)));
    const overRest = await Promise.all(range(5).map(() => post('x')));
    for (const answers of [overCore, overRest]) expect(answers).toContainEqual(expect.stringContaining(refusal));
    const confirmed = [...overCore, ...overRest].filter((answer) => !answer.includes(refusal)).length;
    expect(node.depth('N.B')).toBe(confirmed);
    await expect.poll(() => post('x')).toMatch(/^201/);
  });

  test.each(['N.B', undefined])('rate keeps the order of a pipelining sender that retries, target %s', async (to) => {
    const { node } = await limited({ rate: 100 });
    const sender = await (await node.login('A')).sender(to);
    const began = performance.now();
    const send = (body) => sender.post({ to: 'N.B', body }).catch(() => send(body));
    await Promise.all(range(150).map(send));
    expect(performance.now() - began).toBeGreaterThan(450);
    expect(bodies(await (await node.login('B')).receive('N.B', 150))).toEqual(range(150));
    expect(node.broker.counters.refused).toBe(0);
  });

  test('rate slows down an AMQP sender that wants no answers, and loses or reorders nothing', async () => {
    const { node } = await limited({ rate: 100 });
    const sender = await (await node.login('A')).sender('N.B', { snd_settle_mode: 1 });
    for (const body of range(150)) sender.send({ body });
    expect(bodies(await (await node.login('B')).receive('N.B', 150))).toEqual(range(150));
  });

  test('rate slows a terminal down, and loses or reorders nothing', async () => {
    const { node } = await limited({ rate: 100 });
    const desk = await Terminal.connect(node, DESK);
    const texts = range(150).map(String);
    const began = performance.now();
    desk.write(...texts.map((text) => dataFrame(DESK, APP, text)));
    expect(bodies(await (await node.login('B')).receive('N.B', 150))).toEqual(texts);
    // A lower bound, which no load on the machine can break.
    expect(performance.now() - began).toBeGreaterThan(450);
  });
});

test('defaults change on a reload, and own limits go before them', async () => {
  const { node } = await limited({ messageSize: 5000 });
  const [a, b] = [await node.login('A'), await node.login('B')];
  await b.send('N.B', 'x'.repeat(2000));
  node.reload({ subscriberLimits: { messageSize: 1000 } });
  await expect(b.send('N.B', 'x'.repeat(2000))).rejects.toThrow('1000 bytes');
  await a.send('N.B', 'x'.repeat(2000));
});

test("a sub-subscriber shares its maker's limits, and nobody can raise its own above them", async () => {
  const { node } = await limited({ connections: 2, messageSize: 1000, rate: 1 });
  const [maker, admin] = [await apiAs(node, 'N.A'), await apiAs(node, 'admin')];
  const entry = { address: 'N.A.SUB', password: PASSWORD };
  const limits = { connections: 9, messageSize: '1MiB', rate: 1000 };
  expect(await maker.refusal('POST', '/api/subscribers', { ...entry, limits })).toContain('only an administrator');
  await maker.post('/api/subscribers', entry);
  expect(await maker.refusal('PATCH', '/api/subscribers/N.A.SUB', { limits })).toContain('only an administrator');
  expect((await admin.patch('/api/subscribers/N.A.SUB', { limits })).limits).toEqual({ ...limits, messageSize: MIB });
  const [own, sub] = [await node.login('A'), await node.login('N.A.SUB')];
  await expect(node.login('N.A.SUB')).rejects.toMatchObject({ description: expect.stringContaining('N.A may have 2') });
  await expect(sub.send('N.B', 'x'.repeat(2000))).rejects.toThrow('1000 bytes');
  const [ownSender, subSender] = [await own.sender('N.B'), await sub.sender('N.B')];
  const began = performance.now();
  await Promise.all([ownSender.post(1), subSender.post(2)]);
  expect(performance.now() - began).toBeGreaterThan(950);
});

describe('the node', () => {
  const configure = (limits) => {
    doorway.configure(limits);
    onTestFinished(() => doorway.configure({}));
  };

  test('tells each protocol that it is full, and still lets admins in', async () => {
    const { node } = await limited({});
    configure({ connectionsMax: 1 });
    const first = await node.login('B');
    const refusal = 'The node has the 1 connections that limits.connections allows';
    await expect(node.login('A')).rejects.toMatchObject({ description: refusal });
    expect(await coreLogin(node, 'N.A')).toContain(refusal);
    expect(await (await Terminal.open(node, DESK)).greet()).toBe('05');
    await (await node.login('admin')).close();
    await first.close();
    await expect.poll(() => node.login('A').then(Boolean, () => false)).toBe(true);
  });

  test('drops the longest wait for a login, so that silent sockets keep nobody out', async () => {
    const node = await TestNode.start();
    configure({ pendingLoginsMax: 3 });
    const early = await node.login('B');
    const silent = [];
    for (const _ of range(5)) silent.push(await RawPeer.connect(node.port));
    await (await node.login('A')).send('N.B', 'through');
    await Promise.all(silent.slice(0, 3).map(({ closed }) => closed));
    expect(silent.slice(3).map(({ socket }) => socket.destroyed)).toEqual([false, false]);
    expect(bodies(await early.receive('N.B'))).toEqual(['through']);
  });

  test('ends only the AMQP connection on which it meets a fault of its own', async () => {
    const node = await TestNode.start();
    const [a, b] = [await node.login('A'), await node.login('B')];
    vi.spyOn(node.broker.router, 'plan').mockImplementationOnce(() => {
      throw new TypeError('planted');
    });
    await expect(a.sender('N.B')).rejects.toMatchObject({ condition: 'amqp:internal-error' });
    await b.send('N.B', 'served');
    expect(node.depth('N.B')).toBe(1);
  });

  test('takes four large uploads at once', async () => {
    const node = await TestNode.start();
    const admin = httpAs(await node.http(), 'admin');
    const begin = () => {
      const upload = admin.open('POST', '/api/import', { 'Content-Length': 32 * MIB });
      upload.on('error', () => {}).write('address\n');
      return upload;
    };
    const uploads = range(5).map(begin);
    const [refusal] = await Promise.race(uploads.map((upload) => once(upload, 'response')));
    expect(refusal.statusCode).toBe(429);
    expect((await admin.ask('GET', '/api/status')).status).toBe(200);
    for (const upload of uploads) upload.destroy();
    const whole = () => admin.post('/api/import', '\n', { 'Transfer-Encoding': 'chunked' });
    await expect.poll(async () => (await whole()).status).toBe(202);
  });

  test('holds senders back with the reason while its disk is low, and refuses them when it is lower', async () => {
    const { node, post } = await limited({});
    const early = await node.login('A');
    await early.send('N.B', 'before');
    node.broker.capacity.seeDisk(90 * MIB, 100 * MIB);
    const peer = await RawPeer.open(node.port, 'N.A');
    const { fields } = await peer.attachSender('N.B');
    expect(fields[6]).toBe(0);
    expect(fields[10]).toEqual(['aos2:held-back', expect.stringContaining('disk is nearly full: 90 MiB are free')]);
    node.broker.capacity.seeDisk(40 * MIB, 100 * MIB);
    await expect(early.send('N.B', 'on old credit')).rejects.toThrow('disk is nearly full');
    expect(await post('x')).toMatch(/^503 .*disk is nearly full/);
    const uploaded = vi.spyOn(Upload.prototype, 'flush');
    onTestFinished(() => uploaded.mockRestore());
    await expect(early.send('N.B', 'x'.repeat(8 * MIB))).rejects.toThrow('disk is nearly full');
    expect(uploaded.mock.calls.length).toBeLessThan(2);
    expect(bodies(await (await node.login('B')).receive('N.B'))).toEqual(['before']);
    node.broker.capacity.seeDisk(900 * MIB, 100 * MIB);
    expect((await peer.next('flow')).fields[6]).toBeGreaterThan(0);
  });
});

describe("a neighbour's label", () => {
  const NOTICE = { origin: 'N.X-e', from: 'N.X', path: ['N.X'], notice: 'undeliverable', ref: 'N-e-1' };
  const withProperties = encodeMessage({ properties: new Map([['order', 'pay']]) }, { kind: 'none' });

  test('passes a state only on a plain notice from a node that is not in test', async () => {
    const node = await TestNode.start('N', {
      children: childrenNamed('N.X', 'N.T'),
      groups: [{ address: 'N.ALL', members: ['N.A'] }],
      states: [
        { address: 'N.A', state: 'suspended' },
        { address: 'N.B', state: 'test' },
        { address: 'N.T', state: 'test' },
      ],
    });
    let counter = 0;
    const reaches = async (to, fields, content = composeReply('text', undefined)) => {
      const waiting = () => node.depth('N.A') + node.depth('N.B') + node.depth('N.C');
      const [label, before] = [{ ...NOTICE, ...fields }, waiting()];
      new Relay(node.broker, label.path[0], true).accept(JSON.stringify(label), ++counter, to, content);
      await node.broker.settled();
      return waiting() > before;
    };
    for (const to of ['N.A', 'N.B']) {
      expect(await reaches(to, {})).toBe(true);
      expect(await reaches(to, { from: 'N.X.APP' })).toBe(false);
      expect(await reaches(to, {}, Draft.parse(withProperties).content)).toBe(false);
      expect(await reaches(to, {}, composeReply('x'.repeat(20_000), undefined))).toBe(false);
    }
    for (const to of ['N.A,N.B', 'N.ALL']) expect(await reaches(to, {})).toBe(false);
    const fromTest = { origin: 'N.T-e', from: 'N.T', path: ['N.T'] };
    expect(await reaches('N.C', fromTest)).toBe(false);
    expect(await reaches('N.B', fromTest)).toBe(true);
  });

  describe('from a child', () => {
    const FOREIGN = { origin: 'N.Y-e', from: 'N.Y', path: ['N.Y'] };
    async function forwarding(settings = {}) {
      const children = childrenNamed('N.X', 'N.Y');
      const node = await TestNode.start('N', {
        children,
        groups: [{ address: 'N.ALL', members: ['N.A'] }],
        ...settings,
      });
      let counter = 0;
      const forward = (to, fields, neighbour = 'N.X') => {
        const [label, content] = [JSON.stringify({ ...NOTICE, ...fields }), composeReply('text', undefined)];
        new Relay(node.broker, neighbour, neighbour === 'N.X').accept(label, ++counter, to, content);
        return node.broker.settled();
      };
      return { node, forward, next: async () => (await (await node.login('A')).receive('N.A'))[0].properties };
    }

    test('never shows a notice as from outside its branch, and always has the child in its path', async () => {
      const { forward, next } = await forwarding({ routes: [{ prefix: 'N.Y.MOVED', via: 'N.X' }] });
      for (const [to, fields] of [
        ['N.A', { ...FOREIGN, via: 'N.X' }],
        ['N.ALL', { ...FOREIGN, via: 'N.X' }],
        ['N.X.ALIAS=N.A', FOREIGN],
        ['N.A', { origin: 'N-e', from: 'N', path: ['N'], via: 'N.X' }],
        ['N.A', { origin: 'N.Y.MOVED-e', from: 'N.Y.MOVED', path: ['N.Y.MOVED'] }],
      ]) {
        await forward(to, fields);
        expect(await next()).toMatchObject({ stmq_from: 'N.X', stmq_path: `${fields.path},N.X,N` });
      }
      await forward('N.A', { origin: 'N.X.Z-e', from: 'N.X.Z', path: ['N.X.Z', 'N.X'] });
      expect(await next()).toMatchObject({ stmq_from: 'N.X.Z', stmq_path: 'N.X.Z,N.X,N' });
      await forward('N.ALL', { ...FOREIGN, from: 'N.Y.A', via: 'N.X', notice: undefined });
      expect(await next()).toMatchObject({ stmq_from: 'N.Y.A', stmq_via: 'N.ALL', stmq_path: 'N.Y,N.X,N' });
    });

    test('passes no state with a notice that it has re-addressed, here or at a later node', async () => {
      const { node, forward } = await forwarding({ states: [{ address: 'N.A', state: 'suspended' }] });
      await forward('N.A', { ...FOREIGN, via: 'N.X' });
      await forward('N.A', { origin: 'Q-e', from: 'Q', path: ['Q', 'P'], via: 'P.X' }, 'P');
      expect([node.depth('N.A'), node.depth('DLQ')]).toEqual([0, 2]);
      await forward('N.A', { origin: 'Q-e', from: 'Q', path: ['Q', 'P'] }, 'P');
      expect(node.depth('N.A')).toBe(1);
    });

    test("is not taken in this node's own name, though a route for that name leads to the child", async () => {
      const { node, forward } = await forwarding({ routes: [{ prefix: 'N', via: 'N.X' }] });
      await forward('N.A', { origin: 'N-e', from: 'N', path: ['N'] });
      await forward('N.A', { ...FOREIGN, via: 'N' });
      expect([node.depth('N.A'), node.depth('DLQ')]).toEqual([0, 2]);
    });
  });

  test.each(['type', 'reason', 'fullReason'])('has a long %s cut, as a refusal would stop the link', (name) => {
    const { json } = readLabel(JSON.stringify({ ...NOTICE, [name]: 'x'.repeat(70_000) }));
    expect(JSON.parse(json)).toEqual({ ...NOTICE, [name]: 'x'.repeat(4096) });
  });

  test('keeps a few fields of a later release, and is refused past its bounds', () => {
    const read = (fields) => readLabel(JSON.stringify({ ...NOTICE, ...fields }));
    expect(read({ later: 'x' }).fields.later).toBe('x');
    const many = Object.fromEntries(range(500).map((index) => [`f${index}`, 0]));
    const move = { id: 'a', step: 'b' };
    for (const fields of [many, { later: 'x'.repeat(2000) }, { ref: 'x'.repeat(70_000) }, { passed: 1 }]) {
      expect(() => read(fields)).toThrow(Refusal);
    }
    expect(read({ move }).fields.move).toEqual(move);
    for (const more of [many, { deliveries: 'x' }]) expect(() => read({ move: { ...move, ...more } })).toThrow(Refusal);
  });
});
