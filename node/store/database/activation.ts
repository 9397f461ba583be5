import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Address } from '../../message/index.ts';
import { migrate, SCHEMA_VERSION, schemaVersion } from '../migrations.ts';
import { Lock, TOOL_NAME } from './channel.ts';
import { NO_STANDBY, SILENCE_MS_MAX, STALLED_MS, TENURE_MS, type Tenure } from './tenure.ts';

/** A fault that waiting will not cure. */
export class UnusableDatabase extends Error {}

export interface Activation {
  readonly epoch: string;
  /** Where the last checkpoint ends in the log. */
  readonly segment: number;
  readonly at: number;
  readonly nextSeq: number;
  /** The version that it found, which wrote the log. */
  readonly formerSchema: number;
}

export interface Epoch {
  readonly id: string;
  readonly firstSeq: number;
}

/** The marks whose names start so, as of the active process's last checkpoint. */
export type MarkReader = <Value>(prefix: string) => Promise<Map<string, Value>>;

export const EPOCHS_KEPT = 1000;

const LOCK_RETRY_MS = 200;
const EVICTION_MS_MAX = 2000;
const SERVER_VERSION_MIN = 140_000;
/** Wrong password or role, no such database, and missing privileges. */
const HOPELESS_CODES = ['28000', '28P01', '3D000', '42501'];

export function isUnusable(error: unknown): boolean {
  return (
    error instanceof UnusableDatabase ||
    (error instanceof pg.DatabaseError && HOPELESS_CODES.includes(error.code ?? ''))
  );
}

/**
 * Makes this connection the database's only writer, waiting as the standby while another is. The lock goes with the
 * connection, which the server ends when a frozen process stops using it.
 *
 * This also settles every commit whose outcome was unknown. The earlier writer's session has ended, so what it wrote is
 * visible or gone for good. What is visible may not be replicated, but the new epoch follows it in the write-ahead log,
 * and nothing is served until a synchronous standby has that.
 */
export async function activate(
  writer: pg.Client,
  node: Address,
  tenure: Tenure,
  onStandby: (marksUnder: MarkReader) => Promise<void> | void,
): Promise<Activation> {
  await checkServer(writer);
  await writer.query(`SET idle_session_timeout = ${SILENCE_MS_MAX}`);
  for (;;) {
    const sentAt = performance.now();
    const lock = await writer.query('SELECT WHERE pg_try_advisory_lock($1)', [Lock.active]);
    tenure.renew(sentAt);
    await checkOwner(writer, node);
    if (lock.rowCount === 1) break;
    await checkHolder(writer);
    await onStandby((prefix) => checkpointedMarks(writer, prefix));
    await sleep(LOCK_RETRY_MS);
  }
  const epoch = randomBytes(6).toString('hex');
  // Their transactions would hold up the new epoch.
  await evictMembers(writer, 0);
  await writer.query('BEGIN');
  const formerSchema = await migrate(writer);
  await writer.query('INSERT INTO node SELECT $1, $2, 1, 0, 1 WHERE NOT EXISTS (SELECT FROM node)', [node.key, epoch]);
  const { rows } = await writer.query<Activation>(
    'UPDATE node SET epoch = $1 RETURNING epoch, segment, at, next_seq AS "nextSeq"',
    [epoch],
  );
  await writer.query('COMMIT');
  await evictMembers(writer, EVICTION_MS_MAX);
  return { ...(rows[0] as Activation), formerSchema };
}

async function checkpointedMarks<Value>(client: pg.Client, prefix: string): Promise<Map<string, Value>> {
  if ((await schemaVersion(client)) < SCHEMA_VERSION) return new Map();
  const { rows } = await client.query('SELECT name, value FROM marks WHERE starts_with(name, $1)', [prefix]);
  return new Map(rows.map(({ name, value }) => [name, JSON.parse(value)]));
}

