import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 20;
const READY_MS_MAX = 300_000;
const STOP_MS_MAX = 90_000;
const LOG_TAIL_LINES = 20;

export const LOOPBACK = '127.0.0.1';

/** Aborted on Ctrl-C. Every long wait then throws, and the `finally` blocks on the way out stop what was started. */
export const interruption: AbortController = new AbortController();

export function abortOnSignals(): void {
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());
  // A closed pipe or terminal must not end the process while a broker is running.
  process.stdout.on('error', () => interruption.abort());
}

/** Runs a benchmark as the whole of a process, and says in one line why it failed. */
export async function runBenchmark(work: () => Promise<unknown>): Promise<void> {
  abortOnSignals();
  await work().catch((error: Error) => {
    console.error(interruption.signal.aborted ? 'Interrupted.' : error.message);
    process.exitCode = interruption.signal.aborted ? 130 : 1;
  });
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** Signals a process, or a process group if `pid` is negative, unless it has ended. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

export interface Command {
  readonly program: string;
  readonly parameters: readonly string[];
  readonly directory: string;
  readonly environment?: NodeJS.ProcessEnv;
}

/** A server in a process group of its own, out of reach of Ctrl-C, with its output in a file. */
export class Daemon {
  private readonly name: string;
  private readonly logFile: string;
  private readonly child: ChildProcess;
  private readonly ended: Promise<unknown>;
  private end: string | undefined;

  constructor(name: string, { program, parameters, directory, environment }: Command) {
    this.name = name;
    this.logFile = join(directory, `${name}.log`);
    const log = openSync(this.logFile, 'a');
    const env = { ...process.env, ...environment };
    this.child = spawn(program, parameters, { cwd: directory, env, detached: true, stdio: ['ignore', log, log] });
    closeSync(log);
    this.ended = once(this.child, 'exit').then(
      ([code, signalName]) => (this.end = `ended with ${signalName ?? `exit code ${code}`}`),
      (error: Error) => (this.end = `did not start: ${error.message}`),
    );
  }

  get pid(): number {
    if (this.child.pid === undefined) throw this.failure('has no process');
    return this.child.pid;
  }

  log(): string {
    return readFileSync(this.logFile, 'utf8');
  }

  /** Polls until `probe` gives a value, for as long as the process lives. */
  async until<T>(goal: string, probe: () => Promise<T | undefined | false> | T | undefined | false): Promise<T> {
    const deadline = Date.now() + READY_MS_MAX;
    while (this.end === undefined && Date.now() < deadline) {
      const value = await probe();
      if (value !== undefined && value !== false) return value;
      await sleep(POLL_MS, undefined, { signal: interruption.signal });
    }
    throw this.failure(this.end ?? `was not ${goal} in ${READY_MS_MAX / 1000} s`);
  }

  /** SIGTERM goes to the process, and SIGKILL to its whole group. */
  async stop(how: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const { pid } = this.child;
    if (pid === undefined || this.end !== undefined) return;
    signal(how === 'SIGKILL' ? -pid : pid, how);
    const timer = setTimeout(() => signal(-pid, 'SIGKILL'), STOP_MS_MAX);
    await this.ended;
    clearTimeout(timer);
  }

  failure(what: string): Error {
    const tail = this.log().trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
    return new Error(`${this.name} ${what}. The end of its log:\n${tail}`);
  }
}
