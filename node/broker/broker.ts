import {
  type Authenticator,
  connectorOf,
  Directory,
  type DirectoryDefinition,
  localAddress,
  type Principal,
  type QueuePolicy,
  type States,
  Vault,
} from '../directory/index.ts';
import { addressKey, type Content } from '../message/index.ts';
import type { Entry, Store } from '../store/index.ts';
import { Capacity } from './capacity.ts';
import { type Arrival, arriveWhole, HEAD_BYTES_MAX, type SizeLimits } from './intake/assembly.ts';
import { Admission } from './logins/admission.ts';
import { Login, type OpenLogin } from './logins/login.ts';
import type { Counters } from './meters/counters.ts';
import type { Meters, Protocol } from './meters/meters.ts';
import { Moves } from './moves/moves.ts';
import { Letters } from './queues/letters.ts';
import { Operations } from './queues/operations.ts';
import { Queue, type QueueKind } from './queues/queue.ts';
import { Timers } from './queues/timers.ts';
import { type Objections, Registry } from './registry/registry.ts';
import { Router } from './routing/router.ts';
import { LEFT_OVER, Temporaries } from './routing/temporaries.ts';
import { Topics, UNSUBSCRIBED } from './routing/topics.ts';

export interface BrokerLimits {
  readonly messageBytesMax: number;
  readonly storageBytesMax: number;
}

export interface BrokerParts {
  readonly limits: BrokerLimits;
  readonly counters: Counters;
  readonly meters: Meters;
  readonly authenticator: Authenticator;
  readonly objections: Objections;
}

const NO_STATES: States = {};

/** The node's queues and the rules between them, for one activation of its store. Protocols meet it at `Login`. */
export class Broker {
  readonly store: Store;
  readonly vault: Vault;
  readonly counters: Counters;
  readonly meters: Meters;
  directory: Directory;
  /** Counts the changes of the directory, for those who remember what it said. */
  revision = 0;
  readonly admission: Admission;
  readonly registry: Registry;
  /** Starts the id of every message that is first accepted here. */
  readonly origin: string;
  readonly sizeLimits: SizeLimits;
  readonly capacity: Capacity;
  readonly router = new Router(this);
  readonly letters = new Letters(this);
  readonly timers = new Timers(this);
  readonly temporaries = new Temporaries(this);
  readonly topics = new Topics(this);
  readonly operations = new Operations(this);
  readonly moves = new Moves(this);
  /** The connections that have claimed a client id, by their identities. */
  readonly clientIds = new Map<string, Login>();
  readonly logins = new Map<Login, OpenLogin>();
  /** By the names that the store knows them by. */
  readonly queues = new Map<string, Queue>();
  /** The names of the queues that each connector has. */
  readonly remotes = new Map<string, Set<string>>();
  /** Told of each new queue of a connector. */
  onRemote: ((queue: Queue) => void) | undefined;
  private readonly reads = new Set<Promise<unknown>>();
  private counter = 0;

  /** Throws a refusal if the config conflicts with the stored directory. */
  constructor(
    store: Store,
    definition: DirectoryDefinition,
    { limits, counters, meters, authenticator, objections }: BrokerParts,
  ) {
    this.store = store;
    this.vault = new Vault(store, definition.secrets);
    this.counters = counters;
    this.meters = meters;
    this.admission = new Admission(this, authenticator);
    this.capacity = new Capacity(store, limits.storageBytesMax);
    this.registry = new Registry(this, objections);
    // The registry's audit reads the directory while it composes one.
    this.directory = new Directory({ node: definition.node, queueDefaults: definition.queueDefaults });
    this.directory = this.registry.compose(definition);
    this.origin = `${this.directory.node.text}-${store.epoch}`;
    this.sizeLimits = { headBytesMax: HEAD_BYTES_MAX, bodyBytesMax: limits.messageBytesMax };
    this.topics.restore();
    for (const storedName of [...store.state.queues.keys()]) {
      const queue = this.storedQueue(storedName);
      if (queue.kind === 'temporary') queue.retire(LEFT_OVER);
      if (queue.kind === 'subscription' && !this.topics.withQueue(queue.name)) queue.retire(UNSUBSCRIBED);
    }
    this.operations.restore();
    this.moves.restore();
    this.operations.endStrayRedirections();
    this.timers.expect(0);
  }

  /** For work that the node does on a subscriber's behalf. Another that has the address as its login is not meant. */
  loginAs(address: string): Login | undefined {
    const account = this.directory.account(address);
    return account && this.directory.entries.subscribers.has(addressKey(address))
      ? new Login(this, account)
      : undefined;
  }

  /** Why a subscriber or child may not be connected now, whatever it proves. */
  hindrance(principal: Principal): string | undefined {
    if (principal.kind === 'admin') return undefined;
    const { key, text } = principal.address;
    const { subscribers } = this.directory.entries;
    if (this.directory.statesOf(key).suspended) return `${text} is suspended`;
    if (principal.kind === 'child') return undefined;
    if (this.moves.carries(key)) return `${text} is being moved to another node`;
    const createdBy = subscribers.get(key)?.createdBy;
    return createdBy === undefined || subscribers.has(createdBy)
      ? undefined
      : `${createdBy} is not a subscriber of this node`;
  }

  /** Messages stay in their queues whatever leaves the config. Throws a refusal as the constructor does. */
  reload(definition: DirectoryDefinition): void {
    const adoptKeys = this.vault.prepare(definition.secrets);
    this.directory = this.registry.compose(definition);
    adoptKeys();
    this.operations.endStrayRedirections();
    this.temporaries.announce();
    this.refresh();
  }

