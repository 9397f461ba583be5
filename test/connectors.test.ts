import { pino } from 'pino';
import { describe, expect, test } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { bodies, close, PASSWORD, range } from './kit/client.ts';
import { TestPki } from './kit/pki.ts';
import { Relay } from './kit/proxy.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { QUICK } from './monitor-kit.ts';

const pki = new TestPki();
const QUICK_RETRY = { retryDelayMs: 10, retryDelayMaxMs: 50 };

/** A second node stands in for the other broker: it speaks AMQP 1.0, and trusts nothing that the connector says. */
function connectorTo(far, keys) {
  return { name: 'FAR', kind: 'amqp', urls: [far.url], user: 'F.A', password: PASSWORD, queue: QUICK_RETRY, ...keys };
}

async function pair(keys, settings = {}) {
  const far = await TestNode.start('F');
  return { far, node: await TestNode.start('N', { connectors: [connectorTo(far, keys)], ...settings }) };
}

const endOf = (node, remote) => node.status().connectors.find((end) => end.remote === remote);

describe('outward', () => {
  test('only listed targets take messages, by their exact names, and only from their senders', async () => {
    const targets = [{ name: 'F.B' }, { name: 'F.C*', senders: ['N.B'] }];
    const { far, node } = await pair({ targets });
    const [a, b] = [await node.login('A'), await node.login('B')];
    await expect(a.send('FAR:F.A', 'x')).rejects.toThrow('The connector FAR has no target F.A');
    await expect(a.send('far:F.B', 'x')).rejects.toThrow('N knows no address far:F.B');
    await expect(a.send('N.FAR', 'x')).rejects.toThrow('takes messages only for its targets');
    await expect(a.send('FAR:F.C', 'x')).rejects.toThrow('N.A is not among the senders of FAR:F.C');
    await b.send('FAR:F.B,FAR:F.C.SUB', 'both');
    expect(bodies(await (await far.login('B')).receive('F.B'))).toEqual(['both']);
    expect((await (await far.login('C')).receive('F.C'))[0].properties.stmq_to).toBe('F.C.SUB');
  });

  test("a target's address serves the whole tree, its senders hold there too, and the trace ends in a handover", async () => {
    const far = await TestNode.start('F');
    const connectors = [connectorTo(far, { targets: [{ name: 'F.B', address: 'R.OUT', senders: ['R.K.A'] }] })];
    const [root, child] = await startTree(['R', 'R.K'], (name) => (name === 'R' ? { connectors } : {}));
    await (await child.login('B')).send('R.OUT', 'barred');
    const a = await child.login('A');
    await a.send('r.out', { body: 'allowed', application_properties: { stmq_receipt: 'delivered' } });
    expect(bodies(await (await far.login('B')).receive('F.B'))).toEqual(['allowed']);
    expect((await root.deadLetters())[0].properties.stmq_reason).toBe('R.K.B is not among the senders of R.OUT');
    const [receipt] = await a.receive('R.K.A');
    const api = await apiAs(root, 'admin');
    const body = await api.get(`/api/messages/${receipt.properties.stmq_ref}`);
    expect(JSON.stringify(body)).toContain('{"kind":"handed-over","by":"FAR:F.B"}');
  });

  test('the names that a barred sender tries leave room for the senders of a pattern', async () => {
    const { far, node } = await pair({ targets: [{ name: 'F.C*', senders: ['N.B'] }] });
    const a = await node.login('A');
    for (const turn of range(10)) {
      const names = range(100, 100 * turn).map((number) => `FAR:F.C.${number}`);
      await expect(a.send(names.join(), 'x')).rejects.toThrow('not among the senders');
    }
    await (await node.login('B')).send('FAR:F.C.MINE', 'x');
    await expect.poll(() => far.depth('F.C')).toBe(1);
  });

  test("each of a group's suspended targets gets a dead letter", async () => {
    const { node } = await pair({ targets: [{ name: 'F.B' }, { name: 'F.C' }] });
    await node.change(putting('groups', { address: 'N.G', members: ['FAR:F.B', 'FAR:F.C'] }));
    await node.change(putting('states', { address: 'N.FAR', state: 'suspended' }));
    await (await node.login('A')).send('N.G', 'x');
    expect(node.depth('DLQ')).toBe(2);
  });

  test('a refused message uses up its attempts and becomes a dead letter, while the rest goes on', async () => {
    const far = await TestNode.start('F', { limits: { messageBytesMax: 1000 } });
    const connector = connectorTo(far, { targets: [{ name: 'F.B' }], queue: { ...QUICK_RETRY, attemptsMax: 3 } });
    const node = await TestNode.start('N', { connectors: [connector] });
    await (await node.login('A')).send('FAR:F.B', 'x'.repeat(5000), 'small');
    expect(bodies(await (await far.login('B')).receive('F.B'))).toEqual(['small']);
    expect((await node.deadLetters())[0].properties.stmq_reason).toMatch(
      /^3 attempts .* FAR:F.B refused it: .* 1000 bytes/,
    );
    expect(endOf(node, 'F.B')).toMatchObject({ state: 'up', sent: 1, refused: 3, waiting: 0 });
  });

  test('while the other side is down messages wait, and status, trace, metrics and an alert say why', async () => {
    const monitoring = { ...QUICK, stuckLinkMs: 1 };
    const keys = { targets: [{ name: 'F.B' }], owner: 'Wagons', queue: { ...QUICK_RETRY, attemptsMax: 1 } };
    const { far, node } = await pair(keys, { monitoring });
    await far.stop();
    await (await node.login('A')).send('FAR:F.B', ...range(3));
    await expect
      .poll(() => node.status().alerts)
      .toMatchObject([{ kind: 'stuck-connector', severity: 'critical', owner: 'Wagons' }]);
    const api = await apiAs(node, 'admin');
    const status = { state: 'down', waiting: 3, cause: expect.stringContaining('ECONNREFUSED') };
    await expect.poll(async () => (await api.get('/api/connectors')).items).toMatchObject([{ status }]);
    expect(String((await api.ask('GET', '/metrics')).bytes)).toMatch(/^aos2_connector_down\{.*remote="F.B".*\} 1$/m);
    expect(JSON.stringify(await api.get(`/api/messages/${node.broker.origin}-1`))).toContain('ECONNREFUSED');
    await far.start();
    expect(bodies(await (await far.login('B')).receive('F.B', 3))).toEqual(range(3));
    expect(node.depth('DLQ')).toBe(0);
  });

  test('a server that goes silent is given up, and what it may have got is marked', async () => {
    const far = await TestNode.start('F');
    const relay = await Relay.to(far.port);
    const connector = connectorTo(relay, { timeout: '500ms', targets: [{ name: 'F.B' }] });
    const node = await TestNode.start('N', { connectors: [connector] });
    const a = await node.login('A');
    await expect.poll(() => endOf(node, 'F.B').state).toBe('up');
    relay.silence({ down: 0 });
    await a.send('FAR:F.B', 'twice');
    const [first, second] = await (await far.login('B')).receive('F.B', 2);
    expect([first.properties.stmq_repeat, second.properties.stmq_repeat]).toEqual([undefined, true]);
  });

  test('changes and a clean stop in mid-stream repeat nothing, a hold keeps messages, and a deletion must be forced', async () => {
    const far = await TestNode.start('F');
    const node = await TestNode.start('N');
    const connector = connectorTo(far, { targets: [{ name: 'F.B' }] });
    await node.change(putting('connectors', connector));
    const a = await node.login('A');
    for (const turn of range(3)) {
      await a.send('FAR:F.B', ...range(500, 500 * turn));
      await (turn < 2
        ? node.change(putting('connectors', { ...connector, timeout: `${20 + turn}s` }))
        : node.restart());
    }
    await expect.poll(() => node.depth('FAR:F.B')).toBe(0);
    expect(far.depth('F.B')).toBe(1500);
    expect(bodies(await (await far.login('B')).receive('F.B', 1500))).toEqual(range(1500));

    await node.change(putting('states', { address: 'N.FAR', state: 'held' }));
    await (await node.login('A')).send('FAR:F.B', 'kept');
    expect(endOf(node, 'F.B')).toMatchObject({ state: 'held', waiting: 1 });
    await expect(node.change(removing('connectors', 'FAR'))).rejects.toThrow('FAR holds 1 message');
    await node.broker.registry.change([removing('connectors', 'FAR')], { actor: 'a test', force: true });
    expect(bodies(await node.deadLetters())).toEqual(['kept']);
    expect([node.status().connectors, node.broker.directory.entries.states.size]).toEqual([[], 0]);
  });

  test('a client certificate logs in over TLS', async () => {
    const subscribers = [{ address: 'F.A', certificate: true }];
    const far = await TestNode.start('F', { tls: pki.node('F'), subscribers });
    const [ca, cert, tlsKey] = ['ca', 'cert', 'key'].map((name) => String(pki.pem('F.A')[name]));
    const keys = { user: undefined, password: undefined, tls: { ca, cert }, tlsKey, targets: [{ name: 'F.A' }] };
    const node = await TestNode.start('N', { connectors: [connectorTo(far, keys)] });
    await (await node.login('A')).send('FAR:F.A', 'x');
    await expect.poll(() => far.depth('F.A')).toBe(1);
  });
});

