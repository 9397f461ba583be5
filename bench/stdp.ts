import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { DKOI, digits, type Frame, OK, type Party, Wire } from '../stdp/index.ts';
import { PASSWORD } from './brokers/broker.ts';
import { NodeProcess } from './brokers/node-process.ts';
import { freePorts, interruption, LOOPBACK } from './processes.ts';
import { sum } from './statistics.ts';
import { cpuSeconds } from './usage.ts';
import { withDirectory } from './workspace.ts';

const CONNECTIONS = 100;
const NODE_ID = '(00 0000 0)00';
const NUMBER_DIGITS = 12;
const BODY_BYTES = 500;
/** A message's number follows it. */
const TEXT = '(:0497 '.padEnd(BODY_BYTES - NUMBER_DIGITS, 'Ю1 0001 09 002 000 5100+041+5230:\n');
const ENCODED_TEXT = DKOI.encode(TEXT);
const LENGTH = digits(BODY_BYTES, 8);
const POLL_MS = 5;
const DRAIN_MS_MAX = 120_000;
const QUIET = pino({ enabled: false });

export interface StdpLoad {
  /** Unacknowledged messages on a connection, in each direction. */
  readonly window: number;
  readonly seconds: number;
  readonly warmupSeconds: number;
  readonly rounds: number;
}

export interface StdpMeasurement {
  readonly messages: number;
  readonly seconds: number;
  /** Messages a second that one terminal has sent and another has received. */
  readonly rate: number;
  readonly cpuSeconds: { readonly driver: number; readonly broker: number; readonly postgres: number };
}

function idOf(index: number): string {
  return `(11 ${digits((index + CONNECTIONS) % CONNECTIONS, 4)} 0)00`;
}

/** One terminal of a ring. It sends to the next, and checks every message that the one before sends. */
class RingTerminal implements Party {
  sent = 0;
  acknowledged = 0;
  received = 0;
  connected = false;
  failure: string | undefined;
  /** Zero while it is not to send. */
  window = 0;
  readonly wire: Wire;
  private readonly id: string;
  private readonly before: string;
  private readonly next: string;

  constructor(index: number, socket: Socket) {
    [this.before, this.id, this.next] = [idOf(index - 1), idOf(index), idOf(index + 1)];
    this.wire = new Wire(socket, this, QUIET);
    this.wire.bodyBytesMax = BODY_BYTES;
    this.wire.send('connect', { from: this.id, to: NODE_ID, maxMessage: '001', ctrl: '80' });
  }

  pump(): void {
    for (; this.sent - this.acknowledged < this.window; this.sent++) {
      const id = digits(this.sent, NUMBER_DIGITS);
      const body = Buffer.concat([ENCODED_TEXT, DKOI.encode(id)]);
      this.wire.send('data', { ctrl: '80', attr: '00', from: this.id, to: this.next, length: LENGTH, id }, body);
    }
  }

  frame(frame: Frame): void {
    if (frame.kind === 'connectReply' && frame.result === OK) this.connected = true;
    else if (frame.kind === 'ack' && frame.id === digits(this.acknowledged++, NUMBER_DIGITS)) this.pump();
    else if (frame.kind === 'data' && this.isNext(frame.from, frame.body)) {
      const { ctrl, attr, from, to, length, id } = frame;
      this.wire.send('ack', { ctrl, attr, from: to, to: from, length, id, result: OK, ownId: id });
      this.received++;
    } else this.fault(`it got ${JSON.stringify(frame)} after ${this.received} messages`);
  }

  fault(cause: string): void {
    this.wire.end(cause);
  }

  hungUp(): void {
    this.wire.end('the node closed the connection');
  }

  ended(cause: string): void {
    this.failure = `Terminal ${this.id}: ${cause}`;
  }

  private isNext(from: string, body: string): boolean {
    return from === this.before && body === TEXT + digits(this.received, NUMBER_DIGITS);
  }
}

async function until(ring: readonly RingTerminal[], goal: string, isReached: () => boolean): Promise<void> {
  for (const deadline = Date.now() + DRAIN_MS_MAX; !isReached(); ) {
    const failure = ring.find((terminal) => terminal.failure)?.failure;
    if (failure || Date.now() > deadline) throw new Error(failure ?? `The STDP terminals have not ${goal} in time.`);
    await sleep(POLL_MS, undefined, { signal: interruption.signal });
  }
}

async function drive(
  node: NodeProcess,
  ring: RingTerminal[],
  window: number,
  seconds: number,
): Promise<StdpMeasurement> {
  const total = (count: 'sent' | 'acknowledged' | 'received'): number => sum(ring.map((terminal) => terminal[count]));
  const spent = (): number[] => [[process.pid], [node.pid], node.postgresPids()].map(cpuSeconds);
  const [sentBefore, spentBefore, started] = [total('sent'), spent(), performance.now()];
  for (const terminal of ring) {
    terminal.window = window;
    terminal.pump();
  }
  await sleep(1000 * seconds, undefined, { signal: interruption.signal });
  for (const terminal of ring) terminal.window = 0;
  const sent = total('sent');
  await until(ring, 'received everything', () => total('received') === sent && total('acknowledged') === sent);
  const [messages, elapsed] = [sent - sentBefore, (performance.now() - started) / 1000];
  const [driver = 0, broker = 0, postgres = 0] = spent().map((now, index) => now - (spentBefore[index] ?? 0));
  return { messages, seconds: elapsed, rate: messages / elapsed, cpuSeconds: { driver, broker, postgres } };
}

/** Starts a node of its own. A lost, repeated, reordered or changed message is an error. */
export function measureStdp(load: StdpLoad, nodeFlags: readonly string[] = []): Promise<StdpMeasurement[]> {
  return withDirectory(async (directory) => {
    const [amqp = 0, http = 0, stdp = 0] = await freePorts(3);
    const indexes = [...Array(CONNECTIONS).keys()];
    const config = {
      node: 'BENCH',
      listen: { amqp: `${LOOPBACK}:${amqp}`, http: `${LOOPBACK}:${http}`, stdp: `${LOOPBACK}:${stdp}` },
      stdp: { id: NODE_ID, window: load.window },
      subscribers: indexes.map((index) => ({
        address: `BENCH.T${index}`,
        password: PASSWORD,
        stdp: { id: idOf(index), from: [LOOPBACK] },
      })),
    };
    const node = new NodeProcess(directory, config, nodeFlags);
    const ring: RingTerminal[] = [];
    try {
      await node.ready();
      for (const index of indexes) {
        const socket = connect(stdp, LOOPBACK);
        await once(socket, 'connect');
        ring.push(new RingTerminal(index, socket));
      }
      await until(ring, 'connected', () => ring.every(({ connected }) => connected));
      await drive(node, ring, load.window, load.warmupSeconds);
      const rounds: StdpMeasurement[] = [];
      while (rounds.length < load.rounds) rounds.push(await drive(node, ring, load.window, load.seconds));
      return rounds;
    } finally {
      for (const { wire } of ring) wire.leave('the run is over');
      await node.stop();
    }
  });
}
