import { once } from 'node:events';
import { createServer } from 'node:net';
import pg from 'pg';
import rhea from 'rhea';
import { describe, expect, it, onTestFinished } from 'vitest';
import { renderMetrics } from '../node/admin/metrics.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { dataFrame, ebcdic, frame, NODE_ID, stdpServer, Terminal } from './kit/stdp-terminal.ts';
import { startTree, TestNode } from './kit/tree.ts';

const [DESK, APP, OTHER, HOST] = ['(11 8004 7)15', '(11 9000 1)00', '(11 9000 2)00', '(17 1000 0)00'];
const TELEGRAM = '(:0497 BЦ ABCD 5123001 14 03 06 31 002:\r\nЮ1 0001 09 002 000 5100+041+5230:)';
const LOCAL = { id: DESK, from: ['127.0.0.1'] };

/** The terminal `N.DESK`, and the AMQP subscribers `N.A`, which has the id `APP`, and `N.B`, which has none. */
const settingsOf = ({ desk = LOCAL, deskQueue, appQueue, more = [], stdp, ...rest } = {}, name = 'N') => ({
  stdpListener: { host: '127.0.0.1', port: 0 },
  stdp: { id: NODE_ID, ids: [{ id: APP, address: `${name}.A` }], ...stdp },
  subscribers: [
    { address: `${name}.DESK`, stdp: desk, queue: deskQueue },
    { address: `${name}.A`, password: PASSWORD, queue: appQueue },
    { address: `${name}.B`, password: PASSWORD },
    ...more,
  ],
  ...rest,
});

const start = (options) => TestNode.start('N', settingsOf(options));

async function connected(options) {
  const node = await start(options);
  return { node, desk: await Terminal.connect(node, DESK), app: await node.login('A') };
}

const data = (bytes) => ({ body: rhea.message.data_section(bytes) });
const statusOf = (node) => node.status().terminals[0];
const texts = (messages) => messages.map(({ text }) => text);
const reasons = async (node, count) => (await node.deadLetters(count)).map(({ properties }) => properties.stmq_reason);

describe('connecting to a node', () => {
  it('is answered with 00, and tests are answered', async () => {
    const node = await start();
    const desk = await Terminal.open(node, DESK);
    desk.write('STDP0480000000003(11 8004 7)15(11 8000 5)0010000');
    expect(await desk.next('04')).toEqual({ type: '04', fields: `${NODE_ID}${DESK}1000000`, body: '' });
    expect((await desk.probe()).fields).toBe(`${NODE_ID}${DESK}0000`);
    expect(statusOf(node)).toMatchObject({ address: 'N.DESK', id: DESK, role: 'client', state: 'up' });
    expect((await renderMetrics(node.service)).text).toMatch(/aos2_stdp_terminal_up{terminal="N.DESK".*} 1/);
  });

  it('is refused with the result that names the fault', async () => {
    const more = [
      { address: 'N.SHUT', stdp: { id: OTHER, from: ['127.0.0.0/8'], closed: true } },
      { address: 'N.FAR', stdp: { id: HOST, from: ['192.0.2.0/24', '::1'] } },
    ];
    const node = await start({ more });
    const request = (client, server = NODE_ID) => ebcdic(frame('03', `${client}${server}00180`));
    for (const [bytes, result] of [
      [ebcdic(frame('03', `${DESK}${NODE_ID}`)), '01'],
      [Buffer.from(frame('03', `${DESK}${NODE_ID}00180`)), '01'],
      [ebcdic(frame('08', `${DESK}${NODE_ID}00`)), '01'],
      [ebcdic(dataFrame(DESK, APP, 'too early')), '01'],
      [ebcdic('STDP0480000100003'), '01'],
      [request('(00 0000 0)00'), '02'],
      [request(APP), '02'],
      [request(DESK, OTHER), '03'],
      [request(OTHER), '05'],
      [request(HOST), '06'],
    ]) {
      const peer = await Terminal.open(node, DESK);
      peer.socket.write(Buffer.concat([bytes, ebcdic(dataFrame(DESK, APP, 'unwanted'))]));
      await peer.closed;
      expect(peer.frames.map(({ type, fields }) => [type, fields.slice(31)])).toEqual([['04', result]]);
    }
    expect(node.status().counters).toMatchObject({ accepted: 0, deadLettered: 0 });
    expect(node.status().terminals[2].cause).toContain('06 (unauthorised): 127.0.0.1 is not in stdp.from of N.FAR');
    await expect(node.login('N.DESK')).rejects.toThrow();
  });

  it('twice gets 04, and the first connection is tested and carries on', async () => {
    const { node, desk } = await connected();
    const second = await Terminal.open(node, DESK);
    expect(await second.greet()).toBe('04');
    await second.closed;
    await desk.next('08');
    expect(await desk.greet()).toBe('04');
    await desk.send(APP, 'still here');
    await desk.close();
    await Terminal.connect(node, DESK);
  });

  it('is reported if the port is taken', async () => {
    const squatter = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void squatter.close());
    await once(squatter, 'listening');
    const stdpListener = { host: '127.0.0.1', port: squatter.address().port };
    await expect((await TestNode.create('N', settingsOf({ stdpListener }))).run()).rejects.toThrow('listen.stdp');
  });
});

