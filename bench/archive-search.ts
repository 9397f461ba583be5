import { randomBytes, randomFillSync } from 'node:crypto';
import { pino } from 'pino';
import { ACCEPTED, type Broker, type Consumer } from '../node/broker/index.ts';
import { loadConfig } from '../node/config/load.ts';
import { putting } from '../node/directory/index.ts';
import { Draft, encodeMessage, type Label } from '../node/message/index.ts';
import { Service } from '../node/service/service.ts';
import { type Stage, withStage } from './archive-stage.ts';
import { PLAIN } from './cases.ts';
import type { Driver } from './driver.ts';
import { interruption, signal } from './processes.ts';
import { whole } from './progress.ts';
import { median } from './statistics.ts';

const SUBSCRIBERS = 1000;
const TYPES = 20;
const BATCH_MESSAGES = 2000;
const SEARCHES = 9;
/** One message in this many is of the type `rare`, so each of a page lies in a run of its own. */
const RARE = 50_000;
export const MUST = { pageMs: 300, lookupMs: 50, share: 0.8, diskPerBodyByte: 1.3 };
const QUEUES = ['A'];

interface Page {
  readonly items: readonly unknown[];
  readonly next?: string;
  readonly progress: { readonly examined: number };
}

const addressOf = (number: number): string => `BENCH.B${number % 10}.S${number}`;
const below = (bound: number): number => Math.floor(Math.random() * bound);
const idOf = (letter: string, number: number): string => letter + String(number).padStart(12, '0');

/** Any sender to any recipient, each message with ids of its own. It passes the router and the store in this process. */
async function exchange(broker: Broker, messages: number): Promise<void> {
  const addresses = Array.from({ length: SUBSCRIBERS }, (_, number) => addressOf(number));
  await broker.registry.change(
    addresses.map((address) => putting('subscribers', { address })),
    { actor: 'the benchmark' },
  );
  for (const address of addresses) {
    const consumer: Consumer = broker.queue('subscriber', address).attach({
      appetite: () => BATCH_MESSAGES,
      deliver: (delivery) => consumer.settle(delivery, ACCEPTED),
      exhausted: () => {},
    });
  }
  const { label: own, outlook } = broker.router.ownPassage();
  const labels = addresses.map((from, number) => own.with({ from, type: `T${number % TYPES}` }));
  const rare = own.with({ from: addressOf(0), type: 'rare' });
  const head = { messageId: idOf('m', 0), correlationId: idOf('c', 0) };
  const { content } = Draft.parse(encodeMessage(head, { kind: 'bytes', bytes: randomBytes(PLAIN.bodyBytes) }));
  const places = Object.values(head).map((id) => content.sections.indexOf(id) + 1);
  // Equal bodies would be compressed to nothing.
  const noise = Buffer.alloc(BATCH_MESSAGES * PLAIN.bodyBytes);
  for (let sent = 1; sent <= messages; sent++) {
    const sections = Buffer.from(content.sections);
    const start = ((sent - 1) % BATCH_MESSAGES) * PLAIN.bodyBytes;
    if (start === 0) randomFillSync(noise);
    noise.copy(sections, sections.length - PLAIN.bodyBytes, start, start + PLAIN.bodyBytes);
    for (const place of places) sections.write(idOf('', sent), place, 'latin1');
    const label = sent % RARE === 0 ? rare : (labels[below(SUBSCRIBERS)] as Label);
    broker.router.accept(
      label,
      broker.nextCounter(),
      addresses[below(SUBSCRIBERS)] as string,
      content.with({ sections }),
      { outlook },
    );
    if (sent % BATCH_MESSAGES > 0) continue;
    interruption.signal.throwIfAborted();
    await broker.store.guard(broker.store.committer.flushed().then(() => broker.store.committer.relieved()));
  }
  await broker.store.checkpoint();
}

