import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { Logger } from 'pino';
import { type ActiveNode, Admin, type AdministeredNode, type NodeStatus } from '../admin/index.ts';
import { Counters } from '../broker/index.ts';
import { reloaded, type Settings } from '../config/settings.ts';
import { Authenticator, Directory, keyFault } from '../directory/index.ts';
import { Monitor } from '../monitor/index.ts';
import { answerInactive } from '../rest/index.ts';
import { Certificates, doorway } from '../socket/index.ts';
import { isUnusable, Store, type StoreTuning } from '../store/index.ts';
import { Activation, type ListenerName } from './activation.ts';

const REST_PATH = /^\/(queues|topics|services|store)([/?]|$)/;
const RECONNECT_MS = 250;
/** How often a standby tries its keys on the stored secrets. */
const KEY_CHECK_MS = 10_000;
/** A clean stop that takes longer is cut short. Nothing confirmed depends on it. */
const STOP_MS_MAX = 10_000;
/** The process that was active before may still be letting go of the port. */
const PORT_WAIT_MS = 1000;

/** A node's messaging: becomes active when it can, and starts afresh from the database after any fault there. */
export class Service implements AdministeredNode {
  readonly authenticator: Authenticator;
  readonly admin: Admin;
  readonly certificates: Certificates;
  readonly monitor: Monitor;
  private settings: Settings;
  /** While there is no database: the config's, or that of the last activation. */
  private lastDirectory: Directory;
  private readonly log: Logger;
  private readonly tuning: Partial<StoreTuning> | undefined;
  private readonly counters = new Counters();
  private readonly stopping = new AbortController();
  private condition: Pick<NodeStatus, 'state' | 'cause' | ListenerName> = {
    state: 'starting',
    cause: 'PostgreSQL is starting',
  };
  private activation: Activation | undefined;
  private running: Promise<void> | undefined;
  /** Whether it has been the standby. */
  private hasTwin = false;

  constructor(settings: Settings, log: Logger, tuning?: Partial<StoreTuning>) {
    this.settings = settings;
    doorway.configure(settings.limits);
    this.certificates = new Certificates(settings.tls, log);
    this.monitor = new Monitor(settings, this.certificates, log);
    this.lastDirectory = new Directory(settings);
    this.authenticator = new Authenticator(() => this.directory, log);
    this.authenticator.configure(settings.logins ?? {});
    this.admin = new Admin(this, log);
    this.log = log;
    this.tuning = tuning;
  }

  get directory(): Directory {
    return this.activation?.broker.directory ?? this.lastDirectory;
  }

  get active(): ActiveNode | undefined {
    return this.state === 'active' ? this.activation : undefined;
  }

  /** A thawed process may be asked before it has noticed that it was frozen. */
  private get state(): NodeStatus['state'] {
    const { state } = this.condition;
    return state === 'active' && !this.activation?.store.isActive ? 'no-database' : state;
  }

  /** Resolves after `stop`. Rejects only on a fault that waiting will not cure. */
  run(...hosts: pg.ClientConfig[]): Promise<void> {
    this.condition = { state: 'starting' };
    if (!this.running) void this.certificates.follow(this.stopping.signal);
    this.monitor.start();
    this.running ??= this.keepActive(hosts).finally(() => {
      this.authenticator.close();
      this.monitor.stop();
      this.condition = { state: 'stopped' };
    });
    return this.running;
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.allSettled([this.running]);
  }

  /** Throws a refusal, and changes nothing, if these settings cannot be applied now. */
  reload(settings: Settings): void {
    const next = reloaded(this.settings, settings);
    const adoptCertificates = this.certificates.prepare(next.tls);
    if (this.activation) this.activation.reload(next);
    else this.lastDirectory = new Directory(next);
    adoptCertificates();
    this.settings = next;
    this.authenticator.configure(next.logins ?? {});
    this.activation?.broker.refresh();
    this.monitor.configure(next);
  }

  /** Waits for a change of the directory that is being committed, as its effect would undo a part of the reload. */
  async reloadInTurn(settings: Settings): Promise<void> {
    if (this.activation) await this.activation.broker.registry.inTurn(() => this.reload(settings));
    else this.reload(settings);
  }

  status(withQueues = true): NodeStatus {
    const commits = this.counters.commits + (this.activation?.store.committer.commits ?? 0);
    return {
      node: this.settings.node,
      ...this.condition,
      state: this.state,
      tls: this.certificates.status(),
      alerts: this.monitor.alerts.list(),
      webhook: this.monitor.announcer.webhook.status(),
      counters: { ...this.counters, commits },
      ...(this.activation?.status(withQueues) ?? {
        connections: 0,
        storedBytes: 0,
        queues: [],
        links: [],
        terminals: [],
        events: [],
      }),
    };
  }

