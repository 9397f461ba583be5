import { execFileSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Tap } from '../../bench/tap.ts';
import { Service } from '../../node/service/service.ts';
import { PrivateCluster } from '../../node/store/cluster/index.ts';
import { SOCKET_NAME } from '../../node/store/cluster/settings.ts';
import { connect, hangUp } from '../../node/store/database/channel.ts';
import { bodies, PASSWORD } from '../kit/client.ts';
import { scratchDirectory } from '../kit/scratch.ts';
import { parentOf, TestNode } from '../kit/tree.ts';

const AWAITING_STANDBY = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

async function startServer(folder) {
  const cluster = await PrivateCluster.start(folder, pino({ level: 'silent' }));
  onTestFinished(() => cluster.stop());
  const query = async (text) => {
    const client = await connect(cluster.connection, () => {});
    return (await client.query(text).finally(() => hangUp(client))).rows;
  };
  const set = async (name, value) => {
    await query(`ALTER SYSTEM SET ${name} = '${value}'`);
    await query('SELECT pg_reload_conf()');
  };
  return { cluster, config: cluster.connection, query, set };
}

/** A primary and its streaming replica, which nothing manages. */
async function startServers(standbyNames) {
  const folders = [scratchDirectory(), scratchDirectory()];
  await (await startServer(folders[0])).cluster.stop();
  execFileSync('cp', ['-a', join(folders[0], 'postgres'), folders[1]]);
  writeFileSync(join(folders[1], 'postgres/data/standby.signal'), '');
  appendFileSync(join(folders[0], 'postgres/data/postgresql.conf'), `synchronous_standby_names = '${standbyNames}'\n`);
  const [primary, replica] = await Promise.all(folders.map(startServer));
  // The servers' user has no right to the folder with the other's socket.
  const tap = await Tap.to({ path: join(primary.config.host, SOCKET_NAME) });
  onTestFinished(() => tap.close());
  await replica.set('wal_retrieve_retry_interval', '100ms');
  await replica.set('primary_conninfo', `host=127.0.0.1 port=${tap.port} user=${primary.config.user}`);
  await expect.poll(() => primary.query("SELECT FROM pg_stat_replication WHERE state = 'streaming'")).toHaveLength(1);
  return { primary, replica, tap };
}

async function startNode({ primary, replica }, settings = {}) {
  const node = await TestNode.create('P', { database: {}, ...settings });
  node.service = new Service(node.settings, node.log, { checkpointMs: 500 });
  onTestFinished(() => node.stop());
  void node.service.run(replica.config, primary.config);
  await node.active();
  return node;
}

const once = (body) => ({ body, application_properties: { stmq_dedup_id: body } });
const everything = async (node) => bodies(await (await (await node.login('B')).receiver('P.B')).drainAll());

test('a commit that is visible but not replicated is not confirmed, delivered or taken for a repeat', async () => {
  const servers = await startServers('*');
  const { primary, replica, tap } = servers;
  const node = await startNode(servers, { children: [{ node: 'P.K', password: PASSWORD }] });
  const child = await TestNode.start('P.K', { parent: parentOf(node) });
  const [sender, below] = await Promise.all([node.login('A'), child.login('A'), child.linked()]);
  await sender.send('P.B', once('replicated'));
  const consumer = await (await node.login('C')).receiver('P.C', { credit_window: 10 });
  const link = await sender.sender('P.B,P.C');

  // Until the messages are in, an earlier commit that waits for the replica must not hold them back.
  const { committer } = node.broker.store;
  const start = vi.spyOn(committer, 'start').mockImplementation(() => {});
  await expect.poll(() => committer.phase).toBe('idle');
  const answer = expect(link.post(once('local'))).rejects.toThrow();
  await below.send('P.B', 'forwarded');
  await expect.poll(() => node.depth('P.B')).toBe(3);
  tap.silence();
  start.mockRestore();
  committer.start();
  const writer = `${AWAITING_STANDBY} AND query LIKE '%INSERT INTO log%'`;
  await expect.poll(() => primary.query(`SELECT pg_cancel_backend(pid) ${writer}`)).toHaveLength(1);

  await answer;
  await primary.query(`SELECT pg_cancel_backend(pid) ${AWAITING_STANDBY}`);
  expect(await primary.query("SELECT FROM log_1 WHERE position('local' IN bodies) > 0")).toHaveLength(1);
  await expect.poll(() => node.status().cause).toBe('PostgreSQL is waiting for its synchronous standby');
  expect(consumer.arrived).toEqual([]);
  expect(child.status().links).toMatchObject([{ state: 'down', waiting: 1 }]);

  await replica.query('SELECT pg_promote()');
  await node.active();
  await expect.poll(() => child.status().links[0].waiting).toBe(0);
  await (await node.login('A')).send('P.B', once('replicated'), once('local'));
  expect(await everything(node)).toEqual(['replicated', 'forwarded', 'local']);
  expect(child.status().events).toEqual([]);
});

test('a node leaves a deposed primary that still takes writes', async () => {
  const servers = await startServers('');
  const { primary, replica } = servers;
  const node = await startNode(servers);
  const { epoch } = node.broker.store;
  const epochs = async (server) => (await server.query('SELECT epoch FROM node')).map((row) => row.epoch);
  await expect.poll(() => epochs(replica)).toEqual([epoch]);

  await replica.query('SELECT pg_promote()');
  await expect.poll(() => epochs(replica)).not.toEqual([epoch]);
  await node.active();
  expect([await epochs(primary), await epochs(replica)]).toEqual([[epoch], [node.broker.store.epoch]]);
});
