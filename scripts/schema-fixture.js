// Writes test/schemas/NNN.sql.gz, a small database as a release leaves it after a crash: `node scripts/schema-fixture.js`
// after a build. For an earlier release, give the folder of its built checkout. test/schemas.test.ts expects these contents.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { pino } from 'pino';
import rhea from 'rhea';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const PASSWORD = 'secret';
const HOUR_MS = 3_600_000;
const LARGE_BYTES = 2 ** 21 + 5;

/** @type {(root: string, path: string) => Promise<any>} */
const load = (root, path) => import(pathToFileURL(join(root, 'dist/node', path)).href);
const release = process.argv[2] ?? ROOT;
const { PrivateCluster, findTools } = await load(ROOT, 'store/cluster/index.js');
const { Service } = await load(release, 'service/service.js');
const { loadConfig } = await load(release, 'config/load.js');
const { SCHEMA_VERSION } = await load(release, 'store/migrations.js');
const log = pino({ level: 'error' });

/** @param {() => unknown} isMet */
async function until(isMet) {
  for (const deadline = Date.now() + 60_000; !isMet(); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${isMet}`);
  }
}

/** @type {(service: any, username: string) => rhea.Connection} */
function logIn(service, username) {
  const port = Number(service.status().amqp.split(':')[1]);
  const connection = rhea
    .create_container()
    .connect({ host: '127.0.0.1', port, username, password: PASSWORD, reconnect: false });
  return connection.on('disconnected', () => {}).on('connection_error', () => {});
}

/** @type {(service: any, messages: rhea.Message[]) => Promise<void>} */
async function send(service, messages) {
  const sender = logIn(service, 'N.A').open_sender({ target: { address: /** @type {any} */ (undefined) } });
  await once(sender, 'sendable');
  for (const message of messages) {
    sender.send(message);
    await once(sender, 'accepted');
  }
}

/** @type {(to: string, body: string, rest?: object) => rhea.Message} */
const message = (to, body, rest = {}) => ({ to, body, application_properties: { stmq_dedup_id: body }, ...rest });

/** @type {(service: any, name: string) => number} */
const depth = (service, name) =>
  service.status().queues.find((/** @type {any} */ queue) => queue.name === name)?.messages ?? 0;

/** What a clean stop then moves into the tables. @param {any} service */
async function fill(service) {
  const large = Buffer.from(Array.from({ length: LARGE_BYTES }, (_, place) => place % 251));
  await send(service, [
    message('N.B', 'first'),
    message('N.B', 'urgent', { priority: 9 }),
    message('N.B', 'large', { body: rhea.message.data_section(large) }),
    message('N.B', 'scheduled', { message_annotations: { 'x-opt-delivery-time': Date.now() + HOUR_MS } }),
    message('N.K.B', 'for the child'),
    message('N.C', 'consumed'),
    message('N.C', 'dead', { ttl: 1 }),
  ]);
  logIn(service, 'N.C').open_receiver('N.C');
  await until(() => depth(service, 'DLQ') === 1 && depth(service, 'N.C') === 0);
  if (SCHEMA_VERSION < 2) return;
  const { putting } = await load(release, 'directory/index.js');
  const { broker } = service.activation;
  await broker.registry.change([putting('subscribers', { address: 'N.D', password: PASSWORD })], { actor: 'a script' });
  await send(service, [message('N.D', 'for a stored subscriber')]);
  if (SCHEMA_VERSION >= 6) await store(service);
}

/** @param {any} service */
async function store(service) {
  const server = createServer((request, response) => service.serveHttp(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  const login = { 'AOS2-Authorization': `Basic ${btoa(`N.A:${PASSWORD}`)}`, Authorization: 'Bearer token' };
  const headers = { ...login, sys_id: 'S', reqid: '1', waitbefore: String(Date.now() + HOUR_MS) };
  const answer = await fetch(`http://127.0.0.1:${port}/store/message`, { method: 'POST', headers, body: 'stored' });
  server.close().closeAllConnections();
  if (!answer.ok) throw new Error(`The store answered ${answer.status}`);
}

/** @type {(folder: string, database: import('pg').ClientConfig) => Promise<any>} */
async function start(folder, database) {
  const file = join(folder, 'aos2.yaml');
  const config = {
    node: 'N',
    listen: { amqp: '127.0.0.1:0' },
    children: [{ node: 'N.K', password: PASSWORD }],
    subscribers: ['N.A', 'N.B', 'N.C'].map((address) => ({ address, password: PASSWORD })),
    ...(SCHEMA_VERSION >= 5 && { archive: [{ to: 'N.C', keep: '90d' }] }),
  };
  writeFileSync(file, JSON.stringify(config));
  // No checkpoint comes by itself, so what follows a start stays in the log.
  const rest = [...(SCHEMA_VERSION === 1 ? [database] : []), log, { checkpointMs: HOUR_MS }];
  const service = new Service(loadConfig(file).settings, ...rest);
  await Promise.race([service.run(database), until(() => service.status().state === 'active')]);
  return service;
}

/** Plain statements, which any version's server takes from any client. @param {import('pg').ClientConfig} database */
function dump({ host = '', user = '', database = '' }) {
  const options = ['--inserts', '--no-owner', '--schema=aos2', `--host=${host}`, `--username=${user}`, database];
  const text = execFileSync(join(findTools(14, true), 'pg_dump'), options, { encoding: 'utf8', maxBuffer: 2 ** 26 });
  return gzipSync(text.replace(/^(\\(un)?restrict |SET transaction_timeout).*\n/gm, ''), { level: 9 });
}

const folder = mkdtempSync(join(tmpdir(), 'aos2-fixture-'));
const cluster = await PrivateCluster.start(folder, log);
try {
  const first = await start(folder, cluster.connection);
  await fill(first);
  await first.stop();
  const second = await start(folder, cluster.connection);
  await send(second, [message('N.B', 'in the log'), message('N.K.B', 'for the child, in the log')]);
  const file = join(ROOT, 'test/schemas', `${String(SCHEMA_VERSION).padStart(3, '0')}.sql.gz`);
  writeFileSync(file, dump(cluster.connection));
  await second.stop();
  console.log(`Wrote ${file}`);
} finally {
  await cluster.stop();
  rmSync(folder, { recursive: true, force: true });
}
