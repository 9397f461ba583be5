import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import pg from 'pg';
import rhea from 'rhea';
import { expect, onTestFinished, test, vi } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { codePage, Draft, encodeMessage } from '../node/message/index.ts';
import { archiveOf, DAY_MS, EVERYTHING, named, startArchive, tables } from './kit/archive.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { group, quiet, subscriber } from './kit/directory.ts';
import { startTree } from './kit/tree.ts';
import { httpAs } from './rest-kit.ts';

const { data_section: data, data_sections: sections } = rhea.message;
const daysKept = ({ acceptedAt, keptUntil }) => (Date.parse(keptUntil) - Date.parse(acceptedAt)) / DAY_MS;
const filler = (count, rest = {}) => range(count).map(() => ({ body: data(randomBytes(50_000)), ...rest }));

test('keeps what a rule selects for the longest keep, and follows changes of the rules', async () => {
  const { node, archive, sender } = await startArchive({
    archive: [
      { to: 'N.B', keep: DAY_MS },
      { from: 'n', type: 'bill', keep: 3 * DAY_MS },
      { to: 'N.B', selector: "urgent AND stmq_from = 'N.A'", keep: 9 * DAY_MS },
      { to: 'orders', keep: 2 * DAY_MS },
    ],
    queues: [{ name: 'orders.in', readers: [] }],
  });
  const urgent = { application_properties: { urgent: true }, subject: 'bill' };
  await sender.send('N.B', named('plain'), named('bill', { subject: 'bill' }), named('urgent', urgent));
  await sender.send('N.C', named('unselected'), named('other bill', urgent));
  await sender.send('orders.in', named('order'));
  const rule = await archive.post('/api/archive', { to: 'N.C', keep: '36h' });
  expect(rule).toMatchObject({ to: 'N.C', keep: '1.5d', fromConfig: false });
  await httpAs(await node.http(), 'N.A').post('/queues/N.C', 'by REST');
  await archive.remove(`/api/archive/${rule.name}`);
  await sender.send('N.C', named('too late'));
  expect((await archive.search()).map((each) => [each.messageId, daysKept(each)])).toEqual([
    ['plain', 1],
    ['bill', 3],
    ['urgent', 9],
    ['other bill', 3],
    ['order', 2],
    [expect.stringMatching(/^ID:/), 1.5],
  ]);
  expect(await archive.get('/api/archived')).toMatchObject({ messages: 6 });
  expect(await archive.refusal('POST', '/api/archive', { keep: '0s' })).toMatch(/^400 keep: use at least 1s/);
  expect(await archive.refusal('POST', '/api/archive', { keep: '1d', selector: 'a =' })).toMatch(/^400 selector: /);
});

test('has a message once at each node, with all its recipients, however often it passes', async () => {
  const rules = [...EVERYTHING, { to: 'R.N.C', keep: 5 * DAY_MS }];
  const [parent, child] = await startTree(['R', 'R.N'], () => ({ archive: rules }));
  await parent.change(group('R.ALL', 'R.A', 'R.B', 'R.N.C'));
  const [above, below, sender] = [await archiveOf(parent), await archiveOf(child), await child.login('A')];
  await sender.send('R.N.B,R.ALL', named('soon back'));
  await quiet(parent, child);
  await below.patch('/api/backlogs/link/R', { paused: true });
  await sender.send('R.N.B,R.ALL', named('back after a checkpoint'));
  await sender.send('R.N.B', named('last'));
  await below.search();
  await below.patch('/api/backlogs/link/R', { paused: false });
  await expect.poll(() => child.depth('R.N.C')).toBe(2);
  await below.post('/api/backlogs/subscriber/R.N.B/move', { to: 'R.N.A', all: true });
  await child.crash();
  expect((await below.search()).map((each) => [each.messageId, each.recipients.join(), daysKept(each)])).toEqual([
    ['soon back', 'R.N.B,R.ALL,R.N.C,R.N.A', 5],
    ['back after a checkpoint', 'R.N.B,R.ALL,R.N.C,R.N.A', 5],
    ['last', 'R.N.B,R.N.A', 1],
  ]);
  expect(await child.database.count('archive_envelopes')).toBe(3);
  expect(await above.names({ to: 'R.B' })).toEqual(['soon back', 'back after a checkpoint']);
  expect(await above.names({ to: 'R.N.B' })).toEqual([]);
});