describe('a message from a terminal', () => {
  it('is acknowledged, and arrives as Unicode text with the telegram code as its type', async () => {
    const { desk, app } = await connected();
    desk.write(frame('05', `1234${DESK}${APP}${String(TELEGRAM.length).padStart(8, '0')}022816474307`, TELEGRAM));
    const { fields } = await desk.next('06');
    expect(fields.slice(0, 52)).toBe(`1234${APP}${DESK}000000${TELEGRAM.length}02281647430700`);
    expect(fields.slice(52)).toMatch(/^\d{12}$/);
    await desk.send(APP, '(:497 1:\x852:)');
    await desk.send(APP, '');
    const received = await app.receive('N.A', 3);
    expect(bodies(received)).toEqual([TELEGRAM, '(:497 1:\n2:)', '']);
    expect(received.map(({ properties }) => properties.stmq_type)).toEqual(['497', '497', undefined]);
    expect(received[0].properties).toMatchObject({ stmq_from: 'N.DESK', stmq_to: 'N.A' });
  });

  it('is kept although its id, and even its text, repeats', async () => {
    const { node, desk, app } = await connected();
    for (const text of ['one', 'two', 'two']) await desk.send(APP, text, '022816474300');
    await desk.close();
    await (await Terminal.connect(node, DESK)).send(APP, 'two', '022816474300');
    const received = await app.receive('N.A', 4);
    expect(bodies(received)).toEqual(['one', 'two', 'two', 'two']);
    expect(new Set(received.map(({ message }) => message.message_id)).size).toBe(4);
  });

  it('that is sent again is acknowledged and dropped, even after a crash, if its ids are unique', async () => {
    const { node, desk } = await connected({ desk: { ...LOCAL, uniqueIds: true } });
    for (const _ of range(2)) await desk.send(APP, 'one', '022816474301');
    await node.crash();
    const again = await Terminal.connect(node, DESK);
    await again.send(APP, 'one', '022816474301');
    await again.send(APP, 'one', '022816474302');
    await again.send(APP, 'an hour later, as the clock was set back', '022816474301');
    await again.send(DESK, 'one', '022816474301');
    expect([node.depth('N.A'), node.depth('N.DESK'), node.status().counters.duplicates]).toEqual([3, 1, 2]);
  });

  it('is acknowledged only after its commit, and survives a crash', async () => {
    const { node, desk } = await connected();
    const blocker = new pg.Client(node.database.config).on('error', () => {});
    await blocker.connect();
    await blocker.query('BEGIN; LOCK TABLE aos2.log_1');
    desk.write(dataFrame(DESK, APP, 'kept'));
    await expect.poll(() => node.database.count("pg_locks WHERE relation = 'log_1'::regclass AND NOT granted")).toBe(1);
    await desk.probe();
    expect(desk.frames).toEqual([]);
    await blocker.end();
    await desk.next('06');
    await node.crash();
    await desk.closed;
    await (await Terminal.connect(node, DESK)).send(APP, 'after');
    expect(bodies(await (await node.login('A')).receive('N.A', 2))).toEqual(['kept', 'after']);
  });

  it('may come a byte at a time, or joined with others and followed by the end of the stream', async () => {
    const node = await start();
    const desk = await Terminal.open(node, DESK, { allowHalfOpen: true });
    for (const byte of ebcdic(frame('03', `${DESK}${NODE_ID}00180`) + dataFrame(DESK, APP, 'STDP in a body'))) {
      desk.socket.write(Buffer.of(byte));
      await new Promise(setImmediate);
    }
    const many = range(3000).map(String);
    desk.write(
      frame('10', 'unknown', 'body'),
      ...many.map((text) => dataFrame(DESK, APP, text, text.padStart(12, '0'))),
    );
    await desk.close();
    const acknowledged = desk.frames.filter(({ type }) => type === '06').map(({ fields }) => fields.slice(38, 50));
    expect(acknowledged.slice(1).map(Number)).toEqual(range(3000));
    expect(bodies(await (await node.login('A')).receive('N.A', 3001))).toEqual(['STDP in a body', ...many]);
  });

  it.each([
    ['XTDP0670000000005', 'must start with "STDP"'],
    ['STDP0160000000005', 'header length is 16'],
    ['STDP06Z0000000005', 'header length is "06Z"'],
    ['STDP067-000000105', 'body length is "-0000001"'],
    ['STDP0679999999905', 'body of 99999999 bytes exceeds the limit of 4194304'],
    [frame('05', `8000${DESK}`), 'type 05 takes 67 bytes, and not 34'],
    [frame('05', `8000${DESK}${APP}00000009022816474300`, 'part'), `"00000009" differs from its body's 4 bytes`],
    [frame('03', `${OTHER}${NODE_ID}00180`), `connect again, as ${OTHER}`],
  ])('before the bad frame %s is acknowledged, and then the connection ends', async (bad, cause) => {
    const { node, desk } = await connected();
    desk.write(dataFrame(DESK, APP, 'before'), bad, dataFrame(DESK, APP, 'after'));
    await desk.closed;
    expect(desk.frames.map(({ type }) => type)).toEqual(['06', '07']);
    expect(statusOf(node)).toMatchObject({ state: 'down', cause: expect.stringContaining(cause) });
    expect(node.depth('N.A')).toBe(1);
  });

  it('is not acknowledged if it outgrows the limit of the node as UTF-8', async () => {
    const { node, desk } = await connected({ limits: { messageBytesMax: 1000 } });
    await expect(desk.send(APP, 'Ж'.repeat(900))).rejects.toThrow('ended');
    expect(statusOf(node).cause).toContain('may take 1000 bytes');
  });

  it('that cannot be routed becomes a dead letter, and the terminal is told', async () => {
    const ids = [
      { id: APP, address: 'N.A' },
      { id: OTHER, address: 'N.GONE' },
    ];
    const { node, desk } = await connected({ stdp: { ids } });
    for (const [from, to, reason] of [
      [DESK, HOST, `no address for the recipient's STDP id "${HOST}"`],
      [DESK, OTHER, 'N knows no address N.GONE'],
      [HOST, APP, `no address for the sender's STDP id "${HOST}"`],
      [APP, DESK, 'N.DESK may not send as N.A'],
      [DESK, '\0'.repeat(13), "no address for the recipient's STDP id"],
    ]) {
      desk.write(dataFrame(from, to, TELEGRAM, '010203040506'));
      await desk.next('06');
      const [notice] = await desk.receive();
      expect(notice).toMatchObject({ from: NODE_ID, to: DESK, text: expect.stringMatching(/^STDP 010203040506: /) });
      expect(notice.text).toContain(reason);
      const [{ body, properties }] = await node.deadLetters();
      expect([body, properties.stmq_from, properties.stmq_type]).toEqual([TELEGRAM, 'N.DESK', '497']);
      expect(properties.stmq_reason).toContain(reason);
    }
  });

  it('that answers a notice does not keep notices going for ever', async () => {
    const { node, desk } = await connected();
    for (const _ of range(12)) await desk.send(NODE_ID, 'what?');
    expect([node.depth('DLQ'), node.depth('N.DESK')]).toEqual([12, 10]);
  });

  it('waits while its queue is full, and the terminal still receives', async () => {
    const { node, desk, app } = await connected({ appQueue: { messagesMax: 5 } });
    const sent = range(20).map(String);
    desk.write(...sent.map((text) => dataFrame(DESK, APP, text)));
    await app.send('N.DESK', 'a', 'b');
    expect(texts(await desk.receive(2))).toEqual(['a', 'b']);
    expect([node.depth('N.A'), desk.frames.length, statusOf(node).heldBack]).toEqual([5, 5, true]);
    const receiver = await app.receiver('N.A', { autoaccept: true });
    expect(bodies(await receiver.take(20))).toEqual(sent);
  });

  it('that is held back costs no attempt when the terminal gives up', async () => {
    const { node, desk, app } = await connected({ appQueue: { messagesMax: 1 }, deskQueue: { attemptsMax: 1 } });
    await desk.send(APP, 'fits');
    await app.send('N.DESK', 'a');
    await desk.take();
    desk.write(dataFrame(DESK, APP, 'waits'));
    await desk.close();
    expect([desk.frames, node.depth('N.A')]).toEqual([[], 1]);
    expect(texts(await (await Terminal.connect(node, DESK)).receive())).toEqual(['a']);
  });

  it('stays in the socket when many wait, and the terminal is not blamed for that silence', async () => {
    const stdp = { testIntervalMs: 50, answerTimeoutMs: 200 };
    const { node, desk, app } = await connected({ appQueue: { messagesMax: 1 }, stdp });
    const sent = range(100).map((index) => `${index}`.padEnd(10_000));
    desk.write(...sent.map((text) => dataFrame(DESK, APP, text)));
    for (const _ of range(8)) await desk.next('08');
    expect([statusOf(node).state, node.depth('N.A')]).toEqual(['up', 1]);
    node.reload(settingsOf({ stdp }));
    expect(bodies(await app.receive('N.A', 100))).toEqual(sent);
  });
});

