import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type pg from 'pg';
import { Lock, SCHEMA } from './database/channel.ts';

const FOLDER = dirname(createRequire(import.meta.url).resolve('#schema/001-store.sql'));
const MIGRATIONS = readdirSync(FOLDER)
  .filter((name) => /^\d{3}-.*\.sql$/.test(name))
  .sort();

export const SCHEMA_VERSION = MIGRATIONS.length;

/** 0 for a database that no node has used. */
export async function schemaVersion(client: pg.Client): Promise<number> {
  const table = await client.query("SELECT WHERE to_regclass('migrations') IS NOT NULL");
  if (table.rowCount === 0) return 0;
  const { rows } = await client.query<{ version: number }>('SELECT max(version) AS version FROM migrations');
  return rows[0]?.version ?? 0;
}

/** Applies the missing migrations inside the caller's transaction, and returns the version that it found. */
export async function migrate(client: pg.Client): Promise<number> {
  const version = await schemaVersion(client);
  // A backup's snapshot would find a rewritten table empty.
  if (version < SCHEMA_VERSION) await client.query('SELECT pg_advisory_xact_lock_shared($1)', [Lock.tables]);
  if (version === 0) {
    const schema = await client.query('SELECT FROM pg_namespace WHERE nspname = $1', [SCHEMA]);
    if (schema.rowCount === 0) await client.query(`CREATE SCHEMA ${SCHEMA}`);
    await client.query('CREATE TABLE migrations (version integer PRIMARY KEY, applied timestamptz DEFAULT now())');
  }
  for (const name of MIGRATIONS.slice(version)) {
    await client.query(readFileSync(join(FOLDER, name), 'utf8'));
    await client.query('INSERT INTO migrations (version) VALUES ($1)', [Number.parseInt(name, 10)]);
  }
  return version;
}
