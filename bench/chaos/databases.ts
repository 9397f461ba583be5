import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type pg from 'pg';
import { pino } from 'pino';
import { PrivateCluster } from '../../node/store/cluster/index.ts';
import { Postgres, query } from './postgres.ts';
import { until } from './waiting.ts';

const QUIET = pino({ enabled: false });
/** No commit returns without a standby, so whichever is promoted has everything that was confirmed. */
const REPLICATION = { synchronous_standby_names: '*', wal_keep_size: '512MB', wal_retrieve_retry_interval: '200ms' };

export interface Database {
  /** The process id of the server that takes commits. */
  postmaster(): number;
  /** After that server has ended. */
  revive(): Promise<void>;
  query<Row extends pg.QueryResultRow>(text: string): Promise<Row[]>;
  stop(): Promise<void>;
}

/** The server that a node with `data:` runs for itself. */
export class OwnDatabase implements Database {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  postmaster(): number {
    const pid = Number.parseInt(readFileSync(join(this.folder, 'postgres/data/postmaster.pid'), 'utf8'), 10);
    // The file outlives a killed server, whose process id may since have gone to another program.
    if (realpathSync(`/proc/${pid}/cwd`) === realpathSync(join(this.folder, 'postgres/data'))) return pid;
    throw new Error(`The PostgreSQL in ${this.folder} has ended`);
  }

  /** That is the node's job. */
  async revive(): Promise<void> {}

  async query<Row extends pg.QueryResultRow>(text: string): Promise<Row[]> {
    const cluster = await PrivateCluster.start(this.folder, QUIET);
    return query<Row>(cluster.connection, text).finally(() => cluster.stop());
  }

  stop(): Promise<void> {
    return PrivateCluster.stopIfUnused(this.folder, QUIET);
  }
}

/** A primary with a synchronous standby. */
export class ReplicatedDatabase implements Database {
  primary: Postgres;
  standby: Postgres;

  static async at(folder: string): Promise<ReplicatedDatabase> {
    const server = (name: string): Promise<Postgres> => Postgres.at(join(folder, name), REPLICATION);
    return new ReplicatedDatabase(await server('postgres-1'), await server('postgres-2'));
  }

  private constructor(primary: Postgres, standby: Postgres) {
    this.primary = primary;
    this.standby = standby;
  }

  async create(): Promise<void> {
    await this.primary.create();
    await this.standby.follow(this.primary);
  }

  postmaster(): number {
    return this.primary.pid;
  }

  revive(): Promise<void> {
    return this.primary.start();
  }

  /** The old primary may have commits that nobody was told of, so it starts again from a copy of the new one. */
  async failOver(): Promise<void> {
    await this.primary.stop();
    [this.primary, this.standby] = [this.standby, this.primary];
    await this.query('SELECT pg_promote(false)');
    await until('the standby is promoted', async () => {
      return (await this.query('SELECT WHERE NOT pg_is_in_recovery()')).length > 0;
    });
    await this.standby.follow(this.primary);
  }

  query<Row extends pg.QueryResultRow>(text: string): Promise<Row[]> {
    return query<Row>(this.primary.connection, text);
  }

  async stop(): Promise<void> {
    await Promise.all([this.primary.stop(), this.standby.stop()]);
  }
}
