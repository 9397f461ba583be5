import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { join } from './activation.ts';
import { Channel, connect, hangUp } from './channel.ts';
import { checkStillPrimary, type Primary } from './primary.ts';
import { type Stall, stallOf, Tenure } from './tenure.ts';

const PRIMARY_CHECK_MS = 4000;
const SESSION = 'SELECT pg_backend_pid() AS pid, extract(epoch FROM pg_postmaster_start_time())::text AS server';

interface Session {
  readonly pid: number;
  readonly server: string;
}

/** The connections of one activation, all to one run of one server. The first fault on any of them ends it. */
export class Connections {
  readonly failed: Promise<Error>;
  readonly database: pg.ClientConfig;
  readonly tenure: Tenure;
  /** Once it is set, further connections join this activation. */
  epoch: string | undefined;
  private readonly ended = new AbortController();
  private readonly guards = new Set<(error: Error) => void>();
  private readonly clients = new Set<pg.Client>();
  /** Of the first connection, which is the writer. */
  private writer: Session | undefined;

  constructor(primary: Primary, hosts: readonly pg.ClientConfig[]) {
    const { signal } = this.ended;
    this.database = primary.database;
    this.failed = new Promise((resolve) => signal.addEventListener('abort', () => resolve(signal.reason)));
    this.tenure = new Tenure(() => this.inquire(), this.fail);
    if (hosts.length > 1) this.followPrimary(primary, hosts).catch(this.fail);
  }

  get fault(): Error | undefined {
    return this.ended.signal.reason;
  }

  readonly fail = (error: Error): void => {
    if (this.fault) return;
    this.ended.abort(error);
    this.tenure.close();
    for (const reject of this.guards) reject(error);
    for (const client of this.clients) hangUp(client);
  };

  /** With `settings`, a connection for the log: it may send a statement before the previous one is answered. */
  async open(settings?: string): Promise<pg.Client> {
    const client = await this.connect({ ...this.database, pipeline: settings !== undefined }, this.fail);
    if (this.epoch) await join(client, this.epoch);
    if (settings) await client.query(settings);
    return client;
  }

  async channel(settings?: string): Promise<Channel> {
    const client = await this.open();
    if (settings) await client.query(settings);
    return new Channel(client, this.fail);
  }

  /** Runs `work` on a connection of its own, whose failure ends nothing else. */
  async aside<Result>(work: (client: pg.Client) => Promise<Result>, mayWrite = true): Promise<Result> {
    const client = await this.connect(this.database, () => {});
    try {
      if (mayWrite && this.epoch) await join(client, this.epoch);
      return await work(client);
    } finally {
      this.clients.delete(client);
      hangUp(client);
    }
  }

  /** A channel's task never settles after a fault, so whoever must go on waits through this. */
  guard<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.fault) reject(this.fault);
      this.guards.add(reject);
      void work.then(resolve, reject).finally(() => this.guards.delete(reject));
    });
  }

  close(): void {
    this.fail(new Error('The node is stopping'));
  }

  private async inquire(): Promise<Stall | undefined> {
    const { writer } = this;
    return writer && this.aside((client) => stallOf(client, writer.pid), false);
  }

  /** A name or a proxy may lead to another server from one moment to the next, and staged bodies would go astray. */
  private async connect(config: pg.ClientConfig, onError: (error: Error) => void): Promise<pg.Client> {
    this.ended.signal.throwIfAborted();
    const client = await connect(config, onError);
    this.clients.add(client);
    try {
      this.ended.signal.throwIfAborted();
      const session = (await client.query<Session>(SESSION)).rows[0] as Session;
      this.writer ??= session;
      if (session.server !== this.writer.server) this.fail(new Error('The address now leads to another PostgreSQL'));
      this.ended.signal.throwIfAborted();
      return client;
    } catch (error) {
      this.clients.delete(client);
      hangUp(client);
      throw error;
    }
  }

  /** A deposed primary may go on answering. */
  private async followPrimary(primary: Primary, hosts: readonly pg.ClientConfig[]): Promise<never> {
    for (;;) {
      await sleep(PRIMARY_CHECK_MS, undefined, { signal: this.ended.signal, ref: false });
      await checkStillPrimary(primary, hosts);
    }
  }
}