test("has the backlog that a subscriber's move brings, once", async () => {
  const [parent, child] = await startTree(['R', 'R.N'], () => ({ archive: EVERYTHING }));
  child.reload({ parent: { ...child.settings.parent, roles: [{ role: 'administrator' }] } });
  await child.linked();
  await (await parent.login('A')).send('R.N.B', named('passed above'));
  await quiet(parent, child);
  await (await child.login('A')).send('R.N.B', named('stayed below'));
  const above = await archiveOf(parent);
  await above.post('/api/moves', { address: 'R.N.B', to: 'R' });
  await expect.poll(() => above.get('/api/moves/R.N.B')).toMatchObject({ node: 'R', state: 'settled' });
  expect(await above.names()).toEqual(['passed above', 'stayed below']);
});

test('loses no confirmed message in a crash before any checkpoint, large or consumed', async () => {
  const { node, archive, sender } = await startArchive({ tuning: { checkpointMs: 600_000 } });
  const large = randomBytes(3 * 2 ** 20 + 5);
  await sender.send('N.B', named('small', { correlation_id: 'c' }), named('large', { body: data(large) }));
  await (await node.login('B')).receive('N.B', 2);
  expect(await node.database.count('archive_runs')).toBe(0);
  await node.crash();
  await node.restart();
  const [small, found] = await archive.search();
  expect(await archive.names({ correlationId: 'c' })).toEqual(['small']);
  expect(await node.database.count('blobs')).toBe(0);
  expect((await archive.body(found.id)).equals(large)).toBe(true);
  const { headers, bytes } = await archive.ask('GET', `/api/archived/messages/${small.id}/body`);
  expect([String(bytes), headers.get('content-type'), headers.get('content-disposition')]).toEqual([
    'body of small',
    'application/octet-stream',
    'attachment',
  ]);
  expect((await archive.get(`/api/archived/messages/${small.id}`)).content.body.text).toBe('body of small');
  expect((await archive.get('/api/audit?search=archive.read')).items).toHaveLength(3);
  expect(await archive.refusal('GET', '/api/archived/messages/small')).toMatch(/^400 That is no stmq_id/);
  expect(await archive.refusal('GET', `/api/archived/messages/${small.id}00`)).toMatch(/^404/);
});

test("finds the senders' own ids of every type, as text and as JMS shows them", async () => {
  const { archive, sender } = await startArchive();
  const uuid = '0f8fad5b-d9cb-469f-a165-70867728950e';
  const ids = ['заказ 1', 7, 70_000, rhea.string_to_uuid(uuid), rhea.types.wrap_binary(Buffer.from('00ab', 'hex'))];
  await sender.send(
    'N.B',
    ...ids.map((id, place) => ({ message_id: id, correlation_id: ids.at(-1 - place), body: '' })),
  );
  const texts = ['заказ 1', '7', '70000', uuid, '00AB'];
  const jms = ['NO_PREFIX:заказ 1', 'ULONG:7', 'ULONG:70000', `UUID:${uuid.toUpperCase()}`, 'BINARY:00AB'];
  for (const [place, text] of texts.entries()) {
    expect(await archive.names({ messageId: text })).toEqual([text]);
    expect(await archive.names({ messageId: `ID:AMQP_${jms[place]}` })).toEqual([text]);
    expect(await archive.names({ correlationId: text })).toEqual([texts.at(-1 - place)]);
  }
  expect(await archive.names({ messageId: '07' })).toEqual([]);
});

