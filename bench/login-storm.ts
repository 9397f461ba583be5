// Delivery during a login storm: `npm run bench -- login-storm [SECONDS [CONNECTIONS]]`.
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { hashPassword } from '../node/directory/index.ts';
import { Aos2 } from './brokers/aos2.ts';
import { PASSWORD, partsOf } from './brokers/broker.ts';
import { PLAIN } from './cases.ts';
import { Driver } from './driver.ts';
import { describeMachine } from './machine.ts';
import { abortOnSignals } from './processes.ts';
import { printMachine, whole } from './progress.ts';
import { Clients, describe, prober } from './selector.ts';
import type { Storm } from './storm.ts';
import { residentMb } from './usage.ts';
import { withBroker } from './workspace.ts';

const [RATE, TRIPS] = ['RATE', 'TRIPS'];
const NAMES = Array.from({ length: 10_000 }, (_, index) => `BENCH.S${index}`);
/** A password that has matched is never hashed again, so the storms share no names. Failures would slow the first. */
const [RETURNING, GUESSED] = [NAMES.slice(0, 5000), NAMES.slice(5000)];
const STORMS = {
  'no storm': undefined,
  'right passwords': { names: RETURNING, password: PASSWORD, awaitsOutcome: true },
  'wrong passwords': { names: GUESSED, password: 'wrong', awaitsOutcome: true },
  'wrong passwords, hanging up': { names: GUESSED, password: 'wrong', awaitsOutcome: false },
};

const [seconds = 5, connections = 1000] = process.argv.slice(2).map(Number);
if (![seconds, connections].every((value) => Number.isInteger(value) && value > 0)) {
  throw new Error('Give the seconds and the connections as whole numbers of 1 or more.');
}
abortOnSignals();

const driver = new Driver();
const passwordHash = await hashPassword(PASSWORD);
const bystanders = NAMES.map((address) => ({ address, passwordHash }));
const broker = new Aos2('single', [], bystanders);

async function measure(terms: Pick<Storm, 'names' | 'password' | 'awaitsOutcome'> | undefined): Promise<string> {
  const clients = new Clients();
  const probeUntil = await prober(clients, broker.route(TRIPS));
  const { port } = partsOf(broker.route(RATE).sender);
  const count = new Int32Array(new SharedArrayBuffer(4));
  const workerData: Storm | undefined = terms && { ...terms, port, connections, count };
  const storm = workerData && new Worker(new URL('./storm.js', import.meta.url), { workerData });
  const began = performance.now();
  try {
    const trips = await probeUntil(sleep(1000 * seconds));
    const { rate } = await driver.drive(broker, [RATE], PLAIN, { seconds });
    const logins = (1000 * Atomics.load(count, 0)) / (performance.now() - began);
    if (storm && logins === 0) throw new Error('The storm has not reached the node.');
    const memory = `peak memory so far ${whole(residentMb(broker.exit.pid).peak)} MB`;
    return `${whole(rate)} messages/s, ${whole(logins)} logins/s, ${memory}\n  ${describe(trips)}`;
  } finally {
    clients.close();
    await storm?.terminate();
  }
}

printMachine(await describeMachine());
await withBroker(broker, [RATE, TRIPS], async (description) => {
  console.log(`${description}; storms of ${whole(connections)} connections`);
  // Warms the node up.
  await measure(undefined);
  for (const [name, terms] of Object.entries(STORMS)) console.log(`${name}: ${await measure(terms)}`);
});
