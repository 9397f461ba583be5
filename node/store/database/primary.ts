import pg from 'pg';
import { isUnusable } from './activation.ts';
import { connect, hangUp } from './channel.ts';

/** A host that stays silent must not hold up the others for long. */
const PROBE_TIMEOUT_MS = 3000;

/** Each promotion starts a higher timeline, whose number leads the names of the write-ahead log's files. */
const TIMELINE = `
  SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint AS timeline
  WHERE NOT pg_is_in_recovery() AND current_setting('transaction_read_only') = 'off'`;

export interface Primary {
  readonly database: pg.ClientConfig;
  readonly timeline: number;
}

/** The host that takes writes. Of two that do, one is a deposed primary that has not learnt it yet. */
export async function findPrimary(hosts: readonly pg.ClientConfig[]): Promise<Primary> {
  if (hosts.length === 1) return { database: hosts[0] as pg.ClientConfig, timeline: 0 };
  const answers = await Promise.all(hosts.map((host) => probe(host).catch((error: Error) => error)));
  const [newest] = answers.filter((answer) => 'timeline' in answer).sort((a, b) => b.timeline - a.timeline);
  if (newest) return newest;
  if (answers.every(isUnusable)) throw answers[0];
  const causes = (answers as NodeJS.ErrnoException[]).map(
    ({ message, code }, place) => `${nameOf(hosts[place] as pg.ClientConfig)}: ${message || code}`,
  );
  throw new Error(`No host is the primary. ${causes.join('; ')}`);
}

/** Throws if another host has been promoted since. */
export async function checkStillPrimary(primary: Primary, hosts: readonly pg.ClientConfig[]): Promise<void> {
  const others = hosts.filter((host) => host !== primary.database);
  for (const other of await Promise.all(others.map((host) => probe(host).catch(() => undefined)))) {
    if (other && other.timeline > primary.timeline) throw new Error(`${nameOf(other.database)} has become the primary`);
  }
}

/** Without the login. */
export function nameOf(database: pg.ClientConfig): string {
  const { host, port } = new pg.Client(database);
  return `${host}:${port}`;
}

async function probe(database: pg.ClientConfig): Promise<Primary> {
  const timeouts = { connectionTimeoutMillis: PROBE_TIMEOUT_MS, query_timeout: PROBE_TIMEOUT_MS };
  const client = await connect({ ...database, ...timeouts }, () => {});
  try {
    const [row] = (await client.query<{ timeline: number }>(TIMELINE)).rows;
    if (!row) throw new Error('it is read-only');
    return { database, timeline: row.timeline };
  } finally {
    hangUp(client);
  }
}
