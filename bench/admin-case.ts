import { setTimeout as sleep } from 'node:timers/promises';
import { Aos2 } from './brokers/aos2.ts';
import { type Broker, PASSWORD, partsOf } from './brokers/broker.ts';
import { MANAGEMENT, RabbitMq, USER } from './brokers/rabbitmq.ts';
import { PLAIN } from './cases.ts';
import type { Driver } from './driver.ts';
import { ask } from './http.ts';
import { nodeFlags, type Options, roundsOf } from './options.ts';
import { interruption } from './processes.ts';
import { recordRun } from './progress.ts';
import type { Results } from './results.ts';
import { timeEach } from './waits.ts';
import { withBroker } from './workspace.ts';

const QUEUE = 'FULL';
const NAMES = Array.from({ length: 1000 }, (_, index) => `BENCH.S${index}`);
const WAITING = 100_000;
const REQUESTS = 50;
const PAGE = 100;
const MESSAGES_PAGE = 20;
/** RabbitMQ's queues report their depths every 5 s. */
const STATISTICS_MS = 6000;

/** In an order that leaves the directory as it was. */
type Requests = Record<string, (index: number) => Promise<unknown>>;

interface Subject {
  readonly broker: Broker;
  readonly queues: readonly string[];
  /** Once the messages wait. */
  requests(): Promise<Requests>;
}

function newName(index: number): string {
  return `BENCH.NEW${index}`;
}

async function page(answer: Promise<string>, length = PAGE): Promise<{ messages?: number }[]> {
  const { items } = JSON.parse(await answer);
  if (items.length !== length) throw new Error(`A page has ${items.length} items, not ${length}.`);
  return items;
}

async function deepest(answer: Promise<string>): Promise<void> {
  const messages = (await page(answer))[0]?.messages;
  if (messages !== WAITING) throw new Error(`The first queue listed has ${messages} messages, not ${WAITING}.`);
}

function nodeRequests(broker: Aos2): Requests {
  const node = broker.exit;
  const full = partsOf(broker.route(QUEUE).receiver).address;
  return {
    status: () => node.status(),
    list: () => page(node.get('/api/subscribers')),
    backlogs: () => deepest(node.get('/api/backlogs?sort=messages')),
    browse: () => page(node.get(`/api/backlogs/subscriber/${full}/messages`), MESSAGES_PAGE),
    create: (index) =>
      node.request('POST', '/api/subscribers', { address: newName(index), password: PASSWORD + index }),
    read: (index) => node.get(`/api/subscribers/${newName(index)}`),
    change: (index) => node.request('PATCH', `/api/subscribers/${newName(index)}`, { owner: 'Depot' }),
    state: (index) => node.request('PUT', `/api/states/${newName(index)}`, { state: 'held' }),
    delete: (index) => node.request('DELETE', `/api/subscribers/${newName(index)}`),
  };
}

function managementRequests(url: string): Requests {
  const request = async (method: string, path: string, document?: object): Promise<string> =>
    (await ask({ url, user: USER, password: PASSWORD }, method, path, document && JSON.stringify(document))).text;
  const putUser = (index: number, tags: string): Promise<string> =>
    request('PUT', `/api/users/${newName(index)}`, { password: PASSWORD + index, tags });
  const paging = `page=1&page_size=${PAGE}`;
  const depths = 'sort=messages&sort_reverse=true&disable_stats=true&enable_queue_totals=true';
  return {
    status: async () => JSON.parse(await request('GET', '/api/overview')),
    list: () => page(request('GET', `/api/users?${paging}`)),
    backlogs: () => deepest(request('GET', `/api/queues?${paging}&${depths}`)),
    create: (index) => putUser(index, ''),
    read: (index) => request('GET', `/api/users/${newName(index)}`),
    change: (index) => putUser(index, 'depot'),
    delete: (index) => request('DELETE', `/api/users/${newName(index)}`),
  };
}

const SUBJECTS = {
  aos2(options: Options): Subject {
    const subscribers = NAMES.map((address) => ({ address, password: PASSWORD }));
    const broker = new Aos2('single', nodeFlags(options), subscribers);
    return { broker, queues: [QUEUE], requests: async () => nodeRequests(broker) };
  },
  rabbitmq(): Subject {
    const broker = new RabbitMq(false, { plugins: [MANAGEMENT], users: NAMES });
    async function requests(): Promise<Requests> {
      await sleep(STATISTICS_MS, undefined, { signal: interruption.signal });
      return managementRequests(broker.managementUrl);
    }
    return { broker, queues: [QUEUE, ...NAMES], requests };
  },
};

/** Times typical requests to the admin API, one at a time, after a round that is not counted. */
export async function runAdmin(name: keyof typeof SUBJECTS, results: Results, driver: Driver): Promise<void> {
  const { broker, queues, requests } = SUBJECTS[name](results.options);
  await withBroker(broker, queues, async (description) => {
    results.versions[name] = description;
    await driver.drive(broker, [QUEUE], PLAIN, { only: 'sender', messages: WAITING });
    const trials = Object.entries(await requests());
    for (const round of [0, ...roundsOf(results.options)]) {
      for (const [trial, request] of trials) {
        const measurement = await timeEach(REQUESTS, request);
        if (round > 0) recordRun(results, { round, broker: name, trial: `admin-${trial}`, ...measurement });
      }
    }
  });
}
