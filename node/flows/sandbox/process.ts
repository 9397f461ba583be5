import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { getPriority, setPriority } from 'node:os';
import { dirname, join } from 'node:path';
import type { Program } from '../step.ts';
import { type Batch, MIB, type Overrun, type Reply, type Request } from './protocol.ts';

const ROOT = dirname(createRequire(import.meta.url).resolve('#package.json'));
const MAIN = join(ROOT, 'dist/node/flows/sandbox/main.js');
const FLAGS = [
  '--experimental-vm-modules',
  '--no-warnings',
  // The collector's helper threads would count against a message's time, and take cores from the node.
  '--single-threaded-gc',
  '--expose-gc',
  // As in Node.js 20. Later versions take up to 200 MiB for new objects alone.
  '--max-semi-space-size=16',
];
/** The node's environment holds passwords, so only these are passed on. */
const VARIABLES = ['TZ', 'LD_LIBRARY_PATH', 'DYLD_LIBRARY_PATH'];
/** libxml2 allocates each node singly. glibc keeps only 7 freed blocks of a size at hand, and this keeps up to 20 MiB. */
const GLIBC_TUNABLES = 'glibc.malloc.tcache_count=32768:glibc.malloc.tcache_max=128';
const LAST_WORDS_MAX = 1000;
/** A process that has grown by this much is replaced. That also frees what libxml2 compiled for closed sessions. */
const GROWTH_BYTES_MAX = 256 * MIB;

export interface Death {
  readonly kind: 'died';
  readonly overrun: Overrun | undefined;
  readonly cause: string;
}

/** The node's end of one sandbox process. */
export class SandboxProcess {
  /** Gives the cause if it did not start. */
  readonly started: Promise<Death | undefined>;
  /** Whether it may be given another request. */
  isUsable = true;
  private readonly child: ChildProcess;
  private readonly sessions = new Set<number>();
  private closed: number[] = [];
  private firstResidentBytes: number | undefined;
  private death: Death | undefined;
  private settle: (answer: Reply | Death) => void = () => {};

  constructor(niceness: number, onEnd: () => void) {
    const env = Object.fromEntries(VARIABLES.map((name) => [name, process.env[name]]));
    const stdio = ['ignore', 'pipe', 'pipe', 'ipc'] as const;
    const child = fork(MAIN, [String(process.pid)], {
      env: { GLIBC_TUNABLES, ...env },
      execArgv: FLAGS,
      serialization: 'advanced',
      stdio: [...stdio],
    });
    this.child = child;
    this.started = new Promise((resolve) => {
      this.settle = (answer) => resolve(answer.kind === 'died' ? answer : undefined);
    });
    const words = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.on('data', (chunk) => (words[name] = (words[name] + chunk).slice(0, LAST_WORDS_MAX)));
      (child[name] as Socket | null)?.unref();
    }
    const end = (how: string): void => {
      if (this.death) return;
      const overrun = /\{"limit".*\}/.exec(words.stdout)?.[0];
      const line = /^.*error.*$/im.exec(words.stderr)?.[0];
      this.death = { kind: 'died', overrun: overrun && JSON.parse(overrun), cause: line ? `${how}: ${line}` : how };
      this.stop();
      this.settle(this.death);
      onEnd();
    };
    child.on('message', (reply: Reply) => this.settle(reply));
    child.on('error', (error) => end(error.message));
    child.on('close', (code, signal) => end(signal ?? `exit code ${code}`));
    if (niceness > getPriority() && child.pid) setPriority(child.pid, niceness);
  }

  has(session: number): boolean {
    return this.sessions.has(session);
  }

  forget(session: number): void {
    if (this.sessions.delete(session)) this.closed.push(session);
  }

  /** A process at rest does not keep the node or a command alive. */
  hold(isHeld: boolean): void {
    const { child } = this;
    for (const handle of [child, child.channel, child.stdout as Socket | null, child.stderr as Socket | null]) {
      if (isHeld) handle?.ref();
      else handle?.unref();
    }
  }

  async ask(session: number, program: Program, batch: Batch | undefined): Promise<Reply | Death> {
    if (this.death) return this.death;
    const request: Request = { session, program: this.has(session) ? undefined : program, closed: this.closed, batch };
    this.closed = [];
    const answer = await new Promise<Reply | Death>((resolve) => {
      this.settle = resolve;
      // A send that fails is followed by the process's end, which has the better cause.
      this.child.send(request, () => {});
    });
    if (answer.kind === 'done') {
      this.sessions.add(session);
      this.firstResidentBytes ??= answer.residentBytes;
      if (answer.residentBytes > this.firstResidentBytes + GROWTH_BYTES_MAX) this.stop();
    }
    return answer;
  }

  stop(): void {
    this.isUsable = false;
    this.child.kill('SIGKILL');
  }
}