describe('a message to a terminal', () => {
  it('waits for it, goes one at a time, and is removed by the acknowledgement', async () => {
    const node = await start();
    const app = await node.login('A');
    const cp866 = { ...data(Buffer.of(0x9e)), content_type: 'text/plain;charset=cp866' };
    await app.send('N.DESK', TELEGRAM, data(Buffer.from('\ufeffПоезд\r\n')), cp866);
    const desk = await Terminal.connect(node, DESK);
    await expect.poll(() => desk.frames).toHaveLength(1);
    await desk.probe();
    expect(desk.frames[0].fields.slice(0, 38)).toBe(`8000${APP}${DESK}000000${TELEGRAM.length}`);
    expect(statusOf(node)).toMatchObject({ waiting: 3, unacknowledged: 1 });
    expect(texts(await desk.receive(3))).toEqual([TELEGRAM, 'Поезд\r\n', 'Ю']);
    await expect.poll(() => node.depth('N.DESK')).toBe(0);
  });

  it('is sent again in order, under the same id, until it is acknowledged', async () => {
    const { node, desk, app } = await connected({ desk: { ...LOCAL, window: 3 } });
    await app.send('N.DESK', 'a', 'b', 'c', 'd');
    const [a, b, c] = [await desk.take(), await desk.take(), await desk.take()];
    b.acknowledge();
    b.acknowledge();
    const d = await desk.take();
    desk.write(frame('07'));
    await desk.closed;
    expect(new Set([a, b, c, d].map(({ id }) => id)).size).toBe(4);
    const again = await Terminal.connect(node, DESK);
    const repeats = [await again.take(), await again.take(), await again.take()];
    expect(repeats.map(({ id, text }) => [id, text])).toEqual([a, c, d].map(({ id, text }) => [id, text]));
    await node.crash();
    expect(texts(await (await Terminal.connect(node, DESK)).receive(3))).toEqual(['a', 'c', 'd']);
  });

  it('that is never acknowledged ends the connection, and at last becomes a dead letter', async () => {
    const node = await start({ stdp: { answerTimeoutMs: 100 }, deskQueue: { attemptsMax: 2 } });
    await (await node.login('A')).send('N.DESK', 'poison');
    for (const _ of range(2)) {
      const desk = await Terminal.connect(node, DESK);
      const { id } = await desk.take();
      await desk.next('07');
      expect(statusOf(node).cause).toBe(`no acknowledgement of message ${id} within 100 ms`);
    }
    expect(await reasons(node)).toEqual([expect.stringContaining('2 attempts')]);
  });

  it('that gets a result other than 00 has not been delivered', async () => {
    const { node, desk, app } = await connected({ deskQueue: { attemptsMax: 2 } });
    await app.send('N.DESK', 'a');
    for (const _ of range(2)) (await desk.take()).acknowledge('13');
    expect(await reasons(node)).toEqual([expect.stringContaining('the result "13"')]);
  });

  it('that STDP cannot carry becomes a dead letter, its sender is told, and the next goes on', async () => {
    const { node, desk, app } = await connected({ stdp: { messageBytesMax: 100 } });
    const binaries = [data(Buffer.of(1)), data(ebcdic(TELEGRAM))];
    await app.send('N.DESK', 'Цена 5 €', ...binaries, 'x'.repeat(101), 'x'.repeat(2 ** 21), 'Ж'.repeat(100));
    expect(texts(await desk.receive())).toEqual(['Ж'.repeat(100)]);
    const causes = ['"€" (U+20AC) at position 8', '"bytes"', '"bytes"', '100 bytes', '100 bytes'];
    expect(await reasons(node, 5)).toEqual(causes.map((cause) => expect.stringContaining(cause)));
    const notices = await app.receive('N.A', 5);
    expect(notices.map(({ properties }) => properties.stmq_notice)).toEqual(Array(5).fill('undeliverable'));
  });

  it.each([
    [{}, NODE_ID],
    [{ defaultSender: '(11 8000 5)99' }, '(11 8000 5)99'],
  ])('comes from the default sender if its own has no id', async (stdp, from) => {
    const { node, desk } = await connected({ stdp });
    await (await node.login('B')).send('N.DESK', 'hello');
    expect(await desk.take()).toMatchObject({ from, text: 'hello' });
  });

  it("never passes for the subscriber that has the node's id", async () => {
    const { node } = await connected({ stdp: { ids: [{ id: NODE_ID, address: 'N.A' }] } });
    await (await node.login('B')).send('N.DESK', 'from a stranger');
    expect(await reasons(node, 1)).toEqual([expect.stringContaining('N.B has no STDP id')]);
  });

  it('goes by the id of the address above a sub-address, but not above another subscriber', async () => {
    const { node, desk, app } = await connected({ more: [{ address: 'N.A.OWN', password: PASSWORD }] });
    await (await node.login('N.A.OWN')).send('N.DESK', 'not from A');
    expect(await desk.receive()).toMatchObject([{ from: NODE_ID, text: 'not from A' }]);
    await app.send('n.desk.printer', { body: 'from A', application_properties: { stmq_from: 'N.A.PART' } });
    expect(await desk.take()).toMatchObject({ from: APP, to: DESK, text: 'from A' });
  });

  it('is a notice even if its reason has characters that the code page lacks', async () => {
    const { desk, app } = await connected();
    await desk.send(APP, 'hello');
    (await (await app.receiver('N.A')).next()).delivery.reject({ condition: 'app:bad', description: 'нет € 🚆' });
    expect((await desk.take()).text).toContain('нет <U+20AC> <U+1F686>');
  });

  it('may be large, and keeps its place', async () => {
    const { desk } = await connected({ desk: { ...LOCAL, window: 10 } });
    const sent = ['before', 'Вагон № 1\n'.repeat(400_000), 'after'];
    desk.write(...sent.map((text) => dataFrame(DESK, DESK, text)));
    const received = texts(await desk.receive(3));
    expect(received.map((text, index) => text === sent[index])).toEqual([true, true, true]);
  });
});

