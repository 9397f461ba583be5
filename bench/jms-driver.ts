import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { compile, dependenciesOf } from '../scripts/java.js';
import type { Broker } from './brokers/broker.ts';
import type { Trial } from './cases.ts';
import { type DriverOutput, type Measurement, withCpu } from './driver.ts';
import { installJdk } from './jdk.ts';
import { JMS_CLIENTS, SOURCES } from './paths.ts';
import { interruption } from './processes.ts';

const JVM_OPTIONS = [
  '-Xms1g',
  '-Xmx1g',
  '-XX:+UseParallelGC',
  '-Dio.netty.leakDetection.level=disabled',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
];

interface Jvm {
  readonly child: ChildProcess;
  readonly lines: AsyncIterator<string>;
  /** Its standard error, once it has ended. */
  readonly complaints: Promise<string>;
}

/** One JVM of JmsLoad.java for a series of trials, so that it has to warm up only once. */
export class JmsDriver {
  private java: Jvm | undefined;

  /** Warms up on the same queue. Rejects on any loss, duplicate, reordering or refusal. */
  async drive(
    broker: Broker,
    queue: string,
    { jms, window, bodyBytes }: Trial,
    times: { readonly warmup: number; readonly seconds: number },
  ): Promise<Measurement> {
    this.java ??= await launch();
    const settings = Object.entries({ ...broker.route(queue), ...jms, ...times, window, bodyBytes });
    this.java.child.stdin?.write(`${settings.map(([name, value]) => `${name}=${value}`).join(' ')}\n`);
    await this.line();
    const before = broker.cpuSeconds();
    return withCpu(JSON.parse(await this.line()) as DriverOutput, broker, before);
  }

  close(): void {
    this.java?.child.kill('SIGKILL');
    this.java = undefined;
  }

  private async line(): Promise<string> {
    const next = await this.java?.lines.next();
    if (next && !next.done) return next.value;
    const complaints = await this.java?.complaints;
    this.close();
    throw new Error(`The JMS driver failed: ${complaints}`);
  }
}

async function launch(): Promise<Jvm> {
  const java = join(installJdk(), 'bin', 'java');
  const classPath = await compile([join(SOURCES, 'JmsLoad.java')], await dependenciesOf(JMS_CLIENTS));
  const child = spawn(java, [...JVM_OPTIONS, '-cp', classPath, 'JmsLoad'], { signal: interruption.signal });
  // Either shows as the end of its output.
  for (const emitter of [child, child.stdin]) emitter.on('error', () => {});
  return {
    child,
    lines: createInterface(child.stdout)[Symbol.asyncIterator](),
    complaints: text(child.stderr).catch(String),
  };
}
