import { resolve } from 'node:path';
import type pg from 'pg';
import { pino } from 'pino';
import type { Config } from '../../config/config.ts';
import { hostsOf } from '../../config/database-url.ts';
import { loadConfig } from '../../config/load.ts';
import { parseAddress } from '../../message/index.ts';
import { Failure, formatSize } from '../../notation/index.ts';
import { backUp, checkBackup, type Manifest, restore, verifyBackup } from '../../store/backup/index.ts';
import { PrivateCluster } from '../../store/cluster/index.ts';
import { findPrimary } from '../../store/index.ts';
import { stopSignal } from '../signals.ts';
import { print, shellWord } from '../terminal.ts';

export interface BackupOptions {
  readonly config: string;
  readonly verify?: boolean;
}

export interface RestoreOptions {
  readonly config: string;
  readonly replace?: boolean;
}

export interface UpgradeOptions {
  readonly config: string;
  readonly oldBin?: string;
}

const QUIET = pino({ level: 'silent' });

export async function backupCommand(folder: string, { config, verify }: BackupOptions): Promise<void> {
  if (verify) return print(`${folder} is sound: ${describe(await verifyBackup(folder))}`);
  const { settings, storage } = read(config);
  if ('data' in storage) checkHasData(storage.data);
  const signal = stopSignal();
  const manifest = await withDatabase(storage, (database) =>
    backUp(database, parseAddress(settings.node), resolve(folder), signal),
  );
  print(`Wrote and verified ${folder}: ${describe(manifest)}`);
}

export async function restoreCommand(folder: string, { config, replace = false }: RestoreOptions): Promise<void> {
  const { settings, storage } = read(config);
  const node = parseAddress(settings.node);
  const manifest = await checkBackup(folder, node);
  const options = { replaces: replace, signal: stopSignal() };
  await withDatabase(storage, (database) => restore(database, node, folder, manifest, options));
  print(`Restored ${describe(manifest)}\nStart the node. "aos2 status" then shows what may be lost or may repeat.`);
}

export async function upgradeCommand({ config, oldBin }: UpgradeOptions): Promise<void> {
  const { storage } = read(config);
  if ('database' in storage) {
    throw new Failure('badInput', 'This node has no private PostgreSQL. Upgrade its server with pg_upgrade');
  }
  checkHasData(storage.data);
  // pg_upgrade and its servers would go on without this process, and without its lock on the data.
  const signal = stopSignal('SIGHUP');
  signal.addEventListener(
    'abort',
    () => signal.reason === 'SIGHUP' || print('The upgrade has to run to its end first'),
  );
  const { fromMajor, toMajor, kept } = await PrivateCluster.upgrade(storage.data, oldBin && resolve(oldBin), QUIET);
  print(
    `Upgraded from PostgreSQL ${fromMajor} to ${toMajor}. Start the node, and once it works remove the old data:\n` +
      `  rm -r ${shellWord(kept)}`,
  );
}

function read(file: string): Config {
  return loadConfig(file, process.env, { readsCertificates: false });
}

function checkHasData(data: string): void {
  if (!PrivateCluster.exists(data)) throw new Error(`${data} holds no database. Check "data" in the config`);
}

/** A private PostgreSQL is shared with the running node, or else runs for this command alone. */
async function withDatabase<Result>(
  storage: Config['storage'],
  work: (database: pg.ClientConfig) => Promise<Result>,
): Promise<Result> {
  if ('database' in storage) return work((await findPrimary(hostsOf(storage.database))).database);
  const cluster = await PrivateCluster.start(storage.data, QUIET);
  return work(cluster.connection).finally(() => cluster.stop());
}

function describe({ node, takenAt, bytes }: Manifest): string {
  return `${node} as of ${takenAt}, ${formatSize(bytes)}`;
}