describe('a connection', () => {
  it('is tested when silent, and ended when a test gets no answer', async () => {
    const { node, desk } = await connected({ stdp: { testIntervalMs: 50, answerTimeoutMs: 500 } });
    for (const ids of [NODE_ID + DESK, DESK + NODE_ID]) {
      expect((await desk.next('08')).fields).toBe(`${NODE_ID}${DESK}00`);
      desk.write(frame('09', `${ids}0000`));
    }
    await desk.probe();
    await desk.next('07');
    expect(statusOf(node).cause).toBe('no answer to a test within 500 ms');
  });

  it('outlives a reload unless its own settings change', async () => {
    const { node, desk } = await connected();
    const stdp = { ids: [{ id: NODE_ID, address: 'N.B' }] };
    node.reload(settingsOf({ stdp, more: [{ address: 'N.NEW', stdp: { ...LOCAL, id: OTHER } }] }));
    await desk.send(NODE_ID, 'to the address of the node');
    await desk.send(OTHER, 'to the newcomer');
    const newcomer = await Terminal.connect(node, OTHER);
    expect([node.depth('N.B'), (await newcomer.take()).from]).toEqual([1, DESK]);
    node.reload(settingsOf({ desk: { id: DESK, from: ['192.0.2.1'] } }));
    await Promise.all([desk.next('07'), newcomer.next('07')]);
    expect(await (await Terminal.open(node, DESK)).greet()).toBe('06');
    expect([node.status().terminals.length, node.depth('N.NEW')]).toEqual([1, 1]);
  });

  it('gives its last acknowledgement to a node that is stopping, and gets a disconnect', async () => {
    const { node, desk, app } = await connected();
    await app.send('N.DESK', 'a', 'b');
    const message = await desk.take();
    const stopped = node.stop();
    await expect.poll(() => node.status().state, { interval: 5 }).toBe('stopped');
    message.acknowledge();
    await Promise.all([stopped, desk.closed]);
    expect(desk.frames).toEqual([{ type: '07', fields: '', body: '' }]);
    await node.start();
    expect(texts(await (await Terminal.connect(node, DESK)).receive())).toEqual(['b']);
  });
});