describe('inward', () => {
  test('a message is from the connector whatever it claims, and its reply-to leads back', async () => {
    const { far, node } = await pair({
      sources: [{ name: 'F.A', to: 'N.B' }],
      targets: [{ name: 'F.C', address: 'N.BACK' }],
    });
    await (await far.login('C')).send('F.A,F.B', { body: 'ask', reply_to: 'F.C', subject: 'order' });
    const [{ message, properties }] = await (await node.login('B')).receive('N.B');
    expect(properties).toEqual({
      stmq_from: 'N.FAR',
      stmq_to: 'N.B',
      stmq_path: 'N',
      stmq_type: 'order',
      stmq_id: `${node.broker.origin}-1`,
    });
    expect(message.reply_to).toBe('N.BACK');
    await expect.poll(() => far.depth('F.A')).toBe(0);
  });

  test('after lost acknowledgements a message with an id enters once, and one without is marked', async () => {
    const far = await TestNode.start('F');
    const relay = await Relay.to(far.port);
    const node = await TestNode.start('N', {
      connectors: [connectorTo(relay, { sources: [{ name: 'F.A', to: 'N.B' }] })],
    });
    const b = await far.login('B');
    await b.send('F.A', 'first');
    await expect.poll(() => far.depth('F.A')).toBe(0);
    relay.silence({ up: 0 });
    await b.send('F.A', { body: 'named', message_id: 'm' }, { body: 'same id', message_id: 'm' }, 'nameless');
    await expect.poll(() => node.status().counters.accepted).toBe(4);
    await node.broker.settled();
    relay.cut();
    await node.crash();
    await expect.poll(() => far.depth('F.A')).toBe(0);
    const received = await (await node.login('B')).receive('N.B', node.depth('N.B'));
    expect(bodies(received)).toEqual(['first', 'named', 'same id', 'nameless', 'nameless']);
    expect(received[4].properties.stmq_repeat).toBe(true);
  });

  test('messages stay at the source while the recipient is unknown or full, and one too large is a dead letter', async () => {
    const { far, node } = await pair(
      { sources: [{ name: 'F.A', to: 'N.LATE' }], timeout: '10m' },
      { limits: { messageBytesMax: 1000 } },
    );
    await (await far.login('B')).send('F.A', 'x'.repeat(5000), ...range(10));
    await expect.poll(() => endOf(node, 'F.A')).toMatchObject({ state: 'down', cause: 'N knows no address N.LATE' });
    await node.change(putting('subscribers', { address: 'N.LATE', password: PASSWORD, queue: { messagesMax: 4 } }));
    await expect.poll(() => endOf(node, 'F.A')).toMatchObject({ cause: 'there is no room for N.LATE', refused: 1 });
    expect(far.depth('F.A')).toBeGreaterThan(0);
    const receiver = await (await node.login('N.LATE')).receiver('N.LATE', { autoaccept: true });
    expect(bodies(await receiver.take(10))).toEqual(range(10));
    await close(receiver);
    expect((await node.deadLetters())[0].properties.stmq_reason).toMatch(/^a message from FAR:F.A cannot be taken/);
  });

  test('what was pushed is never handed back while the recipient stays full', async () => {
    const { far, node } = await pair({ sources: [{ name: 'F.A', to: 'N.SMALL' }], timeout: '3s' });
    const b = await far.login('B');
    await b.send('F.A', ...range(10));
    await node.change(putting('subscribers', { address: 'N.SMALL', password: PASSWORD, queue: { messagesMax: 4 } }));
    await expect.poll(() => [far.depth('F.A'), far.broker.queue('subscriber', 'F.A').consumers.length]).toEqual([0, 0]);
    await b.send('F.A', 10);
    expect([node.depth('N.SMALL'), far.depth('F.A')]).toEqual([10, 1]);
    const receiver = await (await node.login('N.SMALL')).receiver('N.SMALL', { autoaccept: true });
    expect(bodies(await receiver.take(11))).toEqual(range(11));
    expect(far.broker.counters.redelivered).toBe(0);
  });
});

