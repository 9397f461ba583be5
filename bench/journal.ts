// Lookups and searches in a large journal: `npm run bench -- journal [MESSAGES]`. The messages pass through the
// router, the queues and the store in this process, which is quicker than 1,000 clients. The node that is then asked is
// a process of its own.
import { join } from 'node:path';
import { pino } from 'pino';
import { ACCEPTED, type Broker, type Consumer } from '../node/broker/index.ts';
import { loadConfig } from '../node/config/load.ts';
import { Draft, encodeMessage, type Label } from '../node/message/index.ts';
import { parseWhole } from '../node/notation/index.ts';
import { Service } from '../node/service/service.ts';
import { PrivateCluster } from '../node/store/cluster/index.ts';
import { PASSWORD } from './brokers/broker.ts';
import { NodeProcess } from './brokers/node-process.ts';
import { describeMachine } from './machine.ts';
import { freePorts, interruption, LOOPBACK } from './processes.ts';
import { printMachine, whole } from './progress.ts';
import { median } from './statistics.ts';
import { withDirectory } from './workspace.ts';

const NODE = 'BENCH';
const SUBSCRIBERS = 1000;
const TYPES = 20;
const BATCH_MESSAGES = 2000;
const LOOKUPS = 200;
const SEARCHES = 9;
const MUST_MS = { lookup: 50, search: 300 };

interface Filled {
  readonly origin: string;
  readonly startedAt: number;
  readonly endedAt: number;
  readonly bytes: number;
}

/** Ten branches of a hundred. */
const addressOf = (number: number): string => `${NODE}.B${number % 10}.S${number}`;
const below = (bound: number): number => Math.floor(Math.random() * bound);

/** Any sender to any recipient. Even senders use even types only, so both can be common and yet never meet. */
async function exchange(broker: Broker, messages: number): Promise<void> {
  const { content } = Draft.parse(encodeMessage({}, { kind: 'text', text: 'x' }));
  const { label: own, outlook } = broker.router.ownPassage();
  const addresses = Array.from({ length: SUBSCRIBERS }, (_, number) => addressOf(number));
  const labels = addresses.map((from, number) =>
    Array.from({ length: TYPES / 2 }, (_, type) => own.with({ from, type: `T${2 * type + (number % 2)}` })),
  );
  for (const address of addresses) {
    const consumer: Consumer = broker.queue('subscriber', address).attach({
      appetite: () => BATCH_MESSAGES,
      deliver: (delivery) => consumer.settle(delivery, ACCEPTED),
      exhausted: () => {},
    });
  }
  const send = (label: Label): void =>
    broker.router.accept(label, broker.nextCounter(), addresses[below(SUBSCRIBERS)] as string, content, { outlook });
  send(own.with({ from: addressOf(0), type: 'rare' }));
  for (let sent = 1; sent < messages; sent++) {
    send(labels[below(SUBSCRIBERS)]?.[below(TYPES / 2)] as Label);
    if (sent % BATCH_MESSAGES > 0) continue;
    interruption.signal.throwIfAborted();
    await broker.store.guard(broker.store.committer.flushed().then(() => broker.store.committer.relieved()));
  }
  while (broker.store.state.bytes > 0) await broker.store.guard(broker.settled());
  await broker.store.checkpoint();
}

async function fill(directory: string, messages: number): Promise<Filled> {
  const log = pino({ level: 'silent' });
  const cluster = await PrivateCluster.start(join(directory, 'data'), log);
  const service = new Service(loadConfig(join(directory, 'node.yaml'), {}).settings, log);
  try {
    const running = service.run(cluster.connection);
    while (!service.active) await Promise.race([running, new Promise(setImmediate)]);
    const { broker } = service.active;
    const startedAt = Date.now();
    await exchange(broker, messages);
    const sizes = "SELECT sum(pg_total_relation_size('journal_' || id))::bigint AS bytes FROM journal_tables";
    const { rows } = await broker.store.search((client) => client.query<{ bytes: number }>(sizes));
    return { origin: broker.origin, startedAt, endedAt: Date.now(), bytes: rows[0]?.bytes ?? 0 };
  } finally {
    await service.stop();
    await cluster.stop();
  }
}

