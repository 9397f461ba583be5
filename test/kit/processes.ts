import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { NodeProcess } from '../../node/cli/demo/node-process.ts';
import { freePort } from '../../node/cli/demo/ports.ts';
import { PrivateCluster } from '../../node/store/cluster/index.ts';
import { scratchDirectory } from './scratch.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const MAIN = join(ROOT, 'dist/node/cli/main.js');
/** Of every subscriber, link and admin in this kit's configs. */
export const PASSWORD = 'пароль 0123';

type Keys = Record<string, unknown>;

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  uid?: number;
}

/** Starts a program in a process group of its own, which gets SIGTERM if it outlasts the test. */
export function launch(program: string, parameters: string[], { env, ...options }: RunOptions = {}) {
  const child = spawn(program, parameters, { ...options, env: { ...process.env, ...env }, detached: true });
  const [out, err]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on('data', (chunk) => out.push(chunk));
  child.stderr.on('data', (chunk) => err.push(chunk));
  child.stdin.on('error', () => {});
  const output = () => {
    const bytes = Buffer.concat(out);
    return { bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() };
  };
  let ended = false;
  const finished = once(child, 'close').then(([status]) => {
    ended = true;
    return { status: status as number | null, ...output() };
  });
  /** Signals the whole group, as a terminal does. */
  const signal = (name: NodeJS.Signals) => {
    if (!ended) process.kill(-(child.pid as number), name);
    return finished;
  };
  onTestFinished(async () => void (await signal('SIGTERM')));
  return { child, output, finished, signal, ended: () => ended };
}

/** Runs the built `aos2` command to its end. */
export function aos2(parameters: string[], options: RunOptions & { input?: string | Buffer } = {}) {
  const { child, finished } = launch(process.execPath, [MAIN, ...parameters], options);
  child.stdin.end(options.input);
  return finished;
}

/** A real node with a private PostgreSQL, on ports that stay the same over restarts. It ends with the test. */
export class SpawnedNode {
  readonly folder = scratchDirectory();
  readonly configFile = join(this.folder, 'aos2.yaml');
  readonly data = join(this.folder, 'data');
  readonly name: string;
  readonly amqpPort: number;
  readonly httpPort: number;
  /** The one started last. */
  process!: NodeProcess;
  private readonly processes: NodeProcess[] = [];
  private keys: Keys;

  /** Writes the config, with the admin `admin` and the subscribers `NAME.A` and `NAME.B`, and starts nothing. */
  static async create(name: string, keys: Keys = {}) {
    const node = new SpawnedNode(name, await freePort(), await freePort());
    node.configure(keys);
    return node;
  }

  static async start(name: string, keys: Keys = {}) {
    const node = await SpawnedNode.create(name, keys);
    await node.start();
    return node;
  }

  private constructor(name: string, amqpPort: number, httpPort: number) {
    this.name = name;
    this.amqpPort = amqpPort;
    this.httpPort = httpPort;
    this.keys = {
      node: name,
      data: this.data,
      listen: { amqp: amqpPort, http: httpPort },
      admins: [{ name: 'admin', password: PASSWORD }],
      secrets: { key: 'a key that all of the spawned nodes share' },
      subscribers: ['A', 'B'].map((last) => ({ address: `${name}.${last}`, password: PASSWORD })),
    };
    onTestFinished(async () => {
      await Promise.all(this.processes.map((each) => each.stop('SIGKILL')));
      await this.stopPostgres();
    });
  }

  get url() {
    return `amqp://127.0.0.1:${this.amqpPort}`;
  }

  /** Replaces top-level keys in the file; `undefined` removes one. */
  configure(keys: Keys) {
    this.keys = { ...this.keys, ...keys };
    writeFileSync(this.configFile, stringify(this.keys));
  }

  /** Starts a process without waiting for it. Beside a running one it becomes the standby. */
  spawn() {
    this.process = new NodeProcess(MAIN, this.configFile, join(this.folder, `node-${this.processes.length}.log`));
    this.processes.push(this.process);
    return this.process;
  }

  start() {
    return this.spawn().active();
  }

  stop() {
    return this.process.stop();
  }

  /** kill -9 of the node alone: its PostgreSQL runs on. */
  kill() {
    return this.process.stop('SIGKILL');
  }

  async restart() {
    await this.kill();
    return this.start();
  }

  postgresPid() {
    return Number.parseInt(readFileSync(join(this.data, 'postgres/data/postmaster.pid'), 'utf8'), 10);
  }

  /** kill -9 of the postmaster. A running node brings it back. */
  killPostgres() {
    process.kill(this.postgresPid(), 'SIGKILL');
  }

  /** For a node that was killed, before its data is copied or removed. */
  stopPostgres() {
    return PrivateCluster.stopIfUnused(this.data, pino({ level: 'silent' }));
  }

  log() {
    return readFileSync(this.process.logFile, 'utf8');
  }

  /** Runs an `aos2` command with this node's config. */
  run(command: string, parameters: string[] = [], options: Parameters<typeof aos2>[1] = {}) {
    return aos2([command, '--config', this.configFile, ...parameters], { cwd: this.folder, ...options });
  }
}

/** Nodes linked as their names imply, parents listed first. Resolves when every link is up. */
export async function spawnTree(names: string[], keys: Keys = {}) {
  const parentOf = (name: string) => name.split('.').slice(0, -1).join('.');
  const nodes: SpawnedNode[] = [];
  for (const name of names) {
    const parent = nodes.find((node) => node.name === parentOf(name));
    const links = {
      parent: parent && { node: parent.name, urls: [parent.url], password: PASSWORD },
      children: names.filter((other) => parentOf(other) === name).map((node) => ({ node, password: PASSWORD })),
    };
    nodes.push(await SpawnedNode.start(name, { ...links, ...keys }));
  }
  await Promise.all(nodes.map((node) => node.process.linked()));
  return nodes;
}
