import { type ChildProcess, fork } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Control, type ProcessStatus } from '../../service/control.ts';

const POLL_MS = 40;
const WAIT_MS_MAX = 90_000;

/** `aos2 start` as a child process, which logs to a file and stops by itself if this process dies. */
export class NodeProcess {
  readonly child: ChildProcess;
  /** The exit status, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  readonly logFile: string;
  private readonly control: Control;

  /** One that is `detached` has a session of its own, and so gets no Ctrl-C. */
  constructor(main: string, configFile: string, logFile: string, detached = true) {
    this.logFile = logFile;
    this.control = new Control(configFile);
    const output = openSync(logFile, 'a', 0o600);
    this.child = fork(main, ['start', '--config', configFile], {
      detached,
      execArgv: [],
      stdio: ['ignore', output, output, 'ipc'],
    });
    closeSync(output);
    this.exited = new Promise((resolve) => this.child.once('exit', (code, signal) => resolve(code ?? String(signal))));
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Undefined until the process answers. */
  async status(): Promise<ProcessStatus | undefined> {
    const all = await this.control.ask('status').catch(() => []);
    return all.find(({ pid }) => pid === this.child.pid);
  }

  async until(goal: string, isMet: (status: ProcessStatus) => boolean): Promise<ProcessStatus> {
    for (const deadline = Date.now() + WAIT_MS_MAX; this.running && Date.now() < deadline; await sleep(POLL_MS)) {
      const status = await this.status();
      if (status && isMet(status)) return status;
    }
    const lastLines = readFileSync(this.logFile, 'utf8').trimEnd().split('\n').slice(-8).join('\n');
    throw new Error(`A node ${this.running ? 'took too long to be' : 'ended before it was'} ${goal}:\n${lastLines}`);
  }

  active(): Promise<ProcessStatus> {
    return this.until('active', ({ state }) => state === 'active');
  }

  linked(): Promise<ProcessStatus> {
    return this.until('linked', ({ state, links }) => state === 'active' && links.every((link) => link.state === 'up'));
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | string> {
    this.child.kill(signal);
    return this.exited;
  }
}