describe('a node as a client', () => {
  it('dials until it is let in, exchanges messages, and dials again after a cut', async () => {
    const server = await stdpServer(HOST);
    const node = await start({ desk: { id: HOST, connect: server.endpoint }, stdpListener: undefined });
    const app = await node.login('A');
    await app.send('N.DESK', 'query');
    const refusal = await server.accept('05');
    expect(refusal.request).toBe(`${NODE_ID}${HOST}00180`);
    await refusal.closed;
    expect(statusOf(node)).toMatchObject({ role: 'server', cause: expect.stringContaining('05 (channel closed)') });
    const first = await server.accept('00', DESK + OTHER);
    const query = await first.take();
    first.socket.destroy();
    const second = await server.accept();
    expect(await second.receive()).toMatchObject([{ from: APP, to: HOST, id: query.id, text: 'query' }]);
    await second.send(APP, 'answer');
    expect(bodies(await app.receive('N.A'))).toEqual(['answer']);
  });

  it('gives up on a server that does not answer, and stops dialling once the channel is closed', async () => {
    const server = await stdpServer(HOST);
    const desk = { id: HOST, connect: server.endpoint, nodeId: DESK };
    const node = await start({ desk, stdp: { answerTimeoutMs: 200 } });
    const silent = await server.accept(null);
    await silent.closed;
    expect([silent.request.slice(0, 13), statusOf(node).cause]).toEqual([DESK, expect.stringMatching(/no answer/)]);
    const open = await server.accept();
    await open.probe();
    node.reload(settingsOf({ desk: { ...desk, closed: true } }));
    await open.next('07');
    expect(statusOf(node).cause).toBe('its channel is closed in the config');
  });

  it('carries on after 04, and spends no attempt on a server that then hangs up', async () => {
    const server = await stdpServer(HOST);
    const node = await start({ desk: { id: HOST, connect: server.endpoint }, deskQueue: { attemptsMax: 1 } });
    await (await node.login('A')).send('N.DESK', 'a');
    const first = await server.accept('04');
    await first.take();
    await first.close();
    expect(texts(await (await server.accept('04')).receive())).toEqual(['a']);
  });

  it('and a node as its server carry the ids that lie behind each', async () => {
    const behind = (id, address) => ({ id, address });
    const server = await start({ stdp: { ids: [behind(APP, 'N.A'), behind(OTHER, 'N.DESK.FAR')] } });
    const connect = { host: '127.0.0.1', port: Number(server.status().stdp.split(':')[1]) };
    const stdp = { id: DESK, ids: [behind(OTHER, 'M.A'), behind(APP, 'M.DESK.APP')] };
    const client = await TestNode.start('M', settingsOf({ desk: { id: NODE_ID, connect }, stdp }, 'M'));
    const [near, far] = [await server.login('A'), await client.login('A')];
    await far.send('M.DESK.APP', TELEGRAM);
    const [{ body, properties }] = await near.receive('N.A');
    expect([body, properties.stmq_from]).toEqual([TELEGRAM, 'N.DESK.FAR']);
    await near.send(properties.stmq_from, 'reply');
    expect(await far.receive('M.A')).toMatchObject([{ body: 'reply', properties: { stmq_from: 'M.DESK.APP' } }]);
  });
});

it('reaches a terminal at another node, and hears of a failure there', async () => {
  const ids = (id, address) => [
    { id, address },
    { id: HOST, address: 'R.B.NOBODY' },
  ];
  const byNode = {
    R: { subscribers: [] },
    'R.A': settingsOf({ stdp: { ids: ids(OTHER, 'R.B.DESK') } }, 'R.A'),
    'R.B': settingsOf({ desk: { ...LOCAL, id: OTHER }, stdp: { ids: ids(DESK, 'R.A.DESK') } }, 'R.B'),
  };
  const [, a, b] = await startTree(Object.keys(byNode), (name) => byNode[name]);
  const [here, there] = [await Terminal.connect(a, DESK), await Terminal.connect(b, OTHER)];
  await here.send(OTHER, TELEGRAM);
  expect(await there.receive()).toMatchObject([{ from: DESK, to: OTHER, text: TELEGRAM }]);
  await there.send(DESK, 'принято');
  expect(await here.receive()).toMatchObject([{ from: OTHER, to: DESK, text: 'принято' }]);
  await here.send(HOST, 'lost', '010203040506');
  expect((await here.take()).text).toMatch(/^STDP 010203040506: .*R.B knows no address R.B.NOBODY$/);
});
