import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { firstDue } from '../node/connectors/store/rows.ts';
import { removing } from '../node/directory/index.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { force, subscriber } from './kit/directory.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { basic, httpAs, utf8 } from './rest-kit.ts';

const HOUR_MS = 3_600_000;
const subscribers = (a = {}) => [
  { address: 'N.A', password: PASSWORD, ...a },
  ...['N.B', 'N.C'].map((address) => ({ address, password: PASSWORD })),
];

async function storeOf(node, user = `${node.name}.A`) {
  const http = httpAs(await node.http(), user);
  const own = { 'AOS2-Authorization': basic(user), Authorization: 'Bearer hush-hush', sys_id: 'IS_1' };
  return {
    http,
    put: (reqid, body, headers = {}) =>
      http.post('/store/message', body, { ...own, reqid, waitbefore: Date.now() + HOUR_MS, ...headers }),
    get: (reqid, headers = {}) => http.ask('GET', `/store/message/${reqid}`, '', { ...own, ...headers }),
  };
}

async function start(settings = {}) {
  const node = await TestNode.start('N', settings);
  return { node, ...(await storeOf(node)) };
}

const emptied = (node) => expect.poll(() => node.database.count('stored_messages')).toBe(0);

describe('a stored message', () => {
  test('is fetched with its token alone, survives a crash, and goes with mode=remove', async () => {
    const { node, put, get } = await start();
    const body = randomBytes(2 ** 21);
    await put('r1', 'first');
    const forever = { 'Content-Type': 'image/png', waitbefore: '9223372036854775807' };
    expect((await put('r1', body, forever)).status).toBe(200);
    const { storedBytes } = node.status();
    expect(storedBytes).toBeGreaterThan(body.length);
    await node.crash();

    for (const other of [{ Authorization: 'Bearer hush' }, { Authorization: '' }, { sys_id: 'IS_2' }]) {
      expect((await get('r1', { ...other, mode: 'remove' })).status).toBe(404);
    }
    const fetched = await (await storeOf(node, 'N.B')).get('r1');
    expect(fetched.bytes.equals(body)).toBe(true);
    expect(fetched.headers['content-type']).toBe('image/png');
    expect(node.status().storedBytes).toBe(storedBytes);
    expect(
      JSON.stringify(await node.database.query('SELECT encode(key, $1), head FROM stored_messages', ['escape'])),
    ).not.toContain('hush');

    const racers = await Promise.all(range(5).map(() => get('r1', { mode: 'remove' })));
    expect(racers.map(({ status }) => status).sort()).toEqual([200, 404, 404, 404, 404]);
    expect(node.status().storedBytes).toBe(0);
  });

  test('without a token belongs to its subscriber, and takes parameters from the query', async () => {
    const { node, http } = await start();
    await http.post(`/store/message?sys_id=S&Reqid=a%2Fб&Waitbefore=${Date.now() + HOUR_MS}`, 'mine');
    const path = '/store/message/a%2Fб?sys_id=S';
    expect((await httpAs(await node.http(), 'N.B').ask('GET', path)).status).toBe(404);
    expect((await http.ask('GET', path)).text).toBe('mine');
  });

  test('keeps the headers that match, and never credentials', async () => {
    const { put, get } = await start();
    const given = { HBusiness: utf8('Тула'), 'X-H': 'no', Key12: 'k', Cookie: 'a=b', 'Set-Cookie': 'c=d' };
    await put('some', '', { ...given, headerPatterns: 'h.*, key\\d{1,2}' });
    const { headers } = await get('some');
    expect(headers).toMatchObject({ hbusiness: utf8('Тула'), key12: 'k' });
    expect(headers).not.toHaveProperty('x-h');
    await put('all', '', { ...given, headerPatterns: '.*' });
    const names = Object.keys((await get('all')).headers);
    expect(names).toContain('x-h');
    expect(names.filter((name) => /auth|cookie|host/.test(name))).toEqual([]);
    await put('none', '', given);
    expect((await get('none')).headers).not.toHaveProperty('hbusiness');
  });

  test('is refused past the share of its subscriber, which leaves room for others', async () => {
    const { node, put, get } = await start({ subscribers: subscribers({ queue: { bytesMax: 2000 } }) });
    const puts = await Promise.all(range(5).map((index) => put(`r${index}`, 'x'.repeat(1000))));
    expect(puts.map(({ status }) => status).sort()).toEqual([200, 200, 503, 503, 503]);
    await node.crash();
    expect(await put('more', 'x')).toMatchObject({ status: 503, text: expect.stringContaining('2000 bytes') });
    expect((await (await storeOf(node, 'N.B')).put('other', 'x')).status).toBe(200);
    await get(`r${puts.findIndex(({ status }) => status === 200)}`, { mode: 'remove' });
    expect((await put('more', 'x')).status).toBe(200);
  });

  test('is refused with the cause', async () => {
    const { node, put, http } = await start({
      subscribers: subscribers({ rights: { send: ['N.B', 'N.NOBODY'] } }),
      limits: { messageBytesMax: 4000, storageBytesMax: 3000 },
    });
    for (const [headers, status, cause] of [
      [{ sys_id: '' }, 400, 'sys_id is missing'],
      [{ waitbefore: 'tomorrow' }, 400, 'milliseconds'],
      [{ headerPatterns: '(' }, 400, 'RE2'],
      [{ headerPatterns: 'a{1000}b{1000}c{1000}' }, 400, 'too complex'],
      [{ Authorization: 'Digest x' }, 400, 'Bearer'],
      [{ queuename: 'N.C' }, 403, 'no right'],
      [{ queuename: 'N.NOBODY' }, 404, 'N.NOBODY'],
      [{ 'AOS2-Authorization': basic('admin') }, 403, 'not a subscriber'],
    ]) {
      expect(await put('r', 'x', headers)).toMatchObject({ status, text: expect.stringContaining(cause) });
    }
    expect((await http.post('/store/message', 'x', { Authorization: 'Bearer hush' })).status).toBe(401);
    expect((await put('r', 'x'.repeat(4001))).status).toBe(413);
    expect(await node.database.count('stored_messages')).toBe(0);
    await put('fills', 'x'.repeat(3000));
    expect(await put('r', 'x')).toMatchObject({ status: 503, text: expect.stringContaining('storage limit') });
  });
});

