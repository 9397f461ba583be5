import type { ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { freePort } from '../../node/cli/demo/ports.ts';
import { Home } from '../../node/store/cluster/home.ts';
import { findBinaries } from '../../node/store/cluster/index.ts';
import { SERVER_SETTINGS } from '../../node/store/cluster/settings.ts';
import { LOOPBACK } from '../processes.ts';
import { until } from './waiting.ts';

/** Of every login in one run. */
export const PASSWORD: string = randomBytes(12).toString('hex');

const ROLE = 'aos2';

export function databaseUrl(ports: readonly number[], database = 'postgres'): string {
  return `postgres://${ROLE}:${PASSWORD}@${ports.map((port) => `${LOOPBACK}:${port}`).join(',')}/${database}`;
}

export async function query<Row extends pg.QueryResultRow>(config: pg.ClientConfig, text: string): Promise<Row[]> {
  const client = new pg.Client({ ...config, connectionTimeoutMillis: 30_000 }).on('error', () => {});
  await client.connect();
  return (await client.query<Row>(text).finally(() => client.end())).rows;
}

/** A PostgreSQL server on a loopback port, as an operator would run it for `database:`. */
export class Postgres {
  readonly port: number;
  readonly connection: pg.ClientConfig;
  private readonly home: Home;
  private readonly data: string;
  private readonly logFile: string;
  private readonly binaries = findBinaries();
  private readonly settings: Record<string, string | number>;
  private postmaster: ChildProcess | undefined;

  static async at(folder: string, settings: Record<string, string | number>): Promise<Postgres> {
    return new Postgres(folder, await freePort(), settings);
  }

  private constructor(folder: string, port: number, settings: Record<string, string | number>) {
    this.port = port;
    this.connection = { connectionString: databaseUrl([port]) };
    this.home = new Home(folder);
    this.data = join(this.home.serverPath, 'data');
    this.logFile = `${folder}.log`;
    this.settings = { ...SERVER_SETTINGS, listen_addresses: LOOPBACK, port, unix_socket_directories: '', ...settings };
  }

  get pid(): number {
    if (!this.running) throw new Error(`PostgreSQL has ended; see ${this.logFile}`);
    return this.postmaster?.pid as number;
  }

  private get running(): boolean {
    return this.postmaster?.exitCode === null && this.postmaster.signalCode === null;
  }

  async create(): Promise<void> {
    writeFileSync(join(this.home.path, 'password'), PASSWORD, { mode: 0o644 });
    const login = [`--username=${ROLE}`, '--auth=scram-sha-256', `--pwfile=${join(this.home.serverPath, 'password')}`];
    await this.run('initdb', ['-D', this.data, '--encoding=UTF8', '--locale=C', '--no-sync', ...login]);
    await this.start();
  }

  /** Discards what it has, and becomes a standby. */
  async follow(primary: Postgres): Promise<void> {
    rmSync(join(this.home.path, 'data'), { recursive: true, force: true, maxRetries: 10 });
    const options = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync', '--no-manifest'];
    await this.run('pg_basebackup', ['-D', this.data, '-d', databaseUrl([primary.port]), ...options]);
    await this.start();
  }

  /** A server that was just killed holds its shared memory for a moment, so a start may have to be repeated. */
  async start(): Promise<void> {
    const settings = Object.entries(this.settings).map(([name, value]) => `--${name}=${value}`);
    await until(`the PostgreSQL of ${this.logFile} answers`, async () => {
      if (!this.running) this.postmaster = await this.spawn('postgres', ['-D', this.data, ...settings]);
      return query(this.connection, 'SELECT').then(Boolean, () => false);
    });
  }

  /** An immediate stop: no checkpoint, and a crash recovery at the next start. */
  async stop(): Promise<void> {
    if (!this.postmaster || !this.running) return;
    this.postmaster.kill('SIGQUIT');
    await once(this.postmaster, 'exit');
  }

  private async run(program: string, parameters: readonly string[]): Promise<void> {
    const [status] = await once(await this.spawn(program, parameters), 'exit');
    if (status !== 0) throw new Error(`${program} failed; see ${this.logFile}`);
  }

  private spawn(program: string, parameters: readonly string[]): Promise<ChildProcess> {
    const output = openSync(this.logFile, 'a');
    return this.home.spawn(join(this.binaries, program), parameters, output).finally(() => closeSync(output));
  }
}
