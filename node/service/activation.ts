import type { Logger } from 'pino';
import { Bridges } from '../../legacy-aos/index.ts';
import { Stdp } from '../../stdp/index.ts';
import type { ActiveNode, Admin, LinkStatus, NodeStatus, QueueStatus } from '../admin/index.ts';
import { AmqpServer } from '../amqp/index.ts';
import { Archive } from '../archive/index.ts';
import { CoreServer } from '../artemis/index.ts';
import { Broker, type Counters, type Meters, type Queue } from '../broker/index.ts';
import type { Settings } from '../config/settings.ts';
import { terminalConflicts } from '../config/stdp-checks.ts';
import { Connectors, Entrances, MessageStore } from '../connectors/index.ts';
import type { Authenticator, Change, SubscriberDefinition } from '../directory/index.ts';
import { Flows } from '../flows/flows.ts';
import { Links } from '../links/index.ts';
import { RestServer } from '../rest/index.ts';
import type { Certificates, Listener } from '../socket/index.ts';
import { SCHEDULED_LANE, type Store } from '../store/index.ts';
import { SharedPort } from './shared-port.ts';

export type ListenerName = 'amqp' | 'stdp';

/** What outlives an activation. */
export interface ProcessParts {
  readonly counters: Counters;
  readonly meters: Meters;
  readonly authenticator: Authenticator;
  readonly admin: Admin;
  readonly certificates: Certificates;
  readonly log: Logger;
}

/** Everything that runs while this process is the active one. None of it outlives its store. */
export class Activation implements ActiveNode {
  settings: Settings;
  readonly store: Store;
  readonly rest: RestServer;
  readonly listeners: Readonly<Record<ListenerName, Listener>>;
  readonly broker: Broker;
  readonly archive: Archive;
  readonly flows: Flows;
  readonly connectors: Connectors;
  readonly links: Links;
  private readonly certificates: Certificates;
  private readonly port: SharedPort;
  private readonly stdp: Stdp;
  private readonly bridges: Bridges;

  constructor(
    store: Store,
    settings: Settings,
    { counters, meters, authenticator, admin, certificates, log }: ProcessParts,
  ) {
    const { tlsListeners = [] } = settings;
    this.certificates = certificates;
    this.store = store;
    this.settings = settings;
    this.broker = new Broker(store, settings, {
      limits: settings.limits,
      counters,
      meters,
      authenticator,
      objections: terminalConflicts,
    });
    this.archive = new Archive(this.broker);
    this.flows = new Flows(this.broker, log);
    this.connectors = new Connectors(this.broker, log);
    this.broker.registry.onChange = (changes, replaced) => {
      this.rest.forget(
        changes.flatMap(({ collection, key, entry }) => (collection === 'subscribers' && !entry ? key : [])),
      );
      this.configure([...changes, ...replaced].some(concernsTerminals));
    };
    this.links = new Links(this.broker, log, settings.limits.linkTimeoutMs);
    const options = { broker: this.broker, log, idleTimeoutMs: settings.limits.idleTimeoutMs };
    const amqp = new AmqpServer({ ...options, serveChild: (login, peer) => this.links.serveChild(login.name, peer) });
    this.port = new SharedPort(
      log,
      amqp,
      new CoreServer(options),
      tlsListeners.includes('amqp') ? certificates : undefined,
    );
    this.rest = new RestServer({ broker: this.broker, log, pushTargets: settings.pushTargets ?? [] });
    this.rest.mount('services', new Entrances(this.broker));
    this.rest.mount('store', new MessageStore(this.broker));
    this.stdp = new Stdp(this.broker, log, certificates, tlsListeners.includes('stdp'));
    this.bridges = new Bridges(this.broker, log);
    this.listeners = { amqp: this.port.listener, stdp: this.stdp.listener };
    this.configure(true);
    this.bridges.configure(settings);
    admin.activated(this);
  }

  /** Throws a refusal, and changes nothing, if these settings cannot be applied safely now. */
  reload(settings: Settings): void {
    this.bridges.checkReload(settings);
    this.broker.reload(settings);
    this.settings = settings;
    this.configure(true);
    this.bridges.configure(settings);
  }

  /** Confirms what has been read, says goodbye, and leaves a checkpoint. */
  async finish(cause: string): Promise<void> {
    await this.flows.triggers.finish();
    this.port.quiesce();
    this.rest.quiesce();
    await Promise.all([this.stdp.quiesce(), this.bridges.finish(), this.connectors.finish()]);
    await Promise.all([...this.broker.logins.keys()].map((login) => login.settled()));
    this.disconnect(cause);
    await this.broker.settled();
    await this.store.checkpoint();
  }

  disconnect(cause: string): void {
    this.links.stop(cause);
    this.port.close(cause);
    this.rest.close(cause);
    this.stdp.close(cause);
    this.bridges.stop();
    this.flows.stop();
    this.connectors.stop();
    this.broker.stop();
  }

  status(
    withQueues: boolean,
  ): Pick<NodeStatus, 'connections' | 'storedBytes' | 'queues' | 'links' | 'terminals' | 'connectors' | 'events'> {
    const inUse = (withQueues ? [...this.broker.queues.values()] : []).filter(
      (queue) => queue.stored.messages + queue.consumers.length > 0,
    );
    return {
      connections: this.port.connections,
      storedBytes: this.store.state.bytes,
      queues: inUse.map((queue) => this.queueStatus(queue)),
      links: this.linkStatuses(),
      terminals: this.stdp.status(),
      connectors: this.connectors.status(),
      events: this.store.state.notes.map((note) => ({ ...note, at: new Date(note.at).toISOString() })),
    };
  }

  linkStatuses(): LinkStatus[] {
    return [...this.links.status(), ...this.bridges.status()];
  }

  /** Has the protocols follow the settings and the stored directory. The terminals take time, as there may be many. */
  private configure(withTerminals: boolean): void {
    const { settings } = this;
    const { directory } = this.broker;
    const { children, subscribers } = directory.entries;
    this.flows.configure();
    this.connectors.configure();
    this.rest.configure(settings.pushTargets ?? []);
    const parent = settings.parent && { ...settings.parent, certificates: this.certificates };
    this.links.configure({ ...settings, parent, children: [...children.values()] });
    if (!withTerminals) return;
    const terminals: SubscriberDefinition[] = [];
    for (const [key, { address, stdp }] of subscribers) {
      if (stdp) terminals.push({ address, stdp: directory.statesOf(key).suspended ? { ...stdp, closed: true } : stdp });
    }
    this.stdp.configure({ ...settings, subscribers: terminals as Settings['subscribers'] });
  }

  queueStatus(queue: Queue): QueueStatus {
    const { kind, name, stored } = queue;
    return {
      name,
      kind,
      configured: this.broker.isConfigured(queue) || this.bridges.withholds(queue),
      messages: stored.messages,
      bytes: stored.bytes,
      scheduled: stored.lanes.find((lane) => lane.number === SCHEDULED_LANE)?.messages ?? 0,
      consumers: queue.consumers.length,
      full: kind !== 'dead' && this.broker.capacity.isFull(queue),
    };
  }
}

function concernsTerminals({ collection, entry }: Change): boolean {
  return collection === 'states' || (collection === 'subscribers' && entry?.stdp !== undefined);
}