async function timed(node: NodeProcess, path: string, user = 'admin', body?: string): Promise<[ms: number, string]> {
  const started = performance.now();
  const headers = { authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}` };
  const response = await fetch(`http://${node.config.listen.http}${path}`, {
    headers,
    ...(body && { method: 'POST', body }),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path} was answered with ${response.status}: ${text}`);
  return [performance.now() - started, text];
}

/** Each gives a query, and the user if that is not the admin. `some` differs from call to call. */
function searchesOf({ startedAt, endedAt }: Filled): Record<string, (some: number) => [string, string?]> {
  const at = (share: number): string => new Date(startedAt + share * (endedAt - startedAt)).toISOString();
  const range = `since=${at(0.1)}&until=${at(0.6)}`;
  return {
    sender: (some) => [`from=${addressOf(some)}&${range}`],
    recipient: (some) => [`to=${addressOf(some)}&${range}`],
    "recipient's branch": (some) => [`to=${NODE}.B${some % 10}&${range}`],
    type: (some) => [`type=T${some % TYPES}&${range}`],
    "a subscriber's own": (some) => ['', addressOf(some % 3)],
    'sender and type': (some) => [`from=${addressOf(some)}&type=T${some % TYPES}&${range}`],
    'recipient and type': (some) => [`to=${addressOf(some)}&type=T${some % TYPES}`],
    'sender and recipient': (some) => [`from=${addressOf(some)}&to=${addressOf(below(SUBSCRIBERS))}`],
    'the oldest message, by its type': () => ['type=rare'],
    'a branch and a type that never meet': (some) => [`from=${NODE}.B${some % 10}&type=T${(some + 1) % 2}`],
  };
}

function report(name: string, timesMs: readonly number[], mustMs: number, found = ''): void {
  const worst = Math.max(...timesMs);
  const verdict = worst <= mustMs ? 'within' : 'OVER';
  console.log(
    `${name}: median ${median(timesMs).toFixed(1)} ms, worst ${worst.toFixed(1)} ms, ${verdict} ${mustMs}${found}`,
  );
}

async function ask(node: NodeProcess, filled: Filled, messages: number): Promise<void> {
  const lookups: number[] = [];
  while (lookups.length < LOOKUPS) {
    const [ms, text] = await timed(node, `/api/messages/${filled.origin}-${1 + below(messages)}`);
    if (JSON.parse(text).state !== 'delivered') throw new Error(`A delivered message is traced as ${text}`);
    lookups.push(ms);
  }
  report('lookup by id', lookups, MUST_MS.lookup);
  for (const [name, searchOf] of Object.entries(searchesOf(filled))) {
    const [times, found]: [number[], number[]] = [[], []];
    while (times.length < SEARCHES) {
      const [query, user] = searchOf(below(SUBSCRIBERS));
      const [ms, text] = await timed(node, `/api/messages?${query}`, user);
      times.push(ms);
      found.push(JSON.parse(text).items.length);
    }
    report(name, times, MUST_MS.search, `; ${median(found)} found`);
  }
}

/** Sends one message after another until `work` ends, and tells how long their confirmations took. */
async function sendDuring(node: NodeProcess, name: string, work: Promise<unknown>): Promise<void> {
  const times: number[] = [];
  let isOver = false;
  const ending = work.finally(() => {
    isOver = true;
  });
  const send = async (): Promise<void> => {
    while (!isOver) times.push((await timed(node, `/queues/${addressOf(1)}`, addressOf(0), 'x'))[0]);
  };
  await Promise.all([ending, send()]);
  console.log(`sends ${name}: median ${median(times).toFixed(1)} ms, worst ${Math.max(...times).toFixed(1)} ms`);
}

const messages = parseWhole(process.argv[2] ?? '10000000');
printMachine(await describeMachine());
await withDirectory(async (directory) => {
  const [amqp, http] = await freePorts(2);
  const subscribers = Array.from({ length: SUBSCRIBERS }, (_, number) => ({
    address: addressOf(number),
    password: PASSWORD,
  }));
  const listen = { amqp: `${LOOPBACK}:${amqp}`, http: `${LOOPBACK}:${http}` };
  const node = new NodeProcess(directory, { node: NODE, listen, subscribers }, []);
  try {
    await node.ready();
    await node.stop();
    const filled = await fill(join(directory, NODE), messages);
    const seconds = (filled.endedAt - filled.startedAt) / 1000;
    console.log(
      `${whole(messages)} messages in ${seconds.toFixed(0)} s; ${(filled.bytes / messages).toFixed(0)} B each in the journal`,
    );
    await node.restart('SIGTERM');
    // The first request of each user loads the API or hashes a password.
    for (const user of ['admin', ...[0, 1, 2].map(addressOf)]) await timed(node, '/api/messages?limit=1', user);
    await ask(node, filled, messages);
    await sendDuring(node, 'at rest', new Promise((resolve) => setTimeout(resolve, 2000)));
    console.log('Again, beside a sender:');
    await sendDuring(node, 'meanwhile', ask(node, filled, messages));
  } finally {
    await node.stop();
  }
});
