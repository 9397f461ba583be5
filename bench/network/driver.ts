import { randomBytes, randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { tuneHeap } from '../../node/service/heap.ts';
import { type Observer, Subscriber } from './subscriber.ts';

const BODY_BYTES = 10_240;
/** A body starts with a checksum of the rest, the message's number and when it was due. */
const [NUMBER_AT, DUE_AT, RANDOM_AT] = [4, 12, 20];
const LOGINS_AT_ONCE = 50;
/** What the nodes ask for by default. */
const HEARTBEAT_SECONDS = 30;
const TICK_MS = 20;

export type Order =
  | {
      readonly kind: 'connect';
      readonly password: string;
      readonly own: readonly { readonly address: string; readonly port: number }[];
      readonly everyone: readonly string[];
    }
  | { readonly kind: 'send'; readonly rate: number; readonly seconds: number; readonly firstNumber: number }
  | { readonly kind: 'report' };

/** What has happened since the last one. */
export interface Report {
  readonly sent: [number: number, to: string][];
  readonly received: [number: number, at: string, dueMs: number, latencyMs: number][];
  readonly failures: string[];
  confirmed: number;
}

const subscribers: Subscriber[] = [];
const pool = randomBytes(2 ** 22);
let everyone: readonly string[] = [];
let report: Report = { sent: [], received: [], failures: [], confirmed: 0 };

/** The same clock in every process. */
const nowMs = (): number => Number(process.hrtime.bigint()) / 1e6;
const anyOf = <T>(choices: readonly T[]): T => choices[randomInt(choices.length)] as T;

const observer: Observer = {
  received(address, message) {
    const body: Buffer = message.body.content;
    if (crc32(body.subarray(NUMBER_AT)) !== body.readUInt32BE()) this.failed(`${address} got a changed body`);
    const dueMs = body.readDoubleBE(DUE_AT);
    report.received.push([body.readDoubleBE(NUMBER_AT), address, dueMs, nowMs() - dueMs]);
  },
  confirmed: (count) => (report.confirmed += count),
  failed(cause) {
    report.failures.push(cause);
    process.send?.(report);
  },
};

async function connectAll({ own, password }: Order & { kind: 'connect' }): Promise<void> {
  const waiting = own.values();
  const connectEach = async (): Promise<void> => {
    for (const { address, port } of waiting) {
      const subscriber = new Subscriber(port, address, password, observer);
      await subscriber.ready;
      subscribers.push(subscriber);
    }
  };
  await Promise.all(Array.from({ length: LOGINS_AT_ONCE }, connectEach));
}

/** Never waits for the nodes, and counts latency from when a message was due, so a delay of its own hides nothing. */
async function send({ rate, seconds, firstNumber }: Order & { kind: 'send' }): Promise<void> {
  const startedMs = nowMs();
  for (let index = 0; index < rate * seconds; index++) {
    const dueMs = startedMs + (1000 * index) / rate;
    while (nowMs() < dueMs) await sleep(Math.max(dueMs - nowMs(), TICK_MS));
    const [body, to] = [Buffer.allocUnsafe(BODY_BYTES), anyOf(everyone)];
    pool.copy(body, RANDOM_AT, randomInt(pool.length - BODY_BYTES));
    body.writeDoubleBE(firstNumber + index, NUMBER_AT);
    body.writeDoubleBE(dueMs, DUE_AT);
    body.writeUInt32BE(crc32(body.subarray(NUMBER_AT)));
    anyOf(subscribers).send(to, body);
    report.sent.push([firstNumber + index, to]);
  }
}

tuneHeap();

let beat = 0;
setInterval(() => {
  const period = 10 * HEARTBEAT_SECONDS;
  for (let index = beat++ % period; index < subscribers.length; index += period) subscribers[index]?.heartbeat();
}, 100);

process.on('disconnect', () => process.exit());
process.on('message', async (order: Order) => {
  if (order.kind === 'connect') {
    everyone = order.everyone;
    await connectAll(order);
  } else if (order.kind === 'send') await send(order);
  process.send?.(report);
  report = { sent: [], received: [], failures: [], confirmed: 0 };
});