  serveHttp(request: IncomingMessage, response: ServerResponse): void {
    if (!REST_PATH.test(request.url ?? '')) this.admin.serve(request, response);
    else if (this.state === 'active') this.activation?.rest.handle(request, response);
    else answerInactive(response, this.state);
  }

  private async keepActive(hosts: readonly pg.ClientConfig[]): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const fault = await this.openStore(hosts).then(
        (store) => this.serve(store),
        (error: Error) => (isUnusable(error) ? Promise.reject(error) : error),
      );
      if (!fault || signal.aborted) return;
      this.become('no-database', fault.message || String((fault as NodeJS.ErrnoException).code));
      await sleep(RECONNECT_MS);
    }
  }

  private openStore(hosts: readonly pg.ClientConfig[]): Promise<Store> {
    let checked: { settings: Settings; atMs: number } | undefined;
    return Store.open({
      hosts,
      node: this.directory.node,
      cacheBytes: this.settings.limits.cacheBytes,
      journalKeepMs: this.settings.journalKeepMs,
      journalRules: this.settings.journalRules,
      tuning: this.tuning,
      signal: this.stopping.signal,
      onStandby: async (marksUnder) => {
        const { settings } = this;
        if (checked?.settings === settings && performance.now() < checked.atMs + KEY_CHECK_MS) return;
        checked = { settings, atMs: performance.now() };
        const fault = await keyFault(marksUnder, settings.secrets);
        const warning = fault ? `, and this one cannot take over. ${fault}` : '';
        this.become('standby', `another process is active on this database${warning}`);
      },
    });
  }

  private activate(store: Store): Activation {
    const { counters, authenticator, admin, certificates, log } = this;
    const { meters } = this.monitor;
    try {
      return new Activation(store, this.settings, { counters, meters, authenticator, admin, certificates, log });
    } catch (error) {
      store.close();
      throw error;
    }
  }

  /** Returns the store's fault, or nothing after a stop. */
  private async serve(store: Store): Promise<Error | undefined> {
    if (store.restored) this.log.warn({ kind: store.restored.kind }, store.restored.text);
    const activation = this.activate(store);
    const served = new AbortController();
    const { signal } = this.stopping;
    this.activation = activation;
    try {
      const ended = Promise.race([store.failed, signal.aborted || once(signal, 'abort', served)]);
      const amqp = await this.listen(activation, 'amqp', ended);
      const stdp = amqp && (await this.listen(activation, 'stdp', ended));
      if (amqp && (stdp || !this.settings.stdpListener)) {
        this.condition = { state: 'active', amqp, stdp };
        this.log.info({ amqp, stdp }, 'node is active');
        this.monitor.activated(activation);
      }
      const fault = await ended;
      if (fault instanceof Error) return fault;
      this.condition = { state: 'stopped' };
      await Promise.race([activation.finish('The node is stopping'), store.failed, sleep(STOP_MS_MAX, 0, served)]);
      await this.monitor.finish(store);
      return undefined;
    } finally {
      served.abort();
      this.monitor.deactivated();
      store.close();
      activation.disconnect('The node has lost its database');
      this.counters.commits += store.committer.commits;
      this.lastDirectory = activation.broker.directory;
      this.activation = undefined;
    }
  }

  /** A standby waits for its port until `ended`, since the process that it replaces may be frozen while holding it. */
  private async listen(
    activation: Activation,
    name: ListenerName,
    ended: Promise<unknown>,
  ): Promise<string | undefined> {
    const key = name === 'amqp' ? name : 'stdpListener';
    if (!this.settings[key]) return undefined;
    const { host, port } = this.settings[key];
    for (const giveUpAt = Date.now() + PORT_WAIT_MS; ; ) {
      try {
        const bound = await activation.listeners[name].listen(host, port);
        // A port that the system chose is kept, so that clients find the node again after a fault of the database.
        this.settings = { ...this.settings, [key]: { host, port: Number(bound.split(':').at(-1)) } };
        return bound;
      } catch (error) {
        if (await Promise.race([ended, sleep(RECONNECT_MS)])) return undefined;
        if (Date.now() < giveUpAt) continue;
        const { code, message: cause } = error as NodeJS.ErrnoException;
        if (this.hasTwin && code === 'EADDRINUSE') {
          this.become('standby', `it has the database, but another process still holds ${host}:${port}`);
          continue;
        }
        throw new Error(`Cannot listen on ${host}:${port}: ${cause}. Free the port, or change listen.${name}`);
      }
    }
  }

  private become(state: 'standby' | 'no-database', cause: string): void {
    if (this.condition.cause !== cause) {
      this.log.warn({ cause }, state === 'standby' ? 'node is the standby' : 'node has no database');
    }
    this.condition = { state, cause };
    this.hasTwin ||= state === 'standby';
    this.monitor.became(state, cause);
  }
}