  /** Makes all that runs follow a change in the directory, which concerns the policies and states of these queues. */
  refresh(queues: Iterable<Queue> = this.queues.values()): void {
    this.revision++;
    this.router.forgetPlans();
    for (const queue of queues) this.govern(queue);
    for (const [login, { cut }] of this.logins) {
      if (!login.isHonoured) cut(this.hindrance(login.account.principal) ?? 'The login has been changed or removed');
    }
    this.admission.reviewSessions();
    this.capacity.wakeAll();
  }

  queue(kind: QueueKind, name: string): Queue {
    let queue = this.queues.get(`${kind} ${name}`);
    if (!queue) {
      queue = new Queue(this, kind, name, this.directory.queueDefaults);
      this.queues.set(queue.stored.name, queue);
      this.govern(queue);
      if (kind === 'connector') {
        this.remotes.set(connectorOf(name), (this.remotes.get(connectorOf(name)) ?? new Set()).add(name));
        this.onRemote?.(queue);
      }
    }
    return queue;
  }

  /** By the name that the store knows it by. */
  storedQueue(storedName: string): Queue {
    const [, kind, name] = /^(\S+) (.*)$/s.exec(storedName) as unknown as [string, QueueKind, string];
    return this.queue(kind, name);
  }

  /** The key of the address whose state a queue shares, and whose admins look after it. */
  addressOf({ kind, name }: Queue): string {
    const { node, localNames } = this.directory;
    if (kind === 'subscriber' || kind === 'link' || kind === 'flow' || kind === 'service') return name;
    if (kind === 'connector') return this.directory.remoteKey(name);
    if (kind === 'queue') return addressKey(localNames.get(name)?.address ?? localAddress(name, node));
    const owned = kind === 'temporary' ? this.temporaries.at(name) : this.topics.withQueue(name);
    return owned?.owner ?? node.key;
  }

  /** Gives a queue the policy and the state that the directory has for it. */
  govern(queue: Queue): void {
    const { directory } = this;
    const { held, suspended } = directory.entries.states.size > 0 ? this.statesOf(queue) : NO_STATES;
    queue.policy = this.policyOf(queue.kind, queue.name);
    if (queue.held && !(held || suspended)) queue.dispatcher.wake();
    queue.held = (held || suspended) ?? false;
  }

  queueOf(entry: Entry): Queue {
    return this.queues.get(entry.lane.queue.name) as Queue;
  }

  /** Drops an empty queue that nothing can reach any more. */
  forget(queue: Queue): void {
    this.queues.delete(queue.stored.name);
    this.store.state.queues.delete(queue.stored.name);
    if (queue.kind === 'connector') this.remotes.get(connectorOf(queue.name))?.delete(queue.name);
  }

  /** False for a queue that holds messages after its entry has left the directory. */
  isConfigured(queue: Queue): boolean {
    const { kind, name } = queue;
    const { routes, localNames } = this.directory;
    if (kind === 'dead' || this.moves.withholds(queue)) return true;
    if (kind === 'queue') return localNames.get(name)?.kind === kind;
    if (kind === 'connector') return this.directory.remote(name)?.target !== undefined;
    if (kind !== 'subscription') return routes.has({ kind, name });
    const subscription = this.topics.withQueue(name);
    if (!subscription?.durable) return subscription !== undefined;
    return this.directory.mayRead(subscription.owner, subscription.topic);
  }

  /** Reads an encoded message of any size. The body of a large one starts on its way into the database. */
  arriveWhole(bytes: Buffer): Arrival {
    return arriveWhole(this.sizeLimits, this.store.blobs, bytes);
  }

  /** For a protocol that must convert a body: a large one is read back in. */
  wholeContent(content: Content): Promise<Content> {
    return this.store.blobs.readWhole(content);
  }

  countRefusal(protocol: Protocol): void {
    this.counters.refused++;
    this.meters.protocols[protocol].refused++;
  }

  nextCounter(): number {
    return ++this.counter;
  }

  /** Calls `use` with each held entry's content, at once if it is in memory. */
  withContents(entries: readonly Entry[], use: (entry: Entry, content: Content) => void): void {
    const read: Promise<unknown> = this.store.pager.withContents(entries, use).then(() => this.reads.delete(read));
    this.reads.add(read);
  }

  /** Resolves when every outcome given so far is stored. */
  async settled(): Promise<void> {
    await Promise.all(this.reads);
    await this.store.committer.flushed();
  }

  stop(): void {
    this.timers.stop();
  }

  private statesOf(queue: Queue): States {
    if (queue.kind === 'connector') return this.directory.remoteStates(queue.name);
    return queue.kind === 'dead' ? NO_STATES : this.directory.statesOf(this.addressOf(queue));
  }

  private policyOf(kind: QueueKind, name: string): QueuePolicy {
    const { directory } = this;
    if (kind === 'subscriber') return directory.policyOf(name);
    if (kind === 'flow') return { ...directory.queueDefaults, ...directory.entries.flows.get(name)?.queue };
    if (kind === 'service') return { ...directory.queueDefaults, ...directory.entries.services.get(name)?.queue };
    if (kind === 'connector') return { ...directory.queueDefaults, ...directory.remote(name)?.connector.queue };
    if (kind !== 'queue' && kind !== 'subscription') return directory.queueDefaults;
    const localName = kind === 'queue' ? name : this.topics.withQueue(name)?.topic;
    return directory.localNames.get(localName ?? '')?.policy ?? directory.queueDefaults;
  }
}