/** The node that is asked afterwards is a process of its own again. */
async function fill({ broker: { exit }, database }: Stage, messages: number): Promise<string> {
  const service = new Service(loadConfig(exit.configFile, {}).settings, pino({ level: 'silent' }));
  // PostgreSQL stays, as the stage uses it too.
  signal(exit.pid, 'SIGTERM');
  try {
    const running = service.run(database);
    while (!service.active) await Promise.race([running, new Promise(setImmediate)]);
    await exchange(service.active.broker, messages);
    return service.active.broker.origin;
  } finally {
    await service.stop();
    await exit.restart('SIGTERM');
  }
}

async function timePages(stage: Stage, origin: string, messages: number): Promise<void> {
  const searches: Record<string, () => string> = {
    sender: () => `from=${addressOf(below(SUBSCRIBERS))}`,
    recipient: () => `to=${addressOf(below(SUBSCRIBERS))}&order=oldest`,
    "recipient's branch": () => `to=BENCH.B${below(10)}`,
    type: () => `type=T${below(TYPES)}`,
    'a rare type': () => 'type=rare',
    stmq_id: () => `id=${origin}-${1 + below(messages)}`,
    'message id': () => `messageId=${idOf('m', 1 + below(messages))}`,
    'correlation id': () => `correlationId=${idOf('c', 1 + below(messages))}`,
  };
  for (const [name, query] of Object.entries(searches)) {
    const [times, found]: [number[], number[]] = [[], []];
    while (times.length < SEARCHES) {
      const started = performance.now();
      found.push((await stage.call<Page>(`archived/messages?${query()}`)).items.length);
      times.push(performance.now() - started);
    }
    const limitMs = name === 'stmq_id' ? MUST.lookupMs : MUST.pageMs;
    const figures = `median ${whole(median(times))} ms, worst ${whole(Math.max(...times))} ms (at most ${limitMs})`;
    console.log(`  ${name}: ${figures}; at least ${Math.min(...found)} found`);
  }
}

/** Seeks a text that no body has, and starts over at the end. Returns the messages read in a second. */
async function searchBodies(stage: Stage, during: Promise<unknown>): Promise<number> {
  let [examined, isOver] = [0, false];
  const started = performance.now();
  const end = (): void => {
    isOver = true;
  };
  during.then(end, end);
  for (let cursor = ''; !isOver; ) {
    const page = await stage.call<Page>(`archived/messages?text=${encodeURIComponent('вагон 4217')}${cursor}`);
    examined += page.progress.examined;
    cursor = page.next ? `&cursor=${page.next}` : '';
  }
  return (examined / (performance.now() - started)) * 1000;
}

export function measureSearches(driver: Driver, messages: number, seconds: number): Promise<void> {
  return withStage(QUEUES, async (stage) => {
    await stage.call('archive', { keep: '1d' });
    const started = performance.now();
    const origin = await fill(stage, messages);
    const fillSeconds = (performance.now() - started) / 1000;
    const { diskBytes } = await stage.call<{ diskBytes: number }>('archived');
    console.log(`  ${whole(messages)} messages of ${SUBSCRIBERS} senders, stored in ${whole(fillSeconds)} s`);
    const ratio = (diskBytes / messages / PLAIN.bodyBytes).toFixed(3);
    console.log(`  with two ids each, they take ${ratio} a body byte (at most ${MUST.diskPerBodyByte})`);
    await timePages(stage, origin, messages);
    const idle = await searchBodies(stage, new Promise((resolve) => setTimeout(resolve, 2000)));
    const drive = (): Promise<number> =>
      driver.drive(stage.broker, QUEUES, PLAIN, { seconds }).then(({ rate }) => rate);
    await drive();
    const before = await drive();
    const during = drive();
    const busy = await searchBodies(stage, during);
    const share = (await during) / ((before + (await drive())) / 2);
    console.log(`  a body search reads ${whole(idle)} messages a second alone, and ${whole(busy)} beside full load`);
    console.log(`  delivery keeps ${share.toFixed(2)} of its rate (at least ${MUST.share})`);
  });
}