test('finds text in any case and code page, across sections and the parts of a large body', async () => {
  const { archive, sender } = await startArchive();
  const text = 'Ёлка ВАГОН no.7';
  const pages = [866, 880, 1025, 1200, 1208, 1251];
  const utf8 = Buffer.from(text);
  const padded = (offset) => Buffer.concat([Buffer.alloc(2 ** 21 - offset, ' '), utf8, Buffer.alloc(9999, ' ')]);
  await sender.send(
    'N.B',
    named('string', { body: `«${text}»` }),
    named('map', { body: { cargo: text } }),
    named('split', { body: sections([utf8.subarray(0, 5), utf8.subarray(5)]) }),
    named('large', { body: data(padded(15)) }),
    named('large string', { body: String(padded(16)) }),
    named('large split', { body: sections([padded(0).subarray(0, 2 ** 21 + 3), utf8.subarray(3)]) }),
    ...pages.map((ccsid) => named(String(ccsid), { body: data(codePage(ccsid).encode(text)) })),
    named('property', { application_properties: { text } }),
    named('stated', { body: data(codePage(1251).encode('мост')), content_type: 'text/plain; charset=windows-1251' }),
    named('koi8', { body: data(Buffer.from('d0d5d4d8', 'hex')), content_type: 'text/plain; charset=KOI8-R' }),
    named('little', { body: data(Buffer.from('Путь', 'utf16le')), content_type: 'text/plain; charset=UTF-16LE' }),
    named('empty', { body: data(Buffer.alloc(0)) }),
  );
  const holders = ['string', 'map', 'split', 'large', 'large string', 'large split', ...pages.map(String)];
  expect(await archive.names({ text: 'ёЛКА вагон NO.7' })).toEqual(holders);
  expect(await archive.names({ text: 'вагон no..' })).toEqual([]);
  // In EBCDIC these digits have the bytes of "ст".
  expect(await archive.names({ text: '12' })).toEqual([]);
  expect(await archive.names({ text: 'МОСТ' })).toEqual(['stated']);
  expect(await archive.names({ text: 'ПУТЬ' })).toEqual(['koi8', 'little']);
  expect(JSON.stringify(await archive.get('/api/audit'))).not.toContain('МОСТ');
});

