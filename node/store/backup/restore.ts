import { join } from 'node:path';
import pg from 'pg';
import { type Address, addressKey } from '../../message/index.ts';
import { checkName } from '../database/activation.ts';
import { connect, hangUp, Lock, SCHEMA } from '../database/channel.ts';
import { SCHEMA_VERSION, schemaVersion } from '../migrations.ts';
import { RESTORATION_MARK, type Restoration } from '../restoration.ts';
import { checkDigest, DUMP_FILE, type Manifest, readManifest } from './manifest.ts';
import { majorOfServer, runTool, type Tools, toolsFor } from './tools.ts';

const IS_ACTIVE = 'A node is active on this database. Stop it, and its standby, and restore again';

/** The schema itself stays, with its grants, as the role may have no right to make one. */
const CLEAR = `
  DO $$
  DECLARE
    name text;
  BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = '${SCHEMA}' LOOP
      EXECUTE format('DROP TABLE ${SCHEMA}.%I CASCADE', name);
    END LOOP;
    FOR name IN SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = to_regnamespace('${SCHEMA}') LOOP
      EXECUTE format('DROP FUNCTION IF EXISTS %s CASCADE', name);
    END LOOP;
  END $$`;

/** Grants are left out, as their roles may not exist here. That would open to all what runs with the node's rights. */
const CLOSE_FUNCTIONS = `
  DO $$
  DECLARE
    name text;
  BEGIN
    FOR name IN SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = '${SCHEMA}'::regnamespace AND prosecdef LOOP
      EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', name);
    END LOOP;
  END $$`;

export interface RestoreOptions {
  /** Whether the data that is there may go. */
  readonly replaces: boolean;
  readonly signal: AbortSignal;
}

/** Throws unless the folder holds a sound backup that this node and this release can use. */
export async function checkBackup(folder: string, node: Address): Promise<Manifest> {
  const manifest = await readManifest(folder);
  if (addressKey(manifest.node) !== node.key) {
    throw new Error(`This is a backup of ${manifest.node}, and the config is that of ${node.text}`);
  }
  if (manifest.schemaVersion > SCHEMA_VERSION) {
    throw new Error(
      `The backup has schema version ${manifest.schemaVersion}, and this release knows ${SCHEMA_VERSION}. ` +
        'Restore it with a newer release',
    );
  }
  await checkDigest(folder, manifest);
  return manifest;
}

/** One transaction, so a restore that fails or is interrupted changes nothing. */
export async function restore(
  database: pg.ClientConfig,
  node: Address,
  folder: string,
  manifest: Manifest,
  options: RestoreOptions,
): Promise<void> {
  const tools = await prepare(database, node, manifest, options);
  const psql = runTool(tools, 'psql', ['--no-psqlrc', '--no-password', '--quiet', '--set=ON_ERROR_STOP=1']);
  const unpacking = ['--no-owner', '--no-acl', '--no-tablespaces', `--schema=${SCHEMA}`, '--file=-'];
  const source = runTool(tools, 'pg_restore', [...unpacking, '--', join(folder, DUMP_FILE)]);
  const { stdin, stdout } = psql.child;
  stdout.resume();
  stdin.write(opening(options));
  source.child.stdout.pipe(stdin, { end: false });
  try {
    await Promise.all([psql.done, source.done.then(() => stdin.end(closing(manifest)))]);
  } finally {
    for (const { child } of [psql, source]) child.kill('SIGKILL');
    source.child.stdout.destroy();
  }
}

async function prepare(
  database: pg.ClientConfig,
  node: Address,
  { postgresMajor }: Manifest,
  { replaces, signal }: RestoreOptions,
): Promise<Tools> {
  const client = await connect(database, () => {});
  try {
    if ((await majorOfServer(client)) < postgresMajor) {
      throw new Error(`The backup comes from PostgreSQL ${postgresMajor}. Restore it to that version or a later one`);
    }
    if ((await schemaVersion(client)) > 0) {
      await checkName(client, node);
      if (!replaces) {
        throw new Error(`The database holds the data of ${node.text}. Back it up, and add --replace to overwrite it`);
      }
    }
    // A lock that went with this connection could outlast the start of the next.
    const lock = await client.query('SELECT WHERE pg_try_advisory_xact_lock($1)', [Lock.active]);
    if (lock.rowCount === 0) throw new Error(IS_ACTIVE);
    return await toolsFor(client, database, signal);
  } finally {
    hangUp(client);
  }
}

/** A node may have started since `prepare`. One that starts from here on waits as the standby. */
function opening({ replaces }: RestoreOptions): string {
  return `
    SET client_min_messages = warning; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SET synchronous_commit = on;
    BEGIN;
    DO $$ BEGIN
      IF NOT pg_try_advisory_xact_lock(${Lock.active}) OR (${!replaces} AND to_regclass('${SCHEMA}.node') IS NOT NULL) THEN
        RAISE '${IS_ACTIVE}';
      END IF;
      IF to_regnamespace('${SCHEMA}') IS NULL THEN CREATE SCHEMA ${SCHEMA}; END IF;
    END $$;
    ${replaces ? CLEAR : ''};
  `;
}

/** Older schemas have no column `id`. The store numbers its rows from 1. */
function closing({ takenAt }: Manifest): string {
  const restoration: Restoration = { takenAtMs: Date.parse(takenAt), isNew: true };
  const row = pg.escapeLiteral(JSON.stringify({ id: 0, name: RESTORATION_MARK, value: JSON.stringify(restoration) }));
  return `
    ${CLOSE_FUNCTIONS};
    DELETE FROM ${SCHEMA}.marks WHERE name = '${RESTORATION_MARK}';
    INSERT INTO ${SCHEMA}.marks SELECT * FROM json_populate_record(NULL::${SCHEMA}.marks, ${row});
    COMMIT;
  `;
}
