import { randomBytes } from 'node:crypto';
import { EventEmitter, on, once } from 'node:events';
import rhea, { type Connection, type EventContext } from 'rhea';
import type { Aos2 } from './brokers/aos2.ts';
import { PASSWORD, partsOf, type Route } from './brokers/broker.ts';
import { PLAIN, SELECTOR } from './cases.ts';
import { interruption } from './processes.ts';
import { whole } from './progress.ts';
import type { Results, RoundTrips, Scan } from './results.ts';
import { quantile } from './statistics.ts';
import { withBroker } from './workspace.ts';

const [FULL, OTHER] = ['FULL', 'OTHER'];
const IDLE_MS = 2000;
const CASE_MS_MAX = 300_000;
const BODY = rhea.message.data_section(randomBytes(PLAIN.bodyBytes));
const MATCH = SELECTOR.oneIn - 1;

/** rhea's connections to one node. Every wait ends when one of them fails. */
export class Clients {
  readonly signal: AbortSignal;
  private readonly container = rhea.create_container();
  private readonly connections: Connection[] = [];

  constructor() {
    const failure = new AbortController();
    for (const event of ['error', 'disconnected', 'rejected', 'sender_error', 'receiver_error']) {
      this.container.on(event, () => failure.abort(new Error(`A client got "${event}"`)));
    }
    this.signal = AbortSignal.any([failure.signal, interruption.signal, AbortSignal.timeout(CASE_MS_MAX)]);
    EventEmitter.setMaxListeners(0, this.signal);
  }

  sender({ sender }: Route): rhea.Sender {
    return this.connect(sender).open_sender(partsOf(sender).address);
  }

  receiver({ receiver }: Route, selector?: string): rhea.Receiver {
    const filter = selector === undefined ? {} : { filter: rhea.filter.selector(selector) };
    return this.connect(receiver).open_receiver({ source: { address: partsOf(receiver).address, ...filter } });
  }

  close(): void {
    for (const connection of this.connections) connection.close();
  }

  private connect(end: string): Connection {
    const { user, host, port } = partsOf(end);
    const options = { host, port, username: user, password: PASSWORD, reconnect: false, tcp_no_delay: true };
    const connection = this.container.connect(options);
    this.connections.push(connection);
    return connection;
  }
}

function encode(number: number): Buffer {
  const properties = { wagon: number % SELECTOR.oneIn };
  return rhea.message.encode({ durable: true, message_id: number, application_properties: properties, body: BODY });
}

/** Only the messages that match have a number of their own, as encoding is most of rhea's work. */
async function fill(clients: Clients, route: Route): Promise<void> {
  const sender = clients.sender(route);
  const others = Array.from({ length: MATCH }, (_, number) => encode(number));
  let sent = 0;
  const pump = (): void => {
    for (; sent < SELECTOR.messages && sender.sendable(); sent++) {
      sender.send(others[sent % SELECTOR.oneIn] ?? encode(sent), undefined, 0);
    }
  };
  sender.on('sendable', pump);
  let confirmed = 0;
  for await (const _ of on(sender, 'accepted', { signal: clients.signal })) {
    if (++confirmed === SELECTOR.messages) return;
  }
}

/** Gives the seconds until the last match, which is the queue's last message. */
async function scan(clients: Clients, route: Route): Promise<number> {
  const started = performance.now();
  let expected = MATCH;
  for await (const [context] of on(clients.receiver(route, `wagon = ${MATCH}`), 'message', {
    signal: clients.signal,
  })) {
    const number = (context as EventContext).message?.message_id;
    if (number !== expected) throw new Error(`The selector gave message ${number} in place of ${expected}.`);
    expected += SELECTOR.oneIn;
    if (expected >= SELECTOR.messages) break;
  }
  return (performance.now() - started) / 1000;
}

/** Gives a function that sends one message after another, each awaited at the receiver, until `end` settles. */
export async function prober(clients: Clients, route: Route): Promise<(end: Promise<unknown>) => Promise<RoundTrips>> {
  const { signal } = clients;
  const [sender, receiver] = [clients.sender(route), clients.receiver(route)];
  await once(sender, 'sendable', { signal });
  return async (end) => {
    let ended = false;
    void Promise.allSettled([end]).then(() => (ended = true));
    const timesUs: number[] = [];
    while (!ended) {
      const started = performance.now();
      sender.send({ durable: true, body: BODY });
      await once(receiver, 'message', { signal });
      timesUs.push(1000 * (performance.now() - started));
    }
    const [p50Us, p99Us, worstUs] = [quantile(timesUs, 0.5), quantile(timesUs, 0.99), quantile(timesUs, 1)];
    return { count: timesUs.length, p50Us, p99Us, worstUs };
  };
}

async function measure(broker: Aos2, clients: Clients): Promise<Scan> {
  const pause = (): Promise<unknown> => new Promise((resolve) => setTimeout(resolve, IDLE_MS));
  await fill(clients, broker.route(FULL));
  await broker.exit.expectWaiting(SELECTOR.messages, 'before the scan');
  const probeUntil = await prober(clients, broker.route(OTHER));
  await probeUntil(pause());
  const idle = await probeUntil(pause());
  const scanning = scan(clients, broker.route(FULL));
  const [seconds, meanwhile] = await Promise.all([scanning, probeUntil(scanning)]);
  return { seconds, idle, meanwhile };
}

export function describe({ count, p50Us, p99Us, worstUs }: RoundTrips): string {
  return `p50 ${whole(p50Us)} µs, p99 ${whole(p99Us)} µs, worst ${whole(worstUs)} µs of ${whole(count)} round trips`;
}

/** Lets a selector pick from a long queue, and times round trips through another queue meanwhile. */
export async function runSelector(broker: Aos2, results: Results): Promise<void> {
  await withBroker(broker, [FULL, OTHER], async (description) => {
    results.versions.aos2 = description;
    const clients = new Clients();
    results.scan = await measure(broker, clients)
      .catch((error: Error) => Promise.reject(clients.signal.reason ?? error))
      .finally(() => clients.close());
    const { seconds, idle, meanwhile } = results.scan;
    console.log(`  scanned in ${seconds.toFixed(2)} s\n  idle: ${describe(idle)}\n  meanwhile: ${describe(meanwhile)}`);
  });
}