test('bounds the body searches, and ends one whose client goes away', async () => {
  const { node, archive, sender } = await startArchive();
  await sender.send('N.B', ...range(5).map((number) => named(`m${number}`)));
  expect(await archive.page({ text: 'BODY', limit: 2 })).toMatchObject({ progress: { examined: 5, remaining: 3 } });
  const locker = await session(node, 'BEGIN; LOCK TABLE aos2.archive_runs');
  const gone = new AbortController();
  const url = `${await node.http()}/api/archived/messages?text=x&cursor=9999999999999.0`;
  const headers = { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}` };
  const stuck = range(2).map(() => fetch(url, { headers, signal: gone.signal }).catch(() => 'aborted'));
  const { archive: inner } = node.service.active;
  await expect.poll(() => inner.readings.size).toBe(2);
  expect(await archive.refusal('GET', url.slice(url.indexOf('/api')))).toMatch(/^503 .* 2 .*body search/);
  gone.abort();
  expect(await Promise.all(stuck)).toEqual(['aborted', 'aborted']);
  await expect.poll(() => inner.readings.size).toBe(0);
  await locker.query('ROLLBACK');
  expect(await archive.names({ text: 'm3' })).toEqual(['m3']);
});

test('audits a body search that begins at a cursor', async () => {
  const { archive } = await startArchive();
  await archive.page({ text: 'secret', cursor: '9999999999999.0' });
  expect((await archive.get('/api/audit?search=archive.search')).items).toHaveLength(1);
});

test("shows a branch's admin its own messages, and no foreign recipient", async () => {
  const { node, sender } = await startArchive();
  const roles = [
    { role: 'auditor', branch: 'N.B' },
    { role: 'auditor', branch: 'N.C', readBodies: true },
  ];
  await node.change(subscriber('N.BB'), putting('admins', { name: 'olga', password: PASSWORD, roles }));
  await sender.send('N.B,N.BB', named('shared'));
  await sender.send('N.BB', named('foreign'));
  await (await node.login('C')).send('N.BB', named('sent'));
  const olga = await archiveOf(node, 'olga');
  const found = await olga.search();
  expect(found.map(({ messageId, recipients }) => [messageId, recipients])).toEqual([
    ['shared', ['N.B']],
    ['sent', ['N.BB']],
  ]);
  expect(await olga.names({ to: 'N.BB' })).toEqual(['sent']);
  expect(await olga.names({ text: 'body' })).toEqual(['sent']);
  expect(await olga.get(`/api/archived/messages/${found[0].id}`)).not.toHaveProperty('content');
});

test("audits a read in the message's branch, and a search in each branch that it covers", async () => {
  const { node, archive, sender } = await startArchive();
  const roles = ['N.B', 'N.C'].map((branch) => ({ role: 'auditor', branch, readBodies: true }));
  await node.change(putting('admins', { name: 'olga', password: PASSWORD, roles }));
  await sender.send('N.C', named('one'));
  const olga = await archiveOf(node, 'olga');
  const [{ id }] = await olga.search({ text: 'body' });
  await olga.get(`/api/archived/messages/${id}`);
  const audited = async (action) => (await archive.get(`/api/audit?search=archive.${action}`)).items;
  expect((await audited('search')).map(({ address }) => address).sort()).toEqual(['N.B', 'N.C']);
  expect(await audited('read')).toMatchObject([{ address: 'N.C', details: { selection: { branches: ['N.C'] } } }]);
});

async function session(node, statement) {
  const client = new pg.Client(node.database.config);
  await client.on('error', () => {}).connect();
  onTestFinished(() => client.end());
  await client.query(statement);
  return client;
}

/** For the node, which runs in this process. */
function letDaysPass(days) {
  const clock = vi
    .spyOn(Date, 'now')
    .mockImplementation(() => Math.round(performance.timeOrigin + performance.now()) + days * DAY_MS);
  onTestFinished(() => clock.mockRestore());
}

test('keeps dense segments, copies sparse ones out, and gives all back in the end', async () => {
  const { node, archive, sender } = await startArchive({
    archive: [
      { type: 'short', keep: DAY_MS },
      { type: 'long', keep: 3 * DAY_MS },
    ],
  });
  const receiving = (await node.login('B')).receive('N.B', 164);
  const large = { body: data(randomBytes(2 ** 21)), subject: 'short' };
  for (const subject of ['short', undefined]) {
    for (const _ of range(8)) await sender.send('N.B', ...filler(9, { subject }), named('rare', { subject: 'long' }));
  }
  await sender.send('N.B', large, ...filler(3));
  await receiving;
  const share = (where) => node.database.count(`archive_runs WHERE ${where} IS NOT NULL`);
  await expect.poll(() => share('shelf')).toBeGreaterThan(1);
  expect(await share('segment')).toBeGreaterThan(0);
  expect(await archive.search({ type: 'short' })).toHaveLength(73);
  letDaysPass(2);
  expect(await archive.search({ type: 'short' })).toEqual([]);
  await expect.poll(() => tables(node, 'log')).toBeLessThanOrEqual(2);
  expect(await archive.names({ text: 'body of rare' })).toHaveLength(16);
  letDaysPass(4);
  await expect.poll(() => tables(node, 'archive_shelf')).toBe(0);
  expect(await node.database.count('archive_runs')).toBe(0);
});

test('joins the small runs of slow traffic, in their order', async () => {
  const { node, archive, sender } = await startArchive({ tuning: { checkpointMs: 1, segmentBytes: 2 ** 26 } });
  for (const number of range(520)) {
    await sender.send('N.B', named(String(number)));
    await node.broker.store.archived();
  }
  await expect.poll(() => node.database.count('archive_runs')).toBeLessThan(20);
  expect(await archive.names({ text: 'body' })).toEqual(range(520).map(String));
});

test.each([
  ['in the log', 1000],
  ['on a shelf', 1],
])('keeps a rare type, sender or recipient in a small run %s, in its place in the order', async (home, bytes) => {
  const { node, archive } = await startArchive({ tuning: { checkpointMs: 600_000, segmentBytes: 2 ** 22 } });
  const { broker } = node;
  const { label, outlook } = broker.router.ownPassage();
  const common = label.with({ from: 'N.A', type: 'common' });
  const rare = { 100: [common.with({ type: 'rare' })], 200: [common.with({ from: 'N.C' })], 300: [common, 'N.C'] };
  for (const number of range(5000)) {
    const [own, to = 'N.B'] = rare[number] ?? [common];
    const message = encodeMessage({ messageId: String(number) }, { kind: 'bytes', bytes: Buffer.alloc(bytes) });
    broker.router.accept(own, broker.nextCounter(), to, Draft.parse(message).content, { outlook });
  }
  await broker.store.checkpoint();
  if (home === 'on a shelf') await node.restart();
  const runs = () => node.database.query('SELECT messages, shelf IS NULL AS logged FROM archive_runs ORDER BY 1');
  await expect.poll(runs).toEqual([3, 4997].map((messages) => ({ messages, logged: home === 'in the log' })));
  const found = [{ type: 'rare' }, { from: 'N.C' }, { to: 'N.C' }].map((query) => archive.names(query));
  expect(await Promise.all(found)).toEqual([['100'], ['200'], ['300']]);
  expect(await archive.names()).toEqual(range(5000).map(String));
});

test("delivers, and frees newer space, while a reader's open transaction holds the tables", async () => {
  const { node, sender } = await startArchive();
  const recipient = await node.login('B');
  const pass = async (count) => {
    for (const _ of range(count)) await sender.send('N.B', ...filler(22));
    expect(bodies(await recipient.receive('N.B', 22 * count))).toHaveLength(22 * count);
  };
  await pass(1);
  const reader = await session(node, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
  await node.broker.store.archived();
  expect((await reader.query('SELECT body FROM aos2.archive_messages')).rowCount).toBe(22);
  const { epoch } = node.broker.store;
  await pass(6);
  letDaysPass(2);
  await expect.poll(() => node.database.count('archive_runs')).toBe(0);
  await expect.poll(() => tables(node, 'log')).toBe(3);
  await reader.query('COMMIT');
  await expect.poll(() => tables(node, 'log')).toBe(2);
  expect(node.broker.store.epoch).toBe(epoch);
});

test('the documented grants and queries serve a reader, and reach nothing else', async () => {
  const { node, archive, sender } = await startArchive({ archive: [{ to: 'RZD.MSK.B', keep: DAY_MS }] }, 'RZD.MSK');
  const large = randomBytes(2 ** 21);
  await sender.send(
    'RZD.MSK.B',
    named('a', { body: 'Вагон 42', subject: 'bill', correlation_id: 2 ** 40, message_annotations: { 'x-opt-a': 1 } }),
    named('b', { body: sections([Buffer.from('one'), Buffer.alloc(300, 'x')]), subject: 'zero \0 \\u0000' }),
    named('c', { body: data(large), content_type: 'image/png', correlation_id: Buffer.alloc(16, 1) }),
    { body: data(Buffer.alloc(0)), footer: { sum: 'x' } },
  );
  await sender.send('RZD.MSK.C', named('not archived'));
  const found = await archive.search();
  const role = `reader_${node.database.name}`;
  const manual = readFileSync(new URL('../docs/archive.md', import.meta.url), 'utf8');
  const [grants, ...queries] = [...manual.matchAll(/```sql\n(.*?)```/gs)].map(([, text]) => text);
  const reader = await session(node, `${grants.replaceAll('archive_reader', role)} SET ROLE ${role}`);
  expect(queries.length).toBeGreaterThan(2);
  for (const query of queries) expect((await reader.query(query)).rowCount, query).toBeGreaterThan(0);
  const { rows } = await reader.query('SELECT * FROM aos2.archive_messages ORDER BY accepted_at, number');
  expect(
    rows.map(({ id, accepted_at, sender, recipients, message_id, correlation_id }) => [
      id,
      accepted_at.toISOString(),
      sender,
      recipients,
      message_id,
      correlation_id,
    ]),
  ).toEqual(
    found.map(({ id, acceptedAt, from, recipients, messageId = null, correlationId = null }) => [
      id,
      acceptedAt,
      from,
      recipients,
      messageId,
      correlationId,
    ]),
  );
  expect(rows.map(({ type, content_type }) => type ?? content_type)).toEqual([
    'bill',
    'zero  \\u0000',
    'image/png',
    null,
  ]);
  for (const { id, body } of rows) expect(body.equals(await archive.body(id)), id).toBe(true);
  for (const table of ['marks', 'log_1', 'blobs', 'audit', 'archive_runs']) {
    await expect(reader.query(`SELECT FROM aos2.${table}`)).rejects.toThrow(/permission denied/);
  }
  const beyond = await reader.query('SELECT aos2.archive_sections($1, 4, true) AS bytes', [rows[0].run]);
  expect(beyond.rows).toEqual([{ bytes: null }]);
});
