import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect, Lock } from '../node/store/database/channel.ts';
import { SCHEMA_VERSION } from '../node/store/migrations.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { Database } from './kit/database.ts';
import { childrenNamed, parentOf, TestNode } from './kit/tree.ts';

const FOLDER = new URL('schemas/', import.meta.url);
const VERSIONS = readdirSync(FOLDER).map((name) => Number.parseInt(name, 10));
/** Their migrations were finished together with the fifth, so no node has stopped at them. */
const NEVER_THE_NEWEST = [3, 4];
const HOUR_MS = 3_600_000;
const LARGE = Buffer.from(range(2 ** 21 + 5).map((place) => place % 251));

/** All but the tables that the node makes for itself. */
const STRUCTURE = `
  SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable) AS line FROM information_schema.columns
  WHERE table_schema = 'aos2' AND table_name !~ '_[0-9]+$'
  UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'aos2' AND tablename !~ '_[0-9]+$'
  UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'aos2'::regnamespace
  UNION ALL SELECT tablename FROM pg_tables WHERE tablename ~ '^former_' ORDER BY 1`;

/** Loads a fixture, and sets the clock back to when it was written. */
async function open(version) {
  const database = await Database.create();
  await database.query(gunzipSync(readFileSync(new URL(`${`${version}`.padStart(3, '0')}.sql.gz`, FOLDER))).toString());
  const [{ started }] = await database.query('SELECT max(started) AS started FROM epochs');
  const { now } = Date;
  const clock = { offsetMs: started.getTime() + 60_000 - now() };
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + clock.offsetMs);
  onTestFinished(() => spy.mockRestore());
  return { database, clock };
}

test('every schema has a fixture', () => {
  const wanted = range(SCHEMA_VERSION, 1).filter((version) => !NEVER_THE_NEWEST.includes(version));
  expect(VERSIONS, 'build, and run: node scripts/schema-fixture.js').toEqual(wanted);
});

test.each(VERSIONS)('a database of schema %i opens with all that it held', async (version) => {
  const { database, clock } = await open(version);
  const node = await TestNode.start('N', { database, children: childrenNamed('N.K') });
  const child = await TestNode.start('N.K', { parent: parentOf(node) });
  expect(await database.query(STRUCTURE), 'a landed migration was changed').toEqual(
    await child.database.query(STRUCTURE),
  );
  const take = async (at, last, count) => (await at.login(last)).receive(`${at.name}.${last}`, count);

  const repeat = (id) => ({ body: 'a repeat', application_properties: { stmq_dedup_id: id } });
  await (await node.login('A')).send('N.B', repeat('first'), repeat('in the log'));
  expect(node.depth('N.B')).toBe(5);
  const [urgent, first, large, last] = await take(node, 'B', 4);
  expect(bodies([urgent, first, last])).toEqual(['urgent', 'first', 'in the log']);
  expect(large.body.content.equals(LARGE)).toBe(true);
  expect(bodies(await take(child, 'B', 2))).toEqual(['for the child', 'for the child, in the log']);
  expect(bodies(await node.deadLetters())).toEqual(['dead']);
  expect((await take(node, 'A', 1))[0].properties.stmq_notice).toBe('expired');

  const { messages } = await node.broker.store.journal.search({ conditions: [{ to: 'N.C' }], limit: 10 });
  const consumed = messages.at(-1);
  expect(consumed).toMatchObject([{ label: { from: 'N.A' }, to: 'N.C', end: { fate: 'delivered' } }]);
  if (version >= 2) expect(bodies(await take(node, 'D', 1))).toEqual(['for a stored subscriber']);
  if (version >= 5) {
    const archived = await node.service.active.archive.search(
      {},
      { limit: 10, signal: new AbortController().signal },
      ({ pin }) => pin.id,
    );
    expect(archived.items).toContain(consumed[0].id);
  }
  if (version >= 6) {
    const login = { 'AOS2-Authorization': `Basic ${btoa(`N.A:${PASSWORD}`)}`, Authorization: 'Bearer token' };
    const answer = await fetch(`${await node.http()}/store/message/1`, { headers: { ...login, sys_id: 'S' } });
    expect(await answer.text()).toBe('stored');
  }

  await Promise.all([child.stop(), node.stop()]);
  clock.offsetMs += HOUR_MS;
  await node.start();
  await (await node.login('A')).send('N.B', repeat('in the log'));
  expect(bodies(await take(node, 'B', 1))).toEqual(['scheduled']);
  expect(node.status().queues.filter((queue) => queue.messages > 0)).toEqual([]);
});

test('a newer process leaves the schema alone while it is the standby, and migrates when it takes over', async () => {
  const { database } = await open(1);
  const older = await connect(database.config, () => {});
  await older.query('SELECT pg_advisory_lock($1)', [Lock.active]);
  const node = await TestNode.create('N', { database });
  void node.run();
  await expect.poll(() => node.status().state).toBe('standby');
  expect(await database.count('migrations')).toBe(1);
  await older.end();
  await node.active();
  expect(await database.count('migrations')).toBe(SCHEMA_VERSION);

  const standby = await TestNode.create('N', { database });
  const refusal = expect(standby.run()).rejects.toThrow(/schema version 999.* Run a newer release, or go back/);
  await expect.poll(() => standby.status().state).toBe('standby');
  await database.query('INSERT INTO migrations VALUES (999)');
  await refusal;
});
