import { existsSync } from 'node:fs';
import type { Server as Listener } from 'node:net';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { Logger } from 'pino';
import { Server } from './server.ts';
import { SocketDirectory } from './socket-directory.ts';
import type { Upgrade } from './upgrade.ts';

const RETRY_DELAY_MS = 2000;
const LOG_CHECK_INTERVAL_MS = 1000;

/**
 * A PostgreSQL server in a directory, kept running for as long as any process uses it. Each user holds an idle
 * connection, whose end tells at once that the server has died.
 */
export class PrivateCluster {
  readonly connection: pg.ClientConfig;
  private readonly peers: SocketDirectory;
  private readonly server: Server;
  private readonly log: Logger;
  private readonly logTimer: NodeJS.Timeout;
  private membership: Listener | undefined;
  private sentinel: pg.Client | undefined;
  private revival: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;

  static async start(directory: string, log: Logger): Promise<PrivateCluster> {
    const cluster = new PrivateCluster(resolve(directory), log);
    try {
      cluster.membership = await cluster.peers.join('user');
      await cluster.watch();
    } catch (error) {
      await cluster.stop();
      throw error;
    }
    return cluster;
  }

  /** Stops a server that a killed node left running. */
  static async stopIfUnused(directory: string, log: Logger): Promise<void> {
    await new PrivateCluster(resolve(directory), log).stop();
  }

  static exists(directory: string): boolean {
    return existsSync(join(directory, 'postgres'));
  }

  /** To the newest major version at hand. A node that starts meanwhile waits. */
  static async upgrade(directory: string, oldBinaries: string | undefined, log: Logger): Promise<Upgrade> {
    const cluster = new PrivateCluster(resolve(directory), log);
    const { peers, server } = cluster;
    try {
      return await peers.exclusively(async () => {
        if ((await peers.members('user')).length === 0) return server.upgrade(oldBinaries);
        throw new Error(`A process is using the PostgreSQL in ${directory}. Stop the node and its standby first`);
      });
    } finally {
      await cluster.stop();
    }
  }

  private constructor(directory: string, log: Logger) {
    this.peers = new SocketDirectory(join(directory, 'run'));
    this.server = new Server(directory, log);
    this.connection = this.server.connection;
    this.log = log;
    this.logTimer = setInterval(() => this.rotateLog(), LOG_CHECK_INTERVAL_MS).unref();
  }

  /** Stops the server unless another process uses it. */
  stop(): Promise<void> {
    this.stopping ??= this.leave();
    return this.stopping;
  }

  private async leave(): Promise<void> {
    clearInterval(this.logTimer);
    await this.revival;
    await this.sentinel?.end();
    this.membership?.close();
    await this.peers.exclusively(async () => {
      if ((await this.peers.members('user')).length === 0) await this.server.stop();
    });
    this.server.close();
    this.peers.close();
  }

  private async watch(): Promise<void> {
    this.sentinel = await this.peers.exclusively(() => this.server.connect());
    this.sentinel.once('end', () => {
      if (!this.stopping) this.revival = this.revive();
    });
  }

  private async revive(): Promise<void> {
    this.log.warn('lost the private PostgreSQL; bringing it back');
    while (!this.stopping) {
      try {
        await this.watch();
        this.log.info('the private PostgreSQL is back');
        return;
      } catch (error) {
        this.log.error({ cause: (error as Error).message }, 'cannot restart the private PostgreSQL; trying again');
        await sleep(RETRY_DELAY_MS);
      }
    }
  }

  private rotateLog(): void {
    try {
      this.server.output.rotate();
    } catch (error) {
      this.log.warn({ cause: (error as Error).message }, "cannot keep a copy of PostgreSQL's log");
    }
  }
}
