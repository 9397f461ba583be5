import { createHash, randomBytes } from 'node:crypto';
import fc from 'fast-check';
import pg from 'pg';
import { pino } from 'pino';
import rhea from 'rhea';
import { expect, onTestFinished, test } from 'vitest';
import { ByteWriter } from '../node/message/index.ts';
import { PrivateCluster } from '../node/store/cluster/index.ts';
import { SERVER_SETTINGS } from '../node/store/cluster/settings.ts';
import { connect } from '../node/store/database/channel.ts';
import { selectBytes } from '../node/store/database/copy.ts';
import { EventReader } from '../node/store/log/events.ts';
import { bodies, close, range } from './kit/client.ts';
import { Database } from './kit/database.ts';
import { seed } from './kit/property-seed.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { TestNode } from './kit/tree.ts';

const logTables = (node) => node.database.count("pg_tables WHERE tablename ~ '^log_[0-9]'");
const filler = (count) => range(count).map(() => 'x'.repeat(50_000));

async function session(database, statement) {
  const client = new pg.Client(database.config);
  await client.on('error', () => {}).connect();
  onTestFinished(() => client.end());
  await client.query(statement);
  return client;
}

test("refuses another node's database, even while that node is active", async () => {
  const { database } = await TestNode.start('RZD.MSK');
  const intruder = await TestNode.create('RZD.SPB', { database });
  await expect(intruder.run()).rejects.toThrow(/belongs to node RZD.MSK/);
});

test('refuses a newer schema, a missing database and another encoding', async () => {
  const node = await TestNode.start();
  await node.stop();
  await node.database.query('INSERT INTO migrations VALUES (999)');
  await expect(node.run()).rejects.toThrow(/schema version 999.*Run a newer release/);
  await expect((await TestNode.create('N', { database: new Database() })).run()).rejects.toThrow(/does not exist/);
  const database = await Database.create("template0 ENCODING 'WIN1251'");
  await expect((await TestNode.create('N', { database })).run()).rejects.toThrow(/encoding WIN1251/);
});

test('refuses a server that runs with fsync off', async () => {
  Object.assign(SERVER_SETTINGS, { fsync: 'off' });
  onTestFinished(() => void Object.assign(SERVER_SETTINGS, { fsync: 'on' }));
  const cluster = await PrivateCluster.start(scratchDirectory(), pino({ level: 'silent' }));
  onTestFinished(() => cluster.stop());
  const node = await TestNode.create('N', { database: { config: cluster.connection } });
  await expect(node.run()).rejects.toThrow(/fsync off.*Set fsync = on/);
});

test('a second process waits as the standby, and takes over with every message', async () => {
  const active = await TestNode.start();
  const standby = await TestNode.create('N', { database: active.database });
  void standby.run();
  await expect.poll(() => standby.status().state).toBe('standby');
  await (await active.login('A')).send('N.B', ...range(10));
  expect(standby.status()).toMatchObject({ state: 'standby' });
  await active.stop();
  await standby.active();
  expect(bodies(await (await standby.login('B')).receive('N.B', 10))).toEqual(range(10));
});

test('nothing is confirmed or delivered before its commit, whatever the database prefers', async () => {
  const database = await Database.create();
  await database.query(`ALTER DATABASE ${database.name} SET synchronous_commit = off`);
  const node = await TestNode.start('N', { database });
  await database.query(`ALTER TABLE log_1 ADD CHECK (current_setting('synchronous_commit') = 'on')`);
  const [a, b] = [await node.login('A'), await node.login('B')];
  const [sender, receiver] = [await a.sender('N.B'), await b.receiver('N.B', { credit_window: 10 })];
  const blocker = await session(database, 'BEGIN; LOCK TABLE aos2.log_1');
  let confirmed = false;
  const sending = sender.post({ body: 'held', durable: false }).then(() => (confirmed = true));
  await expect
    .poll(() => database.count("pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"))
    .toBe(1);
  await Promise.all([a.receiver('N.A'), b.sender('N.A')]);
  expect([confirmed, receiver.arrived]).toEqual([false, []]);
  await blocker.query('COMMIT');
  await sending;
  expect((await receiver.next()).body).toBe('held');
});

test('bodies that went ahead of their commit count only if it follows', async () => {
  const node = await TestNode.start('N', { tuning: { segmentBytes: 2 ** 26 } });
  const [kept, lost] = range(2).map(() => randomBytes(400_000).toString('hex'));
  await (await node.login('A')).send('N.B', kept);
  const staged = () => node.database.count('log_1 WHERE events IS NULL');
  const before = await staged();
  expect(before).toBeGreaterThan(0);
  await node.database.query('ALTER TABLE log_1 ADD CHECK (events IS NULL OR at < 1000000)');
  await expect((await node.login('A')).send('N.B', lost)).rejects.toThrow(/lost its database/);
  await node.active();
  expect(await staged()).toBeGreaterThan(before);
  await (await node.login('A')).send('N.B', 'next');
  await node.crash();
  expect(node.depth('N.B')).toBe(2);
  expect(bodies(await (await node.login('B')).receive('N.B', 2))).toEqual([kept, 'next']);
});

test('a read leaves no timer behind that would keep it in memory', async () => {
  const client = await connect((await Database.create()).config, () => {});
  onTestFinished(() => client.end());
  const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  const before = timers();
  for (const _ of range(50)) expect(await selectBytes(client, "SELECT 'a'::bytea")).toEqual([Buffer.from('a')]);
  expect(timers()).toBeLessThan(before + 10);
});