/** Makes a connection one that the next activation ends. If it comes too late for that, it finds another epoch. */
export async function join(client: pg.Client, epoch: string): Promise<void> {
  await client.query('SELECT pg_advisory_lock_shared($1)', [Lock.member]);
  const owner = await client.query('SELECT FROM node WHERE epoch = $1', [epoch]);
  if (owner.rowCount === 0) throw new Error('Another process has become active on this database');
}

/** Adds this activation to the history, in place of any that queued nothing, and returns it oldest first. */
export async function recordEpoch(writer: pg.Client, epoch: Epoch): Promise<Epoch[]> {
  await writer.query(
    'INSERT INTO epochs (first_seq, id) VALUES ($1, $2) ON CONFLICT (first_seq) DO UPDATE SET id = $2, started = now()',
    [epoch.firstSeq, epoch.id],
  );
  const { rows } = await writer.query<Epoch>(
    'SELECT id, first_seq AS "firstSeq" FROM epochs ORDER BY first_seq DESC LIMIT $1',
    [EPOCHS_KEPT],
  );
  return rows.reverse();
}

/** The sessions of this role that hold a lock. */
function holdersOf(lock: number): string {
  return `pg_locks JOIN pg_stat_activity USING (pid)
          WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (0, ${lock}, 1) AND granted
            AND database = datid AND datname = current_database() AND usename = session_user`;
}

function evictMembers(client: pg.Client, waitMs: number): Promise<unknown> {
  return client.query(`SELECT pg_terminate_backend(pid, ${waitMs}) FROM ${holdersOf(Lock.member)}`);
}

/**
 * The server's own timeout does not run for a writer that was cut off in the middle of a statement or its answer. A
 * restore looks the same while it reads a large table.
 */
async function checkHolder(client: pg.Client): Promise<void> {
  const { rows } = await client.query<{ pid: number; stalledMs: number; event: string }>(
    `SELECT pid, ${STALLED_MS} AS "stalledMs", wait_event AS event
     FROM ${holdersOf(Lock.active)} AND state <> 'idle' AND application_name <> $1`,
    [TOOL_NAME],
  );
  for (const { pid, stalledMs, event } of rows) {
    if (event === 'SyncRep' && stalledMs > TENURE_MS / 2) throw new Error(NO_STANDBY);
    if (stalledMs > SILENCE_MS_MAX) await client.query('SELECT pg_terminate_backend($1)', [pid]);
  }
}

async function checkServer(client: pg.Client): Promise<void> {
  const { rows } = await client.query(`
    SELECT current_setting('server_version_num')::int AS version, current_setting('fsync') AS fsync,
           current_setting('server_encoding') AS encoding, pg_is_in_recovery() AS replica`);
  const { version, fsync, encoding, replica } = rows[0];
  if (version < SERVER_VERSION_MIN) throw new UnusableDatabase('The node needs PostgreSQL 14 or later');
  if (fsync !== 'on') {
    throw new UnusableDatabase(
      'PostgreSQL runs with fsync off, so a power cut would lose confirmed messages. Set fsync = on in postgresql.conf',
    );
  }
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    throw new UnusableDatabase(`The database has the encoding ${encoding}. Create it with ENCODING 'UTF8'`);
  }
  if (replica) throw new Error('The database is a read-only replica');
}

async function checkOwner(client: pg.Client, node: Address): Promise<void> {
  const version = await schemaVersion(client);
  if (version > SCHEMA_VERSION) {
    throw new UnusableDatabase(
      `The database has schema version ${version}, and this release knows ${SCHEMA_VERSION}. Run a newer release, ` +
        'or go back with "aos2 restore" and a backup from before the upgrade',
    );
  }
  if (version > 0) await checkName(client, node);
}

export async function checkName(client: pg.Client, node: Address): Promise<void> {
  const { rows } = await client.query<{ name: string }>('SELECT name FROM node WHERE name <> $1', [node.key]);
  if (rows[0]) {
    throw new UnusableDatabase(`The database belongs to node ${rows[0].name}. Give ${node.text} a database of its own`);
  }
}
