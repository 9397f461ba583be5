// A node with 42,000 subscribers, beside one with a few: `npm run bench -- directory`.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '../clients/typescript/index.ts';
import { Aos2 } from './brokers/aos2.ts';
import { PASSWORD } from './brokers/broker.ts';
import { ADMIN, type NodeProcess } from './brokers/node-process.ts';
import { PLAIN } from './cases.ts';
import { withConsolePages } from './console.ts';
import { Driver } from './driver.ts';
import { describeMachine } from './machine.ts';
import { NODE_COMMAND } from './paths.ts';
import { abortOnSignals } from './processes.ts';
import { printMachine, whole } from './progress.ts';
import { median } from './statistics.ts';
import { residentMb } from './usage.ts';
import { withBroker, withDirectory } from './workspace.ts';

const SUBSCRIBERS = 42_000;
const BRANCHES = 70;
const ROUNDS = 5;
const QUEUES = ['PLAIN'];
const HERALD = 'BENCH.HERALD';

const LISTS = [
  '/api/subscribers',
  '/api/subscribers?limit=1000',
  '/api/subscribers?search=s4199',
  '/api/subscribers?branch=BENCH.ALL.B69',
  '/api/hierarchy?branch=BENCH.ALL',
  '/api/hierarchy?search=s4199',
  '/api/backlogs',
  '/api/backlogs?search=s4199',
  '/api/audit',
  '/api/audit?search=s4199',
  '/api/audit?search=nothing',
  '/api/connections',
  '/api/status',
];

async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

async function rounds(work: () => Promise<number>): Promise<string> {
  const times: number[] = [];
  while (times.length < ROUNDS) times.push(await work());
  return `${whole(median(times))} ms, at worst ${whole(Math.max(...times))} ms`;
}

/** Through the command, and each with a password of its own to hash. */
function importSubscribers(node: NodeProcess): Promise<number> {
  const rows = Array.from(
    { length: SUBSCRIBERS },
    (_, index) => `BENCH.ALL.B${index % BRANCHES}.S${index},${randomBytes(9).toString('base64url')}x,Depot ${index},`,
  );
  return withDirectory((directory) => {
    const file = join(directory, 'subscribers.csv');
    writeFileSync(file, ['address,password,owner,broadcast', `${HERALD},x${PASSWORD},,*`, ...rows].join('\n'));
    const command = [NODE_COMMAND, 'subscriber', 'import', file, '--config', node.configFile];
    return timed(() => promisify(execFile)(process.execPath, command));
  });
}

/** Until the confirmation, which follows the commit of every copy. */
async function broadcast(node: NodeProcess): Promise<string> {
  const client = await Client.connect({
    urls: `amqp://${node.config.listen.amqp}`,
    user: HERALD,
    password: `x${PASSWORD}`,
  });
  const body = randomBytes(PLAIN.bodyBytes);
  const result = await rounds(() => timed(() => client.send('BENCH.ALL.*', body)));
  await client.close();
  await node.expectWaiting(ROUNDS * SUBSCRIBERS, 'after the broadcasts');
  return result;
}

/** The two nodes take turns, after a round that is not counted. */
async function compareRates(small: Aos2, large: Aos2): Promise<string> {
  const driver = new Driver();
  const rates: [number[], number[]] = [[], []];
  for (let round = 0; round <= ROUNDS; round++) {
    for (const place of round % 2 ? ([0, 1] as const) : ([1, 0] as const)) {
      const { rate } = await driver.drive(place ? large : small, QUEUES, PLAIN, { seconds: PLAIN.seconds });
      if (round > 0) rates[place].push(rate);
    }
  }
  const [few, many] = rates.map(median) as [number, number];
  const spread = (list: number[]): string => `${whole(Math.min(...list))} to ${whole(Math.max(...list))}`;
  return `${whole(many)}/s (${spread(rates[1])}), ${Math.round((100 * many) / few)}% of ${whole(few)}/s (${spread(rates[0])})`;
}

/** While one sender and one receiver go as fast as they can. */
function timeConsole(large: Aos2): Promise<void> {
  const driver = new Driver();
  return withConsolePages(large.exit, { user: ADMIN, address: 'BENCH.ALL.B69.S41999' }, async (path, load) => {
    let isTiming = true;
    const timing = rounds(load).finally(() => {
      isTiming = false;
    });
    const pressing = async (): Promise<void> => {
      while (isTiming) await driver.drive(large, QUEUES, PLAIN, { seconds: PLAIN.seconds });
    };
    const [result] = await Promise.all([timing, pressing()]);
    console.log(`${path}, under load: ${result}`);
  });
}

abortOnSignals();
printMachine(await describeMachine());
const [small, large] = [new Aos2('single', []), new Aos2('single', [])];
await withBroker(large, QUEUES, async () => {
  const node = large.exit;
  console.log(`Import of ${whole(SUBSCRIBERS)} subscribers: ${((await importSubscribers(node)) / 1000).toFixed(1)} s`);
  console.log(`Broadcast to all: ${await broadcast(node)}`);
  for (const how of ['SIGKILL', 'SIGTERM'] as const) {
    console.log(`Ready after ${how}: ${(await node.restart(how)).readySeconds.toFixed(2)} s`);
  }
  for (const path of LISTS) console.log(`GET ${path}: ${await rounds(() => timed(() => node.get(path)))}`);
  console.log(`Resident: ${whole(residentMb(node.pid).now)} MB`);
  await withBroker(small, QUEUES, async () => console.log(`500 B, one sender: ${await compareRates(small, large)}`));
  await timeConsole(large);
});