describe('at its time a stored message', () => {
  test('goes to its queue across the tree, or is only deleted', async () => {
    const [root, leaf] = await startTree(['R', 'R.L']);
    const { put, get } = await storeOf(leaf);
    const waitbefore = Date.now() + 400;
    const large = randomBytes(2 ** 21);
    const text = { 'Content-Type': 'text/plain', headerPatterns: 'H.*', HKey: '7' };
    await put('r1', 'Тула', { waitbefore, queuename: 'R.B', ...text });
    await put('r2', large, { waitbefore, queuename: 'R.B' });
    await put('cached', 'x', { waitbefore });
    const [first, second] = await (await root.login('B')).receive('R.B', 2);
    expect(Date.now()).toBeGreaterThanOrEqual(waitbefore);
    expect(first).toMatchObject({ body: 'Тула', properties: { stmq_from: 'R.L.A', HKey: '7', reqid: 'r1' } });
    expect(second.body.content.equals(large)).toBe(true);
    expect((await get('cached')).status).toBe(404);
    await emptied(leaf);
    const trace = await httpAs(await leaf.http(), 'admin').ask('GET', `/api/messages/${first.properties.stmq_id}`);
    expect(trace.text).toContain('R.B');
    expect(trace.status).toBe(200);
  });

  test('is sent once, though the node crashes between the send and the deletion', async () => {
    const { node, put } = await start();
    await node.database.query(`
      CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN WHILE EXISTS (SELECT FROM aos2.brake) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN OLD; END';
      CREATE TABLE brake AS SELECT 1 AS engaged;
      CREATE TRIGGER stall BEFORE DELETE ON stored_messages FOR EACH ROW EXECUTE FUNCTION stall()`);
    await put('r1', 'once', { waitbefore: 1, queuename: 'N.B', 'Content-Type': 'text/plain' });
    await expect.poll(() => node.depth('N.B')).toBe(1);
    await node.crash();
    expect(await node.database.count('stored_messages')).toBe(1);
    await node.database.query('DELETE FROM brake');
    await emptied(node);
    expect(node.depth('N.B')).toBe(1);
  });

  test('waits in order for a full queue, which holds up no other', async () => {
    const { node, put } = await start({ queueDefaults: { messagesMax: 2 } });
    const due = { waitbefore: 1, 'Content-Type': 'text/plain' };
    for (const index of range(4)) await put('same', `${index}`, { ...due, queuename: 'N.B' });
    await put('other', 'x', { ...due, queuename: 'N.C' });
    await expect.poll(() => node.depth('N.C')).toBe(1);
    expect(node.depth('N.B')).toBe(2);
    const b = await node.login('B');
    expect(bodies([...(await b.receive('N.B', 2)), ...(await b.receive('N.B', 2))])).toEqual(['0', '1', '2', '3']);
    await emptied(node);
  });

  test("goes with a subscriber that is deleted by force, and is not sent in the next holder's name", async () => {
    const { node } = await start({ queueDefaults: { messagesMax: 1 } });
    await node.change(subscriber('N.D'));
    const { put } = await storeOf(node, 'N.D');
    await put('kept', 'kept');
    await put('queued', 'queued', { queuename: 'N.B' });
    await put('held up', 'held up', { queuename: 'N.A' });
    await (await node.login('B')).send('N.A', 'filling');
    await (await storeOf(node, 'N.C')).put('other', 'other', { queuename: 'N.A', waitbefore: 1 });
    await expect(node.change(removing('subscribers', 'N.D'))).rejects.toThrow(/N.D has messages in the message store/);
    await force(node, removing('subscribers', 'N.D'));
    await expect.poll(() => node.database.query('SELECT owner FROM stored_messages')).toEqual([{ owner: 'N.C' }]);
    // Each has a notice, which finds no sender.
    const reasons = (await node.deadLetters(4)).map(({ properties }) => properties.stmq_reason);
    expect(reasons.filter((reason) => reason.includes('no longer a subscriber'))).toHaveLength(2);
    expect(node.depth('N.B')).toBe(0);
    await expect.poll(() => node.broker.operations.remains.has(removing('subscribers', 'N.D'))).toBe(false);
  });

  test('keeps its body if its time is changed in SQL while it is being read', async () => {
    const { node, put } = await start();
    for (const name of ['first', 'second']) await put(name, name, { queuename: 'N.B' });
    const due = await node.broker.store.blobs.channel.run(async (client) => {
      await client.query('UPDATE stored_messages SET due_ms = id');
      const query = async (...words) => {
        const result = await client.query(...words);
        await client.query('UPDATE stored_messages SET due_ms = -id');
        return result;
      };
      return firstDue(
        { query: (first, ...rest) => (typeof first === 'string' ? query(first, ...rest) : client.query(first)) },
        [],
        [],
      );
    });
    expect(due.map(({ stored }) => `${stored.head.requestId} ${stored.body}`)).toEqual([
      'first first',
      'second second',
    ]);
  });

  test('becomes a dead letter if its subscriber has lost the right', async () => {
    const { node, put } = await start();
    await put('r1', 'x', { queuename: 'N.B' });
    node.reload({ subscribers: subscribers({ rights: { send: ['N.C'] } }) });
    await node.database.query('UPDATE stored_messages SET due_ms = 1');
    await node.restart();
    expect((await node.deadLetters())[0].properties.stmq_reason).toContain('no right to send to N.B');
    expect((await (await node.login('A')).receive('N.A'))[0].properties.stmq_notice).toBe('undeliverable');
  });
});
