import { Aos2 } from './brokers/aos2.ts';
import { PASSWORD, partsOf } from './brokers/broker.ts';
import type { NodeProcess } from './brokers/node-process.ts';
import { PLAIN } from './cases.ts';
import type { Driver } from './driver.ts';
import { nodeFlags, roundsOf } from './options.ts';
import { recordRun } from './progress.ts';
import type { Results } from './results.ts';
import { timeEach } from './waits.ts';
import { withBroker } from './workspace.ts';

const QUEUE = 'FULL';
const SUBSCRIBERS = 1000;
const WAITING = 100_000;
const REQUESTS = 50;

/** In an order that leaves the directory as it was. */
function requestsOf(node: NodeProcess, full: string): Record<string, (index: number) => Promise<unknown>> {
  const address = (index: number): string => `BENCH.NEW${index}`;
  async function page(path: string): Promise<void> {
    if (JSON.parse(await node.get(path)).items.length === 0) throw new Error(`${path} lists nothing.`);
  }
  return {
    status: () => node.status(),
    list: () => page('/api/subscribers'),
    backlogs: () => page('/api/backlogs?sort=messages'),
    browse: () => page(`/api/backlogs/subscriber/${full}/messages`),
    create: (index) =>
      node.request('POST', '/api/subscribers', { address: address(index), password: PASSWORD + index }),
    read: (index) => node.get(`/api/subscribers/${address(index)}`),
    change: (index) => node.request('PATCH', `/api/subscribers/${address(index)}`, { owner: 'Depot' }),
    state: (index) => node.request('PUT', `/api/states/${address(index)}`, { state: 'held' }),
    delete: (index) => node.request('DELETE', `/api/subscribers/${address(index)}`),
  };
}

/** Times typical requests to the admin API, one at a time, after a round that is not counted. */
export async function runAdmin(results: Results, driver: Driver): Promise<void> {
  const subscribers = Array.from({ length: SUBSCRIBERS }, (_, index) => ({
    address: `BENCH.S${index}`,
    password: PASSWORD,
  }));
  const broker = new Aos2('single', nodeFlags(results.options), subscribers);
  await withBroker(broker, [QUEUE], async (description) => {
    results.versions.aos2 = description;
    await driver.drive(broker, [QUEUE], PLAIN, { only: 'sender', messages: WAITING });
    const requests = requestsOf(broker.exit, partsOf(broker.route(QUEUE).receiver).address);
    for (const round of [0, ...roundsOf(results.options)]) {
      for (const [name, request] of Object.entries(requests)) {
        const measurement = await timeEach(REQUESTS, request);
        if (round > 0) recordRun(results, { round, broker: 'aos2', trial: `admin-${name}`, ...measurement });
      }
    }
  });
}
