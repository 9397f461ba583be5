import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type pg from 'pg';
import { findTools } from '../cluster/index.ts';
import { TOOL_NAME } from '../database/channel.ts';

const COMPLAINT_LENGTH_MAX = 2000;

export interface Tools {
  readonly folder: string;
  readonly environment: NodeJS.ProcessEnv;
  /** Ends a running tool. */
  readonly signal?: AbortSignal;
}

export interface RunningTool {
  readonly child: ChildProcessWithoutNullStreams;
  /** Rejects with the tool's last words. */
  readonly done: Promise<void>;
}

export async function majorOfServer(client: pg.Client): Promise<number> {
  const { rows } = await client.query("SELECT current_setting('server_version_num')::int / 10000 AS major");
  return rows[0].major;
}

/** The tools of the server's version, set to log in as `client` has. A command line would show the password to all. */
export async function toolsFor(client: pg.Client, database: pg.ClientConfig, signal: AbortSignal): Promise<Tools> {
  const environment = {
    PGHOST: client.host,
    PGPORT: String(client.port),
    PGUSER: client.user,
    PGPASSWORD: client.password ?? undefined,
    PGDATABASE: client.database,
    PGAPPNAME: TOOL_NAME,
    PGCONNECT_TIMEOUT: '10',
    ...tlsOf(client, new URLSearchParams(database.connectionString?.replace(/^[^?]*/, ''))),
  };
  return { folder: findTools(await majorOfServer(client)), environment, signal };
}

export function runTool({ folder, environment, signal }: Tools, name: string, parameters: string[]): RunningTool {
  const child = spawn(join(folder, name), parameters, { env: { PATH: process.env.PATH, ...environment }, signal });
  let complaint = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = (complaint + text).slice(-COMPLAINT_LENGTH_MAX);
  });
  // Its exit tells why it has stopped reading.
  child.stdin.on('error', () => {});
  const done = once(child, 'close').then(([status, cause]) => {
    if (status !== 0) throw new Error(`${name} failed: ${complaint.trim() || cause}`);
  });
  return { child, done };
}

/** The driver reads `require` as `verify-full`, and the tools must be no more trusting than the node. */
function tlsOf(client: pg.Client, query: URLSearchParams): NodeJS.ProcessEnv {
  if (!client.ssl) return { PGSSLMODE: 'disable' };
  const { rejectUnauthorized, checkServerIdentity } = client.ssl as { [setting: string]: unknown } & boolean;
  const own = { PGSSLCERT: query.get('sslcert') ?? undefined, PGSSLKEY: query.get('sslkey') ?? undefined };
  if (rejectUnauthorized === false) return { ...own, PGSSLMODE: 'require' };
  const PGSSLMODE = checkServerIdentity ? 'verify-ca' : 'verify-full';
  return { ...own, PGSSLMODE, PGSSLROOTCERT: query.get('sslrootcert') ?? process.env.PGSSLROOTCERT ?? 'system' };
}
