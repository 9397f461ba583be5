import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { compile, dependenciesOf } from '../../scripts/java.js';
import { installJdk } from '../jdk.ts';
import { JMS_CLIENTS, SOURCES } from '../paths.ts';
import { interruption } from '../processes.ts';
import type { Assignment, Progress } from './clients/records.ts';

const JVM_OPTIONS = [
  '-Xmx512m',
  '-XX:+UseSerialGC',
  '-XX:TieredStopAtLevel=1',
  '-Dio.netty.leakDetection.level=disabled',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=off',
];

export type Command = readonly [program: string, ...parameters: string[]];

export const NODE_CLIENTS: Command = [process.execPath, fileURLToPath(new URL('clients/main.js', import.meta.url))];

export async function coreClients(): Promise<Command> {
  const java = join(installJdk(), 'bin', 'java');
  const source = join(SOURCES, 'chaos', 'clients', 'CoreClients.java');
  return [java, ...JVM_OPTIONS, '-cp', await compile([source], await dependenciesOf(JMS_CLIENTS)), 'CoreClients'];
}

/**
 * Subscribers in a process of their own, where their work cannot delay the relays. Its first line of input has their
 * assignments, the second stops the composing, and the end of input ends it. Each line of output is its progress.
 */
export class Crowd {
  progress: Progress = { confirmations: {}, deliveries: 0, finished: false };
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<unknown>;

  constructor([program, ...parameters]: Command, assignments: readonly Assignment[], logFile: string) {
    this.child = spawn(program, parameters, { detached: true });
    this.child.stderr.pipe(createWriteStream(logFile));
    this.child.stdin.on('error', () => {}).write(`${JSON.stringify(assignments)}\n`);
    createInterface(this.child.stdout).on('line', (line) => (this.progress = JSON.parse(line)));
    this.ended = once(this.child, 'exit').then(([status]) => {
      if (status !== 0) interruption.abort(new Error(`Clients have failed; see ${logFile}`));
    });
  }

  stopComposing(): void {
    this.child.stdin.write('stop\n');
  }

  /** Completes the histories. */
  async close(): Promise<void> {
    this.child.stdin.end();
    await this.ended;
  }
}
