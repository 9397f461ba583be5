import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import type { NodeStatus } from '../../node/admin/status.ts';
import { ask } from '../http.ts';
import { NODE_COMMAND } from '../paths.ts';
import { Daemon, signal } from '../processes.ts';
import { sum } from '../statistics.ts';
import { family, readProc } from '../usage.ts';
import { PASSWORD } from './broker.ts';

export const ADMIN = 'admin';
const CLUSTER_FOLDER = join('data', 'postgres', 'data');

/** Identity and addresses only, so that every other setting keeps its default. */
export interface NodeConfig {
  readonly node: string;
  readonly listen: { readonly amqp: string; readonly http: string; readonly plain?: readonly string[] };
  readonly tls?: { readonly cert: string; readonly key: string };
  readonly parent?: { readonly node: string; readonly urls: readonly string[]; readonly password: string };
  readonly children?: readonly { readonly node: string; readonly password: string }[];
  readonly topics?: readonly { readonly name: string; readonly readers: readonly string[] }[];
  readonly subscribers?: readonly {
    readonly address: string;
    readonly password?: string;
    readonly passwordHash?: string;
  }[];
}

/** One `aos2 start` with its private PostgreSQL. */
export class NodeProcess {
  readonly config: NodeConfig;
  private readonly directory: string;
  private readonly flags: readonly string[];
  private daemon: Daemon;

  /** Starts the process; `ready` waits for it. */
  constructor(parentDirectory: string, config: NodeConfig, flags: readonly string[]) {
    this.config = config;
    this.flags = flags;
    this.directory = join(parentDirectory, config.node);
    mkdirSync(this.directory);
    const rest = { data: join(this.directory, 'data'), admins: [{ name: ADMIN, password: PASSWORD }] };
    writeFileSync(this.configFile, stringify({ ...config, ...rest }), { mode: 0o600 });
    this.daemon = this.launch();
  }

  get configFile(): string {
    return join(this.directory, 'node.yaml');
  }

  get pid(): number {
    return this.daemon.pid;
  }

  async ready(): Promise<void> {
    await this.daemon.until(
      'ready',
      async () => (await this.get('/health/ready').catch(() => undefined)) !== undefined,
    );
  }

  async linked(): Promise<void> {
    await this.daemon.until('linked', async () => {
      const { links } = await this.status();
      return links.length > 0 && links.every(({ state }) => state === 'up');
    });
  }

  async status(): Promise<NodeStatus> {
    return JSON.parse(await this.get('/api/status')) as NodeStatus;
  }

  async expectWaiting(expected: number, when: string): Promise<void> {
    const waiting = sum((await this.status()).queues.map(({ messages }) => messages));
    if (waiting !== expected) throw new Error(`The node reports ${waiting} waiting messages ${when}, not ${expected}.`);
  }

  /** PostgreSQL has a session of its own, so SIGKILL leaves it running for the new process to adopt. */
  async restart(how: 'SIGTERM' | 'SIGKILL'): Promise<{ stopSeconds: number; readySeconds: number }> {
    const signalled = performance.now();
    await this.daemon.stop(how);
    const launched = performance.now();
    this.daemon = this.launch();
    await this.ready();
    return { stopSeconds: (launched - signalled) / 1000, readySeconds: (performance.now() - launched) / 1000 };
  }

  postgresVersion(): string {
    return readFileSync(join(this.directory, CLUSTER_FOLDER, 'PG_VERSION'), 'utf8').trim();
  }

  postgresPids(): number[] {
    const postmaster = this.postmaster();
    return postmaster === undefined ? [] : family(postmaster);
  }

  async stop(): Promise<void> {
    await this.daemon.stop('SIGTERM');
    // Only a node that was killed or has crashed leaves its PostgreSQL behind.
    for (let pid = this.postmaster(); pid !== undefined; pid = this.postmaster()) {
      signal(pid, 'SIGQUIT');
      await sleep(100);
    }
  }

  private postmaster(): number | undefined {
    const file = join(this.directory, CLUSTER_FOLDER, 'postmaster.pid');
    if (!existsSync(file)) return undefined;
    const pid = Number.parseInt(readFileSync(file, 'utf8'), 10);
    return readProc(pid, 'cmdline').includes('postgres') ? pid : undefined;
  }

  private launch(): Daemon {
    const parameters = [...this.flags, NODE_COMMAND, 'start', '--config', this.configFile];
    return new Daemon(this.config.node, { program: process.execPath, parameters, directory: this.directory });
  }

  get(path: string): Promise<string> {
    return this.request('GET', path);
  }

  async request(method: string, path: string, document?: object): Promise<string> {
    const login = { url: `http://${this.config.listen.http}`, user: ADMIN, password: PASSWORD };
    return (await ask(login, method, path, document && JSON.stringify(document))).text;
  }
}
