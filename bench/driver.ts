import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, cachedFolder } from '../scripts/cache.js';
import { succeeds } from '../scripts/system.js';
import type { Broker, Ends } from './brokers/broker.ts';
import type { Load } from './cases.ts';
import { ensure } from './install.ts';
import { SOURCES } from './paths.ts';
import { interruption } from './processes.ts';

/** The part of a driver's result that the report reads. The JSON results keep all of it. */
export interface DriverOutput {
  readonly rate: number;
  readonly seconds: number;
  readonly cpuSeconds?: number;
  readonly p50Us?: number;
  readonly p99Us?: number;
  readonly confirmP50Us?: number;
}

export interface Measurement extends Omit<DriverOutput, 'cpuSeconds'> {
  /** By process. */
  readonly cpuSeconds: Readonly<Record<string, number>>;
}

/** Either both ends for a time, or one end for a number of messages per queue. */
export type Extent = { readonly seconds: number } | { readonly only: 'sender' | 'receiver'; readonly messages: number };

/** Gives the program. */
export async function compileDriver(source: string): Promise<string> {
  const folder = await cachedFolder('drivers', [readFileSync(source)], (target) => {
    ensure('a C compiler', () => succeeds('cc', ['--version']), { 'apt-get': ['build-essential'], dnf: ['gcc'] });
    ensure('Qpid Proton C', () => succeeds('cc', ['-E', '-include', 'proton/proactor.h', '-xc', '/dev/null']), {
      'apt-get': ['libqpid-proton11-dev'],
      dnf: ['qpid-proton-c-devel'],
    });
    return build('cc', ['-O2', source, '-o', join(target, 'amqp-load'), '-lqpid-proton']);
  });
  return join(folder, 'amqp-load');
}

function endsOf(broker: Broker, queue: string, { sendersEach = 1, subscribers }: Load): Ends {
  if (subscribers) {
    if (!broker.topic) throw new Error('This broker has no topics.');
    return broker.topic(queue, subscribers);
  }
  const { sender, receiver } = broker.route(queue);
  return { senders: Array.from({ length: sendersEach }, () => sender), receivers: [receiver] };
}

function parametersFor(broker: Broker, queues: readonly string[], load: Load, extent: Extent): string[] {
  const ends = queues.map((queue) => endsOf(broker, queue, load));
  const only = 'only' in extent ? extent.only : undefined;
  // The driver deals the senders to the receivers in turn.
  const senders = ends[0]?.senders.flatMap((_, place) => ends.map((each) => each.senders[place])) ?? [];
  return [
    ...(only === 'receiver' ? [] : senders.map((end) => `-s${end}`)),
    ...(only === 'sender' ? [] : ends.flatMap(({ receivers }) => receivers).map((end) => `-r${end}`)),
    // A fill and its drain are separate processes, which share the run number.
    ...('only' in extent ? [`-n${extent.messages}`, `-i${process.pid}`] : [`-d${extent.seconds}`]),
    `-b${load.bodyBytes}`,
    load.window === 'lockstep' ? '-l' : `-w${load.window}`,
    ...(load.idProperty ? [`-u${load.idProperty}`] : []),
    ...(load.compressible ? ['-z'] : []),
    ...(load.properties ? [`-a${load.properties}`] : []),
    ...(load.priorities ? ['-p'] : []),
    ...(broker.certificate ? ['-c', broker.certificate.ca] : []),
  ];
}

/** `before` is what `broker.cpuSeconds` gave when the measured part began. */
export function withCpu(output: DriverOutput, broker: Broker, before: Record<string, number>): Measurement {
  const spent = Object.entries(broker.cpuSeconds()).map(([name, total]) => [name, total - (before[name] ?? 0)]);
  const own = output.cpuSeconds === undefined ? [] : [['driver', output.cpuSeconds]];
  return { ...output, cpuSeconds: Object.fromEntries([...own, ...spent]) };
}

/** Runs a driver, whose last line is its result. */
export function execute(program: string, parameters: readonly string[]): Promise<DriverOutput> {
  return new Promise((resolve, reject) => {
    execFile(program, parameters, { signal: interruption.signal }, (error, stdout, stderr) => {
      // The error's own message is the command line, with 1,000 logins in it.
      if (error) reject(new Error(`The driver failed (${error.signal ?? error.code}): ${stderr}${stdout}`.trim()));
      else resolve(JSON.parse(stdout.trimEnd().split('\n').at(-1) ?? '') as DriverOutput);
    });
  });
}

/** The compiled amqp-load.c. */
export class Driver {
  private readonly program = compileDriver(join(SOURCES, 'amqp-load.c'));

  /** Rejects on any loss, duplicate, reordering, refusal or changed body. */
  async drive(broker: Broker, queues: readonly string[], load: Load, extent: Extent): Promise<Measurement> {
    const program = await this.program;
    const before = broker.cpuSeconds();
    return withCpu(await execute(program, parametersFor(broker, queues, load, extent)), broker, before);
  }
}
