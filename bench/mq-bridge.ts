// The MQ bridge's own cost per message: `npm run bench -- mq-bridge`. The queue manager is the tests' double, which
// keeps its messages in memory, so the rates say nothing about IBM MQ.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Encoding, type MqMessage, toMq, writeMqmd } from '../legacy-aos/index.ts';
import { loadProfile } from '../node/config/profile.ts';
import { Draft, encodeMessage, Label } from '../node/message/index.ts';
import { NodeProcess } from './brokers/node-process.ts';
import { describeMachine } from './machine.ts';
import { SOURCES } from './paths.ts';
import { freePorts, LOOPBACK } from './processes.ts';
import { printMachine } from './progress.ts';
import { median } from './statistics.ts';
import { cpuSeconds } from './usage.ts';
import { withDirectory } from './workspace.ts';

const MESSAGES = 30_000;
const BODY_BYTES = 500;
const RUNS = 3;
const PHASE_MS_MAX = 120_000;
const PROFILE = join(SOURCES, '../examples/profiles/fixed-zos.yaml');
const LOGIN = { name: 'QM', user: 'aos2', password: 'bench' };

/** What is used here of test/mq-double. */
interface DoubleQueue {
  readonly depth: number;
  add(descriptor: Buffer, data: Buffer): unknown;
  show(message: unknown): void;
}
interface Double {
  readonly port: number;
  readonly queues: ReadonlyMap<string, DoubleQueue>;
  define(script: string): void;
  stop(): void;
}

/** Messages a second, and microseconds of CPU for each message. */
export type Cost = Record<'rate' | 'node' | 'bridge' | 'postgres', number>;

async function startDouble(): Promise<Double> {
  const load = (file: string) => import(pathToFileURL(join(SOURCES, '../test/mq-double', file)).href);
  const { binding, library } = await (await load('build.js')).buildDouble();
  Object.assign(process.env, binding, library);
  const script = `DEFINE CHANNEL(BENCH) CHLTYPE(SVRCONN)\nDEFINE QLOCAL(AOS2.STATE) SHARE\n${queueNamed('OUTBOX')}`;
  return (await load('queue-manager.js')).QueueManagerDouble.start({ ...LOGIN, script });
}

function queueNamed(name: string): string {
  return `DEFINE QLOCAL(${name}) MAXDEPTH(${MESSAGES})`;
}

function sampleMessage(): MqMessage {
  const { content } = Draft.parse(
    encodeMessage({}, { kind: 'text', text: '(:497 ВАГОН '.padEnd(BODY_BYTES, '8004 ') }),
  );
  const copy = { label: new Label({ origin: 'B', from: 'BENCH.A', path: [] }), counter: 1, to: 'BENCH.B' };
  const [parcel] = toMq(loadProfile(PROFILE), { copy, content, nodes: ['BENCH'] });
  if (parcel?.kind !== 'message') throw new Error('The example profile refuses the sample message');
  return parcel.message;
}

async function startNode(directory: string, double: Double): Promise<NodeProcess> {
  const [amqp, http] = await freePorts(2);
  const config = {
    node: 'BENCH',
    listen: { amqp: `${LOOPBACK}:${amqp}`, http: `${LOOPBACK}:${http}` },
    legacy: { managers: [{ ...LOGIN, connection: `${LOOPBACK}(${double.port})`, channel: 'BENCH' }] },
    queueDefaults: { maxRetryDelay: '500ms' },
  };
  const subscribers = [
    { address: 'BENCH.A', mq: { profile: PROFILE, get: 'OUTBOX' } },
    { address: 'BENCH.B', mq: { profile: PROFILE, put: 'INBOX' } },
  ];
  return new NodeProcess(directory, Object.assign(config, { subscribers: subscribers as never }), []);
}

async function until(isMet: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + PHASE_MS_MAX; !(await isMet()); await sleep(5)) {
    if (Date.now() > deadline) throw new Error('The bridge has stalled');
  }
}

/** From the first message that `moved` counts to the last. */
async function measure(node: NodeProcess, moved: () => number): Promise<Cost> {
  const bridge = (await node.status()).links[0]?.pid as number;
  const postgres = node.postgresPids();
  const read = (): Cost => ({
    rate: performance.now() / 1000,
    node: cpuSeconds([node.pid]),
    bridge: cpuSeconds([bridge]),
    postgres: cpuSeconds(postgres),
  });
  await until(() => moved() > 0);
  const [start, count] = [read(), MESSAGES - moved()];
  await until(() => moved() === MESSAGES);
  const end = read();
  const spent = (name: keyof Cost): number => (1e6 * (end[name] - start[name])) / count;
  return { rate: 1e6 / spent('rate'), node: spent('node'), bridge: spent('bridge'), postgres: spent('postgres') };
}

/** A backlog comes in from one legacy subscriber, and then goes out to another, whose queue is defined only then. */
export async function measureBridge(): Promise<Record<'from MQ' | 'to MQ', Cost>> {
  const double = await startDouble();
  const { md, data } = sampleMessage();
  const descriptor = writeMqmd(md, { encoding: Encoding.x86, codedCharSetId: 1208 });
  const queue = (name: string): DoubleQueue => double.queues.get(name) as DoubleQueue;
  return withDirectory(async (directory) => {
    const node = await startNode(directory, double);
    try {
      await node.ready();
      await until(async () => (await node.status()).links[0]?.state === 'up');
      const outbox = queue('OUTBOX');
      for (let count = 0; count < MESSAGES; count++) outbox.show(outbox.add(Buffer.from(descriptor), data));
      const inbound = await measure(node, () => MESSAGES - outbox.depth);
      await node.expectWaiting(MESSAGES, 'after taking the backlog');
      double.define(queueNamed('INBOX'));
      const outbound = await measure(node, () => queue('INBOX').depth);
      await until(async () => (await node.status()).storedBytes === 0);
      return { 'from MQ': inbound, 'to MQ': outbound };
    } finally {
      await node.stop();
      double.stop();
    }
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  printMachine(await describeMachine());
  const runs: Awaited<ReturnType<typeof measureBridge>>[] = [];
  while (runs.length < RUNS) runs.push(await measureBridge());
  console.log(`Against a test double of IBM MQ: ${MESSAGES} messages of ${BODY_BYTES} B, median of ${RUNS} runs`);
  for (const direction of ['from MQ', 'to MQ'] as const) {
    const of = (name: keyof Cost): number => Math.round(median(runs.map((run) => run[direction][name])));
    const cpu = `node ${of('node')}, bridge process ${of('bridge')}, PostgreSQL ${of('postgres')}`;
    console.log(`${direction}: ${of('rate')} messages/s; µs of CPU for each: ${cpu}`);
  }
}
