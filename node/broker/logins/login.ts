import { randomUUID } from 'node:crypto';
import { type Account, includesRights, type Rights } from '../../directory/index.ts';
import { addressKey, Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import { Intake } from '../intake/intake.ts';
import { Producer } from '../intake/producer.ts';
import { UnitOfWork } from '../intake/unit-of-work.ts';
import type { Protocol, ProtocolMeter } from '../meters/meters.ts';
import type { Queue } from '../queues/queue.ts';
import type { Temporary } from '../routing/temporaries.ts';
import type { Subscription } from '../routing/topics.ts';
import type { Quota } from './quota.ts';
import { Sources } from './sources.ts';

const TEMPORARIES_MAX = 16_384;
const PRUNE_EVERY = 1024;

export interface SubscriptionRequest {
  readonly topic: string;
  readonly selector?: string | undefined;
  /** Leaves out what is sent on this connection, or under its client id. */
  readonly noLocal?: boolean | undefined;
  /** Without one, it lasts until this connection ends it. With one, and not durable, until its last consumer goes. */
  readonly name?: string | undefined;
  readonly durable?: boolean | undefined;
}

/** A login that is in use. */
export interface OpenLogin {
  readonly id: string;
  readonly since: Date;
  readonly protocol: string;
  /** The network address of the other end. */
  readonly peer: string | undefined;
  readonly cut: (cause: string) => void;
}

/** One authenticated connection, and what it may do. */
export class Login {
  readonly account: Account;
  /** No admin has the key of a subscriber, as the two share one namespace. */
  readonly key: string;
  readonly intake: Intake;
  readonly quota: Quota;
  /** Whose messages `noLocal` leaves out. With a client id it stays the same over reconnects. */
  identity: string = randomUUID();
  /** What its sends count under. */
  meter: ProtocolMeter | undefined;
  private readonly broker: Broker;
  private readonly ownProducer: Producer | undefined;
  private readonly temporaries = new Map<string, Temporary>();
  /** Those that it asked for and that are not durable. */
  private readonly subscriptions = new Set<Subscription>();
  private readonly sources: Sources;
  private readonly rights: Rights | undefined;
  private readonly unitBudget = { bytes: 0 };
  /** Its share of the quota, which it gives back when it closes. */
  private links = 0;
  private isCounted = false;

  constructor(broker: Broker, account: Account) {
    this.broker = broker;
    this.account = account;
    this.key = addressKey(this.name);
    this.rights = broker.directory.rightsOf(this.key);
    this.sources = new Sources(broker, this);
    this.intake = new Intake(broker.store);
    this.quota = broker.admission.quotas.of(this.key, this.name);
    const { principal } = account;
    if (principal.kind === 'subscriber') this.ownProducer = new Producer(broker, principal.address, this);
  }

  get name(): string {
    const { principal } = this.account;
    return principal.kind === 'admin' ? principal.name : principal.address.text;
  }

  /** Whether the directory still allows the login, with all the rights that it began with and all that it reads. */
  get isHonoured(): boolean {
    const { directory, admission } = this.broker;
    if (!admission.honours(this.account) || !includesRights(directory.rightsOf(this.key), this.rights)) return false;
    return this.sources.areStillAllowed;
  }

  /** For a send that has waited: what a subscriber sends after its duplicate keys have left could be repeated. */
  checkPresent(): void {
    if (this.broker.directory.entries.subscribers.has(this.key) || !this.ownProducer) return;
    throw new Refusal('unauthorized', `${this.name} is no longer a subscriber of this node`);
  }

  /** Whether something that it has sent is yet to be stored. */
  get isSending(): boolean {
    return Boolean(this.ownProducer?.pending);
  }

  /** From now until `close` it is listed, and `cut` is called if it is revoked or an operator closes it. */
  open(cut: (cause: string) => void, protocol: Protocol, peer?: string): void {
    this.meter = this.broker.meters.protocols[protocol];
    this.broker.logins.set(this, { id: randomUUID(), since: new Date(), protocol, peer, cut });
    // The requests of many sockets share a REST login, so those are counted one by one.
    this.isCounted = protocol === 'amqp' || protocol === 'core' || protocol === 'stdp';
    if (this.isCounted) this.quota.count('connections', 1);
  }

  /** Counts a session, link or consumer until `removeLink` or `close`. Throws a refusal past the limit. */
  addLink(): void {
    const refusal = this.quota.refusalOf('links');
    if (refusal) throw refusal;
    this.links++;
    this.quota.count('links', 1);
  }

  removeLink(): void {
    if (this.links === 0) return;
    this.links--;
    this.quota.count('links', -1);
  }

  /** Only one connection of a subscriber may have a given client id as the `sole` one. */
  claimClientId(id: string, sole = true): void {
    const { clientIds } = this.broker;
    const identity = `${this.key} ${id}`;
    if (sole && (clientIds.get(identity) ?? this) !== this) {
      throw new Refusal('in-use', `Another connection of ${this.name} has the client id ${id}`);
    }
    this.releaseClientId();
    if (sole) clientIds.set(identity, this);
    this.identity = identity;
  }

  producer(): Producer {
    if (this.ownProducer) return this.ownProducer;
    throw new Refusal('unauthorized', `${this.name} is not a subscriber, and so cannot send`);
  }

  beginUnit(): UnitOfWork {
    return new UnitOfWork(this.broker, this.ownProducer, this.unitBudget, this.quota);
  }

  kindOf(name: string): 'queue' | 'topic' | undefined {
    return this.sources.kindOf(name);
  }

  queueToRead(source: string): Queue {
    return this.sources.queueToRead(source);
  }

  createTemporary(kind: Temporary['kind'], alias?: string): Temporary {
    this.producer();
    if (this.temporaries.size >= TEMPORARIES_MAX) {
      throw new Refusal('limit-exceeded', `A connection may have ${TEMPORARIES_MAX} temporary queues and topics`);
    }
    const temporary = this.broker.temporaries.create(kind, this.key, alias);
    this.temporaries.set(temporary.address, temporary);
    return temporary;
  }

  /** Among all connections of this subscriber. */
  temporaryNamed(alias: string): Temporary | undefined {
    return this.broker.temporaries.named(this.key, alias);
  }

  ownTemporary(address: string): Temporary | undefined {
    return this.temporaries.get(address);
  }

  deleteTemporary(temporary: Temporary): void {
    if (this.temporaries.get(temporary.address) !== temporary) return;
    this.temporaries.delete(temporary.address);
    this.broker.temporaries.delete(temporary);
  }

  subscribe({ topic, selector, noLocal, name, durable = false }: SubscriptionRequest): Subscription {
    if (durable && (name === undefined || this.temporaries.has(topic))) {
      throw new Refusal('unknown-address', 'A durable subscription needs a name, and a topic that is not temporary');
    }
    if (durable && this.broker.moves.locks(this.key)) {
      throw new Refusal('in-use', `${this.name} is being moved, and a durable subscription would stay behind`);
    }
    const terms = { owner: this.key, topic: this.sources.topicToRead(topic), name, durable, selector };
    const subscription = this.broker.topics.subscribe({ ...terms, noLocal: noLocal ? this.identity : undefined });
    if (!durable) this.remember(subscription);
    return subscription;
  }

  /** Among all of this subscriber's. It may be read, or ended, even if its topic no longer allows new messages in. */
  subscriptionNamed(name: string): Subscription | undefined {
    return this.broker.topics.named(this.key, name);
  }

  subscriptionsOf(topic: string): Subscription[] {
    const name = this.broker.directory.localName(topic)?.name ?? topic;
    return this.broker.topics.ownedBy(this.key).filter((subscription) => subscription.topic === name);
  }

  unsubscribe(subscription: Subscription): void {
    this.broker.topics.unsubscribe(subscription);
    this.subscriptions.delete(subscription);
  }

  /** Resolves when all that this connection has sent and acknowledged is stored. */
  async settled(): Promise<void> {
    await this.intake.draining;
    await this.broker.settled();
  }

  close(): void {
    const { topics, logins } = this.broker;
    for (const subscription of this.subscriptions) {
      if (subscription.name === undefined || subscription.queue.consumers.length === 0) topics.end(subscription);
    }
    for (const temporary of this.temporaries.values()) this.deleteTemporary(temporary);
    this.releaseClientId();
    this.quota.count('links', -this.links);
    this.links = 0;
    if (logins.delete(this) && this.isCounted) this.quota.count('connections', -1);
  }

  private releaseClientId(): void {
    const { clientIds } = this.broker;
    if (clientIds.get(this.identity) === this) clientIds.delete(this.identity);
  }

  /** A shared subscription may end without this connection's knowing. */
  private remember(subscription: Subscription): void {
    if (this.subscriptions.add(subscription).size % PRUNE_EVERY > 0) return;
    for (const each of this.subscriptions) if (!this.broker.topics.isOpen(each)) this.subscriptions.delete(each);
  }
}
