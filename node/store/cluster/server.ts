import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Logger } from 'pino';
import { findBinaries, findForUpgrade } from './binaries.ts';
import { Home } from './home.ts';
import { findProcesses, signalAll } from './processes.ts';
import { ServerLog } from './server-log.ts';
import { DATABASE, PORT, ROLE, SERVER_SETTINGS, SOCKET_NAME } from './settings.ts';
import { isListening } from './socket-directory.ts';
import { checksumOptions, finishSwap, majorOfData, swapIn, type Upgrade, upgradeParameters } from './upgrade.ts';

const POLL_MS = 20;
const CONNECT_TIMEOUT_MS = 10_000;
/** A server that was just killed holds its shared memory for a moment after its processes have gone from view. */
const START_ATTEMPTS_MAX = 3;
const SHUTDOWN_STEPS: readonly (readonly [NodeJS.Signals, waitMs: number])[] = [
  ['SIGINT', 60_000],
  ['SIGQUIT', 10_000],
];
/** SQLSTATE classes that waiting does not cure: no such role, no such database. */
const LASTING_FAULT = /^(28|3D)/;

/** One PostgreSQL server's files and processes. The caller keeps other processes from starting or stopping it too. */
export class Server {
  readonly connection: pg.ClientConfig;
  readonly output: ServerLog;
  private readonly home: Home;
  private readonly data: string;
  private readonly log: Logger;

  constructor(directory: string, log: Logger) {
    this.home = new Home(join(directory, 'postgres'));
    this.output = new ServerLog(join(directory, 'postgres.log'));
    this.data = join(this.home.path, 'data');
    this.connection = { host: this.home.clientPath, port: PORT, user: ROLE, database: DATABASE, ssl: false };
    this.log = log;
  }

  /** Creates, starts or adopts the server as needed, and waits through recovery for as long as it stays alive. */
  async connect(binaries?: string): Promise<pg.Client> {
    finishSwap(this.home);
    if (!existsSync(this.data)) await this.create();
    let launched: ChildProcess | undefined;
    for (let attempts = 0; ; await sleep(POLL_MS)) {
      const client = new pg.Client({ ...this.connection, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
      // Every error is followed by 'end', which is what the caller waits for.
      client.on('error', () => {});
      try {
        await client.connect();
        return client;
      } catch (error) {
        if (error instanceof pg.DatabaseError && LASTING_FAULT.test(error.code ?? '')) throw error;
      }
      if (launched?.exitCode === null && launched.signalCode === null) continue;
      if (await this.isAlive()) continue;
      if (attempts === START_ATTEMPTS_MAX) throw this.output.failure('PostgreSQL did not start');
      await sleep(200 * attempts++);
      launched = await this.launch(binaries ?? findBinaries(majorOfData(this.data)));
    }
  }

  async stop(): Promise<void> {
    if (!existsSync(this.data)) return;
    for (const [signal, waitMs] of SHUTDOWN_STEPS) {
      signalAll(this.postmasters(), signal);
      const deadline = Date.now() + waitMs;
      while (this.postmasters().length > 0 && Date.now() < deadline) await sleep(POLL_MS);
    }
    signalAll(this.postmasters(), 'SIGKILL');
    signalAll(findProcesses(this.name()).children, 'SIGKILL');
  }

  /** pg_upgrade copies the data, so the old cluster stays whole whatever happens. */
  async upgrade(oldFolder: string | undefined): Promise<Upgrade> {
    finishSwap(this.home);
    const [old, next] = findForUpgrade(majorOfData(this.data), oldFolder);
    const kept = `${this.data}-${old.major}`;
    if (existsSync(kept)) throw new Error(`${kept} is left from an earlier upgrade. Move it away first`);
    // It must have been shut down cleanly.
    await (await this.connect(old.folder)).end();
    await this.stop();
    const draft = await this.draft(next.folder, checksumOptions(old.folder, this.data, next.major));
    const parameters = upgradeParameters(this.home, old.folder, next.folder, draft);
    const failure = 'The upgrade failed, and the data is as it was';
    try {
      await this.run(join(next.folder, 'pg_upgrade'), parameters, failure, this.home.serverPath);
      swapIn(this.home, draft, kept);
    } finally {
      rmSync(join(this.home.path, draft), { recursive: true, force: true });
    }
    return { fromMajor: old.major, toMajor: next.major, kept };
  }

  close(): void {
    this.home.close();
    this.output.close();
  }

  /** Unique among the machine's running clusters, also between a cluster and a copy of it. */
  private name(): string {
    const { dev, ino } = statSync(this.data, { bigint: true });
    return `aos2-${dev}-${ino}`;
  }

  private postmasters(): number[] {
    return findProcesses(this.name()).postmasters;
  }

  /** The socket also reveals a server that was started in another container. */
  private async isAlive(): Promise<boolean> {
    return this.postmasters().length > 0 || (await isListening(join(this.home.clientPath, SOCKET_NAME)));
  }

  /** The cluster gets its final name only when complete and flushed, so a crash leaves no half of one. */
  private async create(): Promise<void> {
    const binaries = findBinaries();
    this.log.info({ directory: this.home.path }, 'creating a private PostgreSQL cluster');
    renameSync(join(this.home.path, await this.draft(binaries, [])), this.data);
    this.home.flush();
  }

  /** Makes an empty cluster, and returns its name. */
  private async draft(binaries: string, further: readonly string[]): Promise<string> {
    for (const name of readdirSync(this.home.path).filter((entry) => entry.startsWith('draft-'))) {
      rmSync(join(this.home.path, name), { recursive: true, force: true, maxRetries: 10 });
    }
    const draft = `draft-${Date.now()}`;
    const options = [`--username=${ROLE}`, '--encoding=UTF8', '--locale=C', '--auth-local=trust', '--auth-host=reject'];
    const target = `--pgdata=${join(this.home.serverPath, draft)}`;
    await this.run(
      join(binaries, 'initdb'),
      [target, ...options, ...further],
      'PostgreSQL could not create its cluster',
    );
    return draft;
  }

  private async run(program: string, parameters: readonly string[], failure: string, cwd?: string): Promise<void> {
    const [exitCode] = await once(await this.home.spawn(program, parameters, this.output.descriptor, cwd), 'exit');
    if (exitCode !== 0) throw this.output.failure(failure);
  }

  private async launch(binaries: string): Promise<ChildProcess> {
    this.clearRemains();
    const settings = {
      cluster_name: this.name(),
      ...SERVER_SETTINGS,
      port: PORT,
      unix_socket_directories: `"${this.home.serverPath.replaceAll('"', '""')}"`,
    };
    const parameters = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    parameters.push('-D', join(this.home.serverPath, 'data'));
    const child = await this.home.spawn(join(binaries, 'postgres'), parameters, this.output.descriptor);
    child.unref();
    this.log.info({ postgresPid: child.pid }, 'starting PostgreSQL');
    return child;
  }

  /** PostgreSQL refuses to start beside an orphaned backend, or while any process of its user has the old pid. */
  private clearRemains(): void {
    signalAll(findProcesses(this.name()).children, 'SIGKILL');
    const lastCommand = join(this.data, 'postmaster.opts');
    // A server that an operator started by hand is invisible to `isAlive`, so its lock is left for PostgreSQL to judge.
    if (!existsSync(lastCommand) || readFileSync(lastCommand, 'utf8').includes('--cluster_name=aos2-')) {
      rmSync(join(this.data, 'postmaster.pid'), { force: true });
    }
    rmSync(join(this.home.path, `${SOCKET_NAME}.lock`), { force: true });
  }
}
