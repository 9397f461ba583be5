import pg from 'pg';

export const SCHEMA = 'aos2';

/** Advisory locks: the writer's; one that an activation's other connections share; and one that stays drops. */
export const Lock = { active: 0x616f7332, member: 0x616f7333, tables: 0x616f7334 } as const;

/** The `application_name` of PostgreSQL's programs in a backup or a restore. */
export const TOOL_NAME = 'aos2 tool';

export const NO_SUCH_TABLE = '42P01';

const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 120_000;
const UNREPLICATED = 'PostgreSQL gave up waiting for its synchronous standby, so a commit may not be replicated';

/** A frozen process must not keep a transaction open, and a replica must not acknowledge for an unflushed primary. */
const SESSION_SETTINGS = `
  SET search_path = ${SCHEMA};
  SET statement_timeout = 0;
  SET lock_timeout = 0;
  SET idle_session_timeout = 0;
  SET idle_in_transaction_session_timeout = '10s';
  SET default_transaction_isolation = 'read committed';
  SET jit = off;
  SET client_min_messages = warning;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply'`;

/** Every bigint in the schema is below 2^53. */
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

export async function connect(config: pg.ClientConfig, onError: (error: Error) => void): Promise<pg.Client> {
  const client = new pg.Client({
    application_name: 'aos2',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
    ...config,
    types,
  });
  client.on('error', onError);
  client.on('notice', ({ routine }) => {
    // When the wait for a synchronous standby is cancelled, PostgreSQL warns and then reports success.
    if (routine === 'SyncRepWaitForLSN') client.connection.emit('error', new Error(UNREPLICATED));
  });
  try {
    await client.connect();
    await client.query(SESSION_SETTINGS);
    return client;
  } catch (error) {
    hangUp(client);
    throw error;
  }
}

/** A goodbye to a server that does not answer would never end, so the socket is closed after it. */
export function hangUp(client: pg.Client): void {
  void client.end();
  client.connection.stream.destroy();
}

/**
 * A connection whose tasks run one at a time. A task that fails ends the whole store, whose owner then starts
 * afresh from what was committed, so its promise never settles and callers need no error path.
 */
export class Channel {
  private readonly client: pg.Client;
  private readonly fail: (error: Error) => void;
  private tail: Promise<unknown> = Promise.resolve();

  constructor(client: pg.Client, fail: (error: Error) => void) {
    this.client = client;
    this.fail = fail;
  }

  run<Result>(task: (client: pg.Client) => Result | Promise<Result>): Promise<Result> {
    const result = this.tail
      .then(() => task(this.client))
      .catch((error: Error) => {
        this.fail(error);
        return new Promise<never>(() => {});
      });
    this.tail = result.then(() => {});
    return result;
  }
}

/** Runs a transaction that commits only while no later activation has taken the database. */
export async function fenced(client: pg.Client, epoch: string, work: () => Promise<unknown>): Promise<void> {
  await client.query('BEGIN');
  try {
    const owner = await client.query('SELECT FROM node WHERE epoch = $1 FOR UPDATE', [epoch]);
    if (owner.rowCount === 0) throw new Error('Another process has become active on this database');
    await work();
  } catch (error) {
    await client.query('ROLLBACK');
    throw error;
  }
  await client.query('COMMIT');
}

/** As `fenced`, for work that drops a table. Returns false if a reader, such as a backup, holds that table. */
export async function fencedUnlessBusy(
  client: pg.Client,
  epoch: string,
  work: () => Promise<unknown>,
): Promise<boolean> {
  try {
    await fenced(client, epoch, async () => {
      await client.query(`SET LOCAL lock_timeout = '1ms'; SELECT pg_advisory_xact_lock_shared(${Lock.tables})`);
      await work();
    });
    return true;
  } catch (error) {
    if (error instanceof pg.DatabaseError && error.code === '55P03') return false;
    throw error;
  }
}