describe('entries', () => {
  const idle = { name: 'FAR', kind: 'amqp', urls: ['amqps://broker.invalid'], targets: [{ name: '*', senders: [] }] };

  test('each fault names its key and a remedy', async () => {
    const api = await apiAs(await TestNode.start('N'), 'admin');
    for (const [keys, fault] of [
      [{ urls: ['amqp://broker.invalid'] }, /urls\[0\].* in the clear; use amqps:\/\/, or set allowPlaintext/],
      [{ urls: ['amqps://me:word@broker.invalid'] }, /put the login into "user" and "password"/],
      [{ urls: ['https://broker.invalid'] }, /write amqps:\/\/host:port/],
      [{ targets: [{ name: 'a.*' }] }, /senders: it is missing/],
      [{ targets: [{ name: 'a,b' }] }, /no space, comma/],
      [{ targets: [{ name: 'a', exchange: 'e' }] }, /of the kind amqp does not take it/],
      [{ targets: [{ name: 'a', address: 'N.A' }] }, /taken by the subscriber N.A/],
      [{ targets: [{ name: 'a', address: 'ELSE.WHERE' }] }, /does not lie below N/],
      [{ targets: [] }, /list the queues that messages may go to/],
      [{ name: 'n' }, /is a spelling of addresses in this tree/],
      [{ name: 'a' }, /taken by the subscriber N.A/],
      [{ tls: { ca: '/etc/ca.pem' } }, /give the certificates themselves/],
    ]) {
      expect(await api.refusal('POST', '/api/connectors', { ...idle, ...keys })).toMatch(fault);
    }
  });

  test('a password does not follow a change to a login that shows it to the server', async () => {
    const api = await apiAs(await TestNode.start('N'), 'admin');
    const kafka = { kind: 'kafka', urls: ['kafkas://broker.invalid'], user: 'me', password: 'hush-hush' };
    await api.post('/api/connectors', { ...idle, ...kafka });
    expect(await api.refusal('PATCH', '/api/connectors/FAR', { sasl: 'plain' })).toContain('"sasl" has changed');
  });

  test('a password is never shown, survives a restart and an apply, and does not follow a new URL', async () => {
    const far = await TestNode.start('F', { subscribers: [{ address: 'F.A', password: 'hush-hush' }] });
    const lines = [];
    const node = await TestNode.start('N', { log: pino({ level: 'trace' }, { write: (line) => lines.push(line) }) });
    const api = await apiAs(node, 'admin');
    const keys = { password: 'hush-hush', queue: { maxAttempts: 'unlimited' }, targets: [{ name: 'F.A' }] };
    const created = await api.post('/api/connectors', connectorTo(far, keys));
    const exported = await api.get('/api/export');
    await api.put('/api/connectors/FAR', { ...created, owner: 'Wagons' });
    const moved = await api.refusal('PATCH', '/api/connectors/FAR', { urls: [far.url.replace('amqp:', 'amqps:')] });
    expect(moved).toMatch(/^400 .*"urls" has changed, so give it again/);
    const job = await api.post('/api/apply', exported);
    await expect.poll(async () => (await api.get('/api/connectors/FAR')).owner).toBeUndefined();

    await node.restart();
    await (await node.login('A')).send('FAR:F.A', 'x');
    await expect.poll(() => far.depth('F.A')).toBe(1);
    const audit = await api.get('/api/audit');
    expect(JSON.stringify(audit)).toContain('connectors.create');
    expect(JSON.stringify([created, exported, job, audit, lines])).not.toContain('hush-hush');
    expect((await api.get('/api/connectors?search=hush')).items).toEqual([]);
  });
});
