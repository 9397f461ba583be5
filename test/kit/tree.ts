import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { DEFAULT_JOURNAL_KEEP_MS, DEFAULT_LIMITS } from '../../node/config/settings.ts';
import { tlsListenersOf } from '../../node/config/tls-schema.ts';
import { DEFAULT_QUEUE_POLICY } from '../../node/directory/index.ts';
import { Service } from '../../node/service/service.ts';
import { secureServer } from '../../node/socket/index.ts';
import { Client, PASSWORD } from './client.ts';
import { Database } from './database.ts';

/** Checkpoints and reclaiming run often, so that short tests pass through them. */
const QUICK_STORE = { checkpointMs: 100, segmentBytes: 2 ** 20, sparsePatienceMs: 200 };

/** A node in this process, with the admin `admin` and the subscribers `NAME.A`, `NAME.B` and `NAME.C`. */
export class TestNode {
  name;
  database;
  settings;
  tuning;
  log;
  service;
  running;
  httpServer;

  static async create(name, { database, log, tuning, limits, queueDefaults, ...settings } = {}) {
    const node = new TestNode();
    node.name = name;
    node.log = log ?? pino({ level: process.env.AOS2_TEST_LOG ?? 'silent' }).child({ node: name });
    node.database = database ?? (await Database.create());
    node.tuning = { ...QUICK_STORE, ...tuning };
    node.settings = {
      node: name,
      amqp: { host: '127.0.0.1', port: 0 },
      children: [],
      routes: [],
      admins: [{ name: 'admin', password: PASSWORD }],
      subscribers: ['A', 'B', 'C'].map((last) => ({ address: `${name}.${last}`, password: PASSWORD })),
      queueDefaults: { ...DEFAULT_QUEUE_POLICY, ...queueDefaults },
      limits: { ...DEFAULT_LIMITS, ...limits },
      journalKeepMs: DEFAULT_JOURNAL_KEEP_MS,
      secrets: { key: 'a key that the tests share' },
      tlsListeners: tlsListenersOf(settings.tls),
      ...settings,
    };
    return node;
  }

  static async start(name = 'N', settings = {}) {
    return (await TestNode.create(name, settings)).start();
  }

  get port() {
    return this.settings.amqp.port;
  }

  get url() {
    return `${this.hasTls('amqp') ? 'amqps' : 'amqp'}://127.0.0.1:${this.port}`;
  }

  hasTls(listener) {
    return this.settings.tlsListeners?.includes(listener) ?? false;
  }

  /** The base URL of its HTTP interface, which stays the same across restarts. */
  async http() {
    if (!this.httpServer) {
      const serve = (request, response) => this.service.serveHttp(request, response);
      const server = this.hasTls('http')
        ? secureServer((options) => createTlsServer(options, serve), this.service.certificates, this.log)
        : createServer(serve);
      onTestFinished(() => server.close().closeAllConnections());
      this.httpServer = once(server.listen(0, '127.0.0.1'), 'listening').then(() => server);
    }
    return `${this.hasTls('http') ? 'https' : 'http'}://127.0.0.1:${(await this.httpServer).address().port}`;
  }

  /** Resolves as `Service.run` does. */
  run() {
    const service = new Service(this.settings, this.log, this.tuning);
    onTestFinished(() => service.stop());
    this.service = service;
    this.running = service.run(this.database.config);
    return this.running;
  }

  async start() {
    await Promise.race([this.run(), this.active()]);
    return this;
  }

  async active() {
    await expect.poll(() => this.status().state, { interval: 5 }).toBe('active');
    this.settings.amqp = { host: '127.0.0.1', port: Number(this.status().amqp.split(':')[1]) };
  }

  stop() {
    return this.service.stop();
  }

  async restart() {
    await this.stop();
    return this.start();
  }

  /** Cuts the node off from its database, which makes it recover as after a crash. */
  async crash() {
    await this.database.disconnect();
    await expect.poll(() => this.status().state, { interval: 5 }).toBe('no-database');
    await this.active();
  }

  reload(settings) {
    this.settings = { ...this.settings, ...settings };
    this.service.reload(this.settings);
  }

  get broker() {
    return this.service.active.broker;
  }

  /** Changes the stored directory, as the API would. */
  change(...changes) {
    return this.broker.registry.change(changes, { actor: 'a test' });
  }

  status() {
    return this.service.status();
  }

  /** How many messages a queue holds; `name` as the status gives it. */
  depth(name) {
    return this.status().queues.find((queue) => queue.name === name)?.messages ?? 0;
  }

  /** `login('A')` is the subscriber `NAME.A`. */
  login(name, options = {}) {
    const tls = this.hasTls('amqp') && {
      transport: 'tls',
      servername: 'localhost',
      ca: readFileSync(this.settings.tls.ca),
    };
    return Client.connect(this.port, name.length === 1 ? `${this.name}.${name}` : name, { ...tls, ...options });
  }

  async deadLetters(count = 1) {
    return (await this.login('admin')).receive('DLQ', count);
  }

  linked() {
    return expect.poll(() => this.status().links.filter((link) => link.state !== 'up')).toEqual([]);
  }
}

export const parentOf = (node, ...urls) => ({
  node: node.name,
  urls: urls.length ? urls : [node.url],
  password: PASSWORD,
});
export const childrenNamed = (...names) => names.map((node) => ({ node, password: PASSWORD }));

/** Nodes linked as their names imply, parents listed first. `settings` may differ by node name. */
export async function startTree(names, settings = () => ({})) {
  const above = (name) => name.split('.').slice(0, -1).join('.');
  const nodes = [];
  for (const name of names) {
    const parent = nodes.find((node) => node.name === above(name));
    const children = childrenNamed(...names.filter((other) => above(other) === name));
    nodes.push(await TestNode.start(name, { parent: parent && parentOf(parent), children, ...settings(name) }));
  }
  await Promise.all(nodes.map((node) => node.linked()));
  return nodes;
}
