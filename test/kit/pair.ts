import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Tap } from '../../bench/tap.ts';
import { SOCKET_NAME } from '../../node/store/cluster/settings.ts';
import { Database } from './database.ts';
import { SpawnedNode } from './processes.ts';

export const isStandby = ({ state }) => state === 'standby';

/** The status code of `/health/ready`. */
export const readiness = async ({ httpPort }) =>
  (await fetch(`http://127.0.0.1:${httpPort}/health/ready`, { method: 'HEAD' })).status;

/** An active process and its standby, each of which reaches the database through a `tap` of its own. */
export async function spawnPair(name, keys = {}) {
  const { config } = await Database.create();
  const pair = [];
  while (pair.length < 2) {
    const tap = await Tap.to({ path: join(config.host, SOCKET_NAME) });
    onTestFinished(() => tap.close());
    const database = `postgres://${config.user}@127.0.0.1:${tap.port}/${config.database}`;
    const node = await SpawnedNode.create(name, { data: undefined, database, ...keys });
    await node.spawn().until('in its role', ({ state }) => state === (pair.length === 0 ? 'active' : 'standby'));
    pair.push(Object.assign(node, { tap }));
  }
  return pair;
}
