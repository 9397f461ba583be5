import { mkdir, open, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pg from 'pg';
import type { Address } from '../../message/index.ts';
import { checkName } from '../database/activation.ts';
import { connect, hangUp, Lock, NO_SUCH_TABLE, SCHEMA } from '../database/channel.ts';
import { schemaVersion } from '../migrations.ts';
import { checkReadable, DUMP_FILE, digestOf, MANIFEST_FILE, type Manifest } from './manifest.ts';
import { majorOfServer, runTool, toolsFor } from './tools.ts';

interface View {
  readonly snapshot: string;
  readonly takenAt: Date;
  readonly tables: string;
}

const VIEW = `
  SELECT pg_export_snapshot() AS snapshot, now() AS "takenAt", string_agg(oid::regclass::text, ',') AS tables
  FROM pg_class WHERE relnamespace = '${SCHEMA}'::regnamespace AND relkind = 'r'`;

/** Writes a new folder with the database as it was at one moment. The manifest comes last, once all is checked. */
export async function backUp(
  database: pg.ClientConfig,
  node: Address,
  folder: string,
  signal: AbortSignal,
): Promise<Manifest> {
  await mkdir(folder, { mode: 0o700 }).catch(({ code, message }: NodeJS.ErrnoException) => {
    throw new Error(code === 'EEXIST' ? `${folder} exists. Name a new folder` : `Cannot make the folder: ${message}`);
  });
  try {
    const file = join(folder, DUMP_FILE);
    await writeFile(file, '', { mode: 0o600 });
    const facts = await dump(database, node, file, signal);
    const manifest = { ...facts, bytes: (await stat(file)).size, sha256: await digestOf(file) };
    await checkReadable(folder, manifest);
    await writeFile(join(folder, MANIFEST_FILE), `${JSON.stringify(manifest, null, 2)}\n`, { mode: 0o600 });
    for (const path of [file, join(folder, MANIFEST_FILE), folder, dirname(folder)]) await flush(path);
    return manifest;
  } catch (error) {
    await rm(folder, { recursive: true });
    throw error;
  }
}

async function dump(
  database: pg.ClientConfig,
  node: Address,
  file: string,
  signal: AbortSignal,
): Promise<Omit<Manifest, 'bytes' | 'sha256'>> {
  const client = await connect(database, () => {});
  try {
    if ((await schemaVersion(client)) === 0) throw new Error('No node has used this database, so it holds nothing');
    await checkName(client, node);
    const tools = await toolsFor(client, database, signal);
    const { snapshot, takenAt } = await holdTables(client);
    const versions = { schemaVersion: await schemaVersion(client), postgresMajor: await majorOfServer(client) };
    // A migration that waits for our locks would keep pg_dump from its own, in a deadlock that the server cannot see.
    const format = ['--format=custom', '--compress=1', '--no-password', '--lock-wait-timeout=60s'];
    await runTool(tools, 'pg_dump', [...format, `--schema=${SCHEMA}`, `--snapshot=${snapshot}`, `--file=${file}`]).done;
    return { node: node.text, takenAt: takenAt.toISOString(), ...versions };
  } finally {
    hangUp(client);
  }
}

/**
 * pg_dump fails if a table goes between its snapshot and its lock, so the node's drops are stayed for that moment. Tables
 * made after it come and go as usual.
 */
async function holdTables(client: pg.Client): Promise<View> {
  await client.query(`SET idle_in_transaction_session_timeout = 0; SELECT pg_advisory_lock(${Lock.tables})`);
  for (;;) {
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
    const view = (await client.query<View>(VIEW)).rows[0] as View;
    try {
      await client.query(`LOCK ${view.tables} IN ACCESS SHARE MODE; SELECT pg_advisory_unlock(${Lock.tables})`);
      return view;
    } catch (error) {
      // The monitor drops a table a day without asking.
      if (!(error instanceof pg.DatabaseError && error.code === NO_SUCH_TABLE)) throw error;
      await client.query('ROLLBACK');
    }
  }
}

async function flush(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
