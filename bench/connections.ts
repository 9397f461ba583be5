// Many connections at one node: `npm run bench -- connections [CONNECTIONS [SUBSCRIBERS]]`.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import rhea, { type Connection, type Receiver, type Sender } from 'rhea';
import { Aos2 } from './brokers/aos2.ts';
import { PASSWORD, partsOf } from './brokers/broker.ts';
import { describeMachine } from './machine.ts';
import { abortOnSignals, interruption } from './processes.ts';
import { printMachine, whole } from './progress.ts';
import { cpuSeconds, residentMb } from './usage.ts';
import { withBroker } from './workspace.ts';

const QUEUE = 'Q';
const LOGINS_AT_ONCE = 500;
const IDLE_MS = 5000;
const BODY = rhea.message.data_section(Buffer.alloc(500));

const [connections = 10_000, subscribers = connections] = process.argv.slice(2).map(Number);
if (![connections, subscribers].every((value) => Number.isInteger(value) && value > 0)) {
  throw new Error('Give the connections and the subscribers as whole numbers of 1 or more.');
}
abortOnSignals();

const nameOf = (index: number): string => `BENCH.S${index % subscribers}`;
const entries = Array.from({ length: subscribers }, (_, index) => ({ address: nameOf(index), password: PASSWORD }));
const broker = new Aos2('single', [], entries);
const container = rhea.create_container();
const failed = new Promise<never>((_, reject) => {
  for (const event of ['error', 'disconnected', 'connection_error', 'rejected', 'sender_error', 'receiver_error']) {
    container.on(event, ({ error }) => reject(new Error(`A client got "${event}": ${error?.message}`)));
  }
  interruption.signal.addEventListener('abort', () => reject(interruption.signal.reason));
});

const clients: { connection: Connection; sender: Sender; receiver: Receiver }[] = [];

/** Each connection has a link to its subscriber's queue, and one from it with credit for a single message. */
async function logInSome(): Promise<void> {
  const { host, port } = partsOf(broker.route(QUEUE).sender);
  while (clients.length < connections) {
    const username = nameOf(clients.length);
    const connection = container.connect({ host, port, username, password: PASSWORD, reconnect: false });
    const receiver = connection.open_receiver({ source: username, credit_window: 0 });
    const sender = connection.open_sender(username);
    clients.push({ connection, sender, receiver });
    receiver.add_credit(1);
    await once(sender, 'sendable');
  }
}

function sendThroughEach(): Promise<unknown> {
  const done = clients.flatMap(({ sender, receiver }) => [once(sender, 'accepted'), once(receiver, 'message')]);
  for (const { sender } of clients) sender.send({ durable: true, body: BODY });
  return Promise.all(done);
}

async function report(what: string, work: () => Promise<unknown>): Promise<void> {
  const { pid } = broker.exit;
  const [began, cpuBefore] = [performance.now(), cpuSeconds([pid])];
  await Promise.race([work(), failed]);
  const seconds = ((performance.now() - began) / 1000).toFixed(2);
  const cpu = (cpuSeconds([pid]) - cpuBefore).toFixed(2);
  console.log(`${what}: ${seconds} s, of the node's processor ${cpu} s; memory ${whole(residentMb(pid).now)} MB`);
}

printMachine(await describeMachine());
await withBroker(broker, [QUEUE], async (description) => {
  console.log(`${description}; ${whole(connections)} connections of ${whole(subscribers)} subscribers`);
  try {
    await report('idle with none', () => sleep(IDLE_MS));
    await report('log in and attach', () => Promise.all(Array.from({ length: LOGINS_AT_ONCE }, logInSome)));
    await report('a message through each', sendThroughEach);
    await report('idle with all', () => sleep(IDLE_MS));
    await broker.exit.expectWaiting(0, 'after the last acknowledgement');
  } finally {
    for (const { connection } of clients) connection.close();
  }
});
