import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { compile, dependenciesOf } from '../../../scripts/java.js';
import { installJdk } from '../../jdk.ts';
import { JMS_CLIENTS, SOURCES } from '../../paths.ts';
import { interruption } from '../../processes.ts';
import type { Party, Progress } from './client.ts';
import type { Assignment } from './records.ts';

const JVM_OPTIONS = [
  '-Xmx512m',
  '-XX:+UseSerialGC',
  '-XX:TieredStopAtLevel=1',
  '-Dio.netty.leakDetection.level=disabled',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=off',
];

/** All subscribers that speak Core, in one JVM with Artemis's own client. */
export class CoreClients implements Party {
  progress: Progress = { confirmations: 0, deliveries: 0, finished: false };
  private readonly child: ChildProcessByStdio<Writable, Readable, Readable>;
  private readonly ended: Promise<unknown>;

  static async start(assignments: readonly Assignment[], logFile: string): Promise<CoreClients> {
    const java = join(installJdk(), 'bin', 'java');
    const source = join(SOURCES, 'chaos', 'clients', 'CoreClients.java');
    return new CoreClients(java, await compile([source], await dependenciesOf(JMS_CLIENTS)), assignments, logFile);
  }

  private constructor(java: string, classPath: string, assignments: readonly Assignment[], logFile: string) {
    this.child = spawn(java, [...JVM_OPTIONS, '-cp', classPath, 'CoreClients'], { detached: true });
    this.child.stderr.pipe(createWriteStream(logFile));
    this.child.stdin.on('error', () => {}).write(`${JSON.stringify(assignments)}\n`);
    createInterface(this.child.stdout).on('line', (line) => (this.progress = JSON.parse(line)));
    this.ended = once(this.child, 'exit').then(([status]) => {
      if (status !== 0) interruption.abort(new Error(`The Core clients have failed; see ${logFile}`));
    });
  }

  stopComposing(): void {
    this.child.stdin.write('stop\n');
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    await this.ended;
  }
}
