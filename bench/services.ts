// Web services, inbound and outbound: `node dist/bench/services.js [SECONDS [NODE_FLAG...]]`.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import rhea from 'rhea';
import { Pool } from 'undici';
import { endpoint, PASSWORD, type Route } from './brokers/broker.ts';
import { NodeProcess } from './brokers/node-process.ts';
import { describeMachine } from './machine.ts';
import { freePorts, interruption, LOOPBACK, runBenchmark } from './processes.ts';
import { printMachine, whole } from './progress.ts';
import { driveRest } from './rest.ts';
import { Clients } from './selector.ts';
import type { TargetTerms } from './service-target.ts';
import { cpuSeconds } from './usage.ts';
import { withDirectory } from './workspace.ts';

const BODY = randomBytes(500);
const CONCURRENCIES = [1, 16];
const CONNECTIONS = 64;
const WARMING_CALLS = 10_000;
const [CALLER, RESPONDER] = ['BENCH.CALLER', 'BENCH.RESPONDER'];

const seconds = Number(process.argv[2] ?? 4);

const [amqpPort, httpPort, port] = (await freePorts(3)) as [number, number, number];
const listen = { amqp: `${LOOPBACK}:${amqpPort}`, http: `${LOOPBACK}:${httpPort}` };
const url = `http://${LOOPBACK}:${port}`;
const config = {
  node: 'BENCH',
  listen,
  subscribers: [CALLER, RESPONDER].map((address) => ({ address, password: PASSWORD })),
  services: [
    { name: 'echo', to: RESPONDER },
    ...CONCURRENCIES.map((concurrency) => ({ address: `BENCH.WEB${concurrency}`, url, concurrency, timeout: '5m' })),
  ],
};

function routeOf(user: string, address: string): Route {
  const end = endpoint(user, listen.amqp, address);
  return { sender: end, receiver: end };
}

/** Gives what `work` does, with the microseconds of processor time that the node and its database have used. */
async function withCpu<Result>(node: NodeProcess, work: () => Promise<Result>): Promise<[Result, number]> {
  const used = (): number => cpuSeconds([node.pid, ...node.postgresPids()]);
  const before = used();
  return [await work(), 1e6 * (used() - before)];
}

async function inbound(node: NodeProcess, clients: Clients): Promise<string> {
  const receiver = clients.receiver(routeOf(RESPONDER, RESPONDER));
  const sender = receiver.connection.open_sender({ target: { address: undefined as never } });
  receiver.on('message', ({ message }: Required<rhea.EventContext>) => {
    sender.send({
      durable: true,
      to: message.reply_to as string,
      correlation_id: message.message_id as string,
      body: message.body,
    });
  });
  await once(sender, 'sendable', { signal: clients.signal });
  // The rest of the URL is only a sub-path to a service.
  const caller = { url: `http://${listen.http}/services/echo`, user: CALLER, password: PASSWORD, queue: 'any' };
  const load = { connections: CONNECTIONS, bodyBytes: BODY.length };
  await driveRest(caller, { ...load, seconds: 2 });
  const [{ rate, sent, p50Us, p99Us }, cpuUs] = await withCpu(node, () => driveRest(caller, { ...load, seconds }));
  await node.expectWaiting(0, 'after the last reply');
  const times = `median ${whole(p50Us)} µs, p99 ${whole(p99Us)} µs`;
  return `${whole(rate)} requests/s, ${times}; ${whole(cpuUs / sent)} µs of CPU each`;
}

/** Calls a second. */
async function served(target: Worker, calls: number, rest: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  target.postMessage(calls);
  await Promise.all([once(target, 'message', { signal: interruption.signal }), rest()]);
  return (1000 * calls) / (performance.now() - began);
}

async function alone(target: Worker, connections: number, calls: number): Promise<number> {
  const pool = new Pool(url, { connections });
  const headers = { 'content-type': 'application/octet-stream' };
  let left = calls;
  const callInTurn = async (): Promise<void> => {
    while (left-- > 0) await (await pool.request({ method: 'POST', path: '/', headers, body: BODY })).body.bytes();
  };
  const work = (): Promise<unknown> => Promise.all(Array.from({ length: connections }, callInTurn));
  return served(target, calls, work).finally(() => pool.destroy());
}

/** From a stored backlog until every answer is stored. Gives the rate, and the CPU time of a call. */
async function throughNode(node: NodeProcess, target: Worker, address: string, calls: number): Promise<number[]> {
  const clients = new Clients();
  const sender = clients.sender(routeOf(CALLER, address));
  const message = rhea.message.encode({ durable: true, message_id: 'ID:1', body: rhea.message.data_section(BODY) });
  const depthOf = async (name: string): Promise<number> =>
    (await node.status()).queues.find((queue) => queue.name === name)?.messages ?? 0;
  const answers = await depthOf(CALLER);
  for (let sent = 0; sent < calls; sent++) {
    while (!sender.sendable()) await sleep(1, 0, { signal: clients.signal });
    sender.send(message, undefined, 0);
  }
  while ((await depthOf(address)) < calls) await sleep(50, 0, { signal: clients.signal });
  clients.close();
  const stored = async (): Promise<void> => {
    await once(target, 'message', { signal: interruption.signal });
    while ((await depthOf(address)) > 0) await sleep(1, 0, { signal: interruption.signal });
  };
  const [rate, cpuUs] = await withCpu(node, () => served(target, calls, stored));
  await node.expectWaiting(answers + calls, 'after the last call');
  return [rate, cpuUs / calls];
}

async function outbound(node: NodeProcess, target: Worker, concurrency: number): Promise<string> {
  const address = `BENCH.WEB${concurrency}`;
  const calls = Math.ceil(seconds * (await alone(target, concurrency, WARMING_CALLS)));
  await throughNode(node, target, address, WARMING_CALLS);
  const own = await alone(target, concurrency, calls);
  const [rate = 0, cpuUs = 0] = await throughNode(node, target, address, calls);
  const share = `${whole((100 * rate) / own)}% of undici's own ${whole(own)}`;
  return `${whole(rate)} calls/s, ${share}; ${whole(cpuUs)} µs of CPU each`;
}

async function measure(directory: string): Promise<void> {
  const workerData: TargetTerms = { port, answerBytes: BODY.length };
  const target = new Worker(new URL('./service-target.js', import.meta.url), { workerData });
  const node = new NodeProcess(directory, config, process.argv.slice(3));
  const clients = new Clients();
  try {
    await Promise.all([node.ready(), once(target, 'message')]);
    console.log(`inbound, ${CONNECTIONS} connections: ${await inbound(node, clients)}`);
    for (const each of CONCURRENCIES) console.log(`outbound, ${each} at once: ${await outbound(node, target, each)}`);
  } finally {
    clients.close();
    await Promise.all([node.stop(), target.terminate()]);
  }
}

await runBenchmark(async () => {
  if (!(seconds > 0)) throw new Error('Give the seconds as a number above 0.');
  printMachine(await describeMachine());
  await withDirectory(measure);
});
