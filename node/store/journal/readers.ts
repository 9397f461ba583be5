import pg from 'pg';
import { Refusal } from '../../message/index.ts';
import { connect, hangUp, NO_SUCH_TABLE } from '../database/channel.ts';

const CONNECTIONS_MAX = 2;
const WAITING_MAX = 256;
const IDLE_MS = 30_000;
const TRIES_MAX = 4;

/** The tables are young and have no statistics, and every query has an index made for it. */
const SETTINGS = `SET statement_timeout = '10s'; SET enable_seqscan = off; SET max_parallel_workers_per_gather = 0`;

/** A few connections for reading, whose failure ends nothing else. They stay a while, as a new one takes 10 ms to warm. */
export class Readers {
  private readonly database: pg.ClientConfig;
  private readonly idle = new Map<pg.Client, NodeJS.Timeout>();
  private readonly waiting: (() => void)[] = [];
  private busy = 0;
  private isClosed = false;

  constructor(database: pg.ClientConfig) {
    this.database = database;
  }

  /** Runs `work` on one snapshot, and again if a table is dropped under it. */
  async read<Result>(work: (client: pg.Client) => Promise<Result>): Promise<Result> {
    if (this.waiting.length >= WAITING_MAX) {
      throw new Refusal('limit-exceeded', `${WAITING_MAX} readings of the journal are waiting; try again later`);
    }
    if (this.busy < CONNECTIONS_MAX) this.busy++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      for (let tries = 1; ; tries++) {
        try {
          return await this.once(work);
        } catch (error) {
          if (tries === TRIES_MAX || !(error instanceof pg.DatabaseError && error.code === NO_SUCH_TABLE)) throw error;
        }
      }
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.busy--;
    }
  }

  close(): void {
    this.isClosed = true;
    for (const client of this.idle.keys()) this.end(client);
  }

  private async once<Result>(work: (client: pg.Client) => Promise<Result>): Promise<Result> {
    const [kept] = this.idle.keys();
    const client = kept ?? (await this.open());
    this.wake(client);
    try {
      await client.query(`${kept ? '' : `${SETTINGS}; `}BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`);
      const result = await work(client);
      await client.query('COMMIT');
      this.idle.set(client, setTimeout(() => this.end(client), IDLE_MS).unref());
      return result;
    } finally {
      if (this.isClosed || !this.idle.has(client)) this.end(client);
    }
  }

  private async open(): Promise<pg.Client> {
    const client = await connect(this.database, () => {});
    return client.on('error', () => this.end(client));
  }

  private wake(client: pg.Client): void {
    clearTimeout(this.idle.get(client));
    this.idle.delete(client);
  }

  private end(client: pg.Client): void {
    this.wake(client);
    hangUp(client);
  }
}