test('space returns once messages are consumed, and the few that stay are copied forward', async () => {
  const node = await TestNode.start();
  const [a, b] = [await node.login('A'), await node.login('B')];
  for (const round of range(8)) {
    await a.send('N.C', `stays ${round}`, `also ${round}`.padEnd(3000));
    await a.send('N.B', ...filler(25));
    await expect.poll(() => logTables(node)).toBeGreaterThan(round + 2);
  }
  await b.receive('N.B', 200);
  await expect.poll(() => logTables(node)).toBe(2);
  expect(await node.database.count('survivors')).toBeGreaterThanOrEqual(7);
  await node.crash();
  const kept = bodies(await (await node.login('C')).receive('N.C', 16)).map((body) => body.trim());
  expect(kept).toEqual(range(8).flatMap((round) => [`stays ${round}`, `also ${round}`]));
  await expect.poll(() => node.database.count('survivors')).toBe(0);
  await expect.poll(() => node.database.count('pages')).toBe(0);
});

test('a reader that holds a segment, as a backup does, delays only its removal', async () => {
  const node = await TestNode.start();
  const [a, b] = [await node.login('A'), await node.login('B')];
  const backup = await session(node.database, 'BEGIN; SELECT count(*) FROM aos2.log_1');
  for (const _ of range(3)) {
    await a.send('N.B', ...filler(25));
    await b.receive('N.B', 25);
  }
  await expect.poll(() => node.database.count("pg_tables WHERE tablename = 'log_2'")).toBe(0);
  await backup.query('COMMIT');
  await expect.poll(() => logTables(node)).toBe(2);
  expect(node.status().counters.delivered).toBe(75);
});

test('copies share a large body, which goes with the last of them', async () => {
  const node = await TestNode.start();
  const body = randomBytes(2.5 * 2 ** 20);
  const application_properties = { stmq_to: 'N.B,N.C' };
  await (await node.login('A')).send(undefined, { body: rhea.message.data_section(body), application_properties });
  await node.database.query("INSERT INTO blobs VALUES (1, 0, 'left by a crash')");
  for (const name of ['B', 'C']) {
    await node.crash();
    expect(await node.database.count('blobs')).toBe(3);
    const [received] = await (await node.login(name)).receive(`N.${name}`);
    expect(received.body.content.equals(body)).toBe(true);
  }
  await expect.poll(() => node.database.count('blobs')).toBe(0);
});

test('queues match a model under any mix of sends, partial reads, restarts and crashes', async () => {
  const queue = fc.constantFrom('B', 'C');
  const send = fc.record({
    queue,
    send: fc.constantFrom(1, 7, 700),
    priority: fc.constantFrom(4, 4, 8),
    size: fc.constantFrom(5, 2000),
  });
  const read = fc.record({ queue, read: fc.constantFrom(1, 30, 900), keepEvery: fc.constantFrom(2, 50, 10_000) });
  const step = fc.oneof(send, send, read, fc.record({ event: fc.constantFrom('crash', 'restart') }));
  const steps = fc.array(step, { minLength: 8, maxLength: 20 });
  const property = fc.asyncProperty(steps, fc.constantFrom(5, 60, 5000), async (plan, checkpointMs) => {
    const settings = {
      tuning: { checkpointMs, segmentBytes: 100_000, sparsePatienceMs: 0 },
      limits: { cacheBytes: 50_000 },
    };
    const node = await TestNode.start('N', settings);
    const model = { B: [], C: [] };
    let number = 0;
    const consume = async (name, count, keepEvery) => {
      const link = await (await node.login(name)).receiver(`N.${name}`);
      const expected = model[name].sort((a, b) => b.priority - a.priority).splice(0, count);
      const received = await link.take(expected.length);
      expect(bodies(received)).toEqual(expected.map((each) => each.body));
      for (const [index, { delivery }] of received.entries()) if (index % keepEvery !== 1) delivery.accept();
      model[name].unshift(...expected.filter((_, index) => index % keepEvery === 1));
      await close(link);
    };
    for (const { queue, send, priority, size, read, keepEvery, event } of plan) {
      if (event) await node[event]();
      else if (read) await consume(queue, read, keepEvery);
      else {
        const body = () => createHash('md5').update(String(number++)).digest('hex').padEnd(size, String(number));
        const messages = range(send).map(() => ({ priority, body: body() }));
        await (await node.login('A')).send(`N.${queue}`, ...messages);
        model[queue].push(...messages);
      }
      expect([node.depth('N.B'), node.depth('N.C')]).toEqual([model.B.length, model.C.length]);
    }
    for (const name of ['B', 'C']) while (model[name].length > 0) await consume(name, 2000, 1);
    expect(node.status()).toMatchObject({ storedBytes: 0, state: 'active' });
    await node.stop();
    expect([await node.database.count('pages'), await node.database.count('lanes')]).toEqual([0, 0]);
  });
  await fc.assert(property, { seed, numRuns: 10, endOnFailure: true });
});

test('reads a copy that no queue was to get as the first schema logged it', () => {
  const label = JSON.stringify({ origin: 'N-0123456789ab', from: 'N.A', path: ['N'] });
  const out = new ByteWriter(256).u8(1).varint(0).text(label).u8(1).varint(1).text('news');
  out.u8(10).varint(0).varint(7).varint(1).u8(2).varint(1234);
  expect([...new EventReader().read(out.view())]).toMatchObject([
    { kind: 'remark', counter: 7, to: 'news', seq: 0 },
    { kind: 'time', at: 1234 },
  ]);
});
