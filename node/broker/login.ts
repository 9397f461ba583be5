import { randomUUID } from 'node:crypto';
import {
  type Account,
  DEAD_LETTER_QUEUE,
  hasRight,
  includesRights,
  type LocalName,
  permits,
  type Rights,
} from '../directory/index.ts';
import { addressKey, isAddress, parseAddress, Refusal } from '../message/index.ts';
import type { Broker } from './broker.ts';
import { Intake } from './intake.ts';
import type { Protocol, ProtocolMeter } from './meters/meters.ts';
import { Producer } from './producer.ts';
import type { Queue } from './queue.ts';
import type { Quota } from './quota.ts';
import type { Temporary } from './temporaries.ts';
import type { Subscription } from './topics.ts';
import { UnitOfWork } from './unit-of-work.ts';

const TEMPORARIES_MAX = 16_384;
const PRUNE_EVERY = 1024;

type Source = `${'local' | 'subscriber'} ${string}`;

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
  readonly intake: Intake;
  readonly quota: Quota;
  /** Whose messages `noLocal` leaves out. With a client id it stays the same over reconnects. */
  identity: string = randomUUID();
  /** What its sends count under. */
  meter: ProtocolMeter | undefined;
  private readonly broker: Broker;
  /** No admin has the key of a subscriber, as the two share one namespace. */
  private readonly key: string;
  private readonly ownProducer: Producer | undefined;
  private readonly temporaries = new Map<string, Temporary>();
  /** Those that it asked for and that are not durable. */
  private readonly subscriptions = new Set<Subscription>();
  /** The local names and the other subscribers' queues that it has been allowed to read. */
  private readonly granted = new Set<Source>();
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
    for (const source of this.granted) if (!this.mayRead(source)) return false;
    return true;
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

  /** What a name is to a sender. An address at another node counts as a queue. Throws for a bad address. */
  kindOf(name: string): 'queue' | 'topic' | undefined {
    if (this.isDeadLetters(name)) return 'queue';
    const { copies, topics, failures, groups } = this.broker.router.survey(name);
    if (failures.some(({ isNamed }) => isNamed)) return undefined;
    return topics.length > 0 && copies.length + groups.length === 0 ? 'topic' : 'queue';
  }

  /** A subscriber reads its own queue, its temporary ones and those that it has a right to; an admin the dead letters. */
  queueToRead(source: string): Queue {
    const { broker } = this;
    const local = broker.directory.localName(source);
    if (local?.kind === 'queue') return broker.queue('queue', this.grant(local));
    if (local) throw new Refusal('unknown-address', `${source} is a topic, and not a queue`);
    if (this.isDeadLetters(source)) return this.deadLetters();
    const { key } = parseAddress(source);
    if (this.ownProducer && key === this.key) return broker.queue('subscriber', key);
    if (this.temporaries.get(key)?.kind === 'queue') return broker.queue('temporary', key);
    if (this.mayRead(`subscriber ${key}`)) {
      this.granted.add(`subscriber ${key}`);
      return broker.queue('subscriber', key);
    }
    if (hasRight(broker.directory.rightsOf(this.key), 'receive', key)) this.checkSameSide(source, key);
    const own = this.ownProducer ? this.name : DEAD_LETTER_QUEUE;
    if (key === DEAD_LETTER_QUEUE || this.kindOf(source)) {
      throw new Refusal('unauthorized', `${this.name} may not read ${source}; it receives from ${own}`);
    }
    throw new Refusal('unknown-address', `There is no queue ${source}; ${this.name} receives from ${own}`);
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
    const terms = { owner: this.key, topic: this.topicToRead(topic), name, durable, selector };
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

  private isDeadLetters(name: string): boolean {
    return this.account.principal.kind === 'admin' && isAddress(name) && addressKey(name) === DEAD_LETTER_QUEUE;
  }

  /** They are anyone's, and reading takes them away. */
  private deadLetters(): Queue {
    const { principal } = this.account;
    const { directory, letters } = this.broker;
    const roles = principal.kind === 'admin' ? principal.roles : [];
    if (permits(roles, 'operator', directory.node.key) && permits(roles, 'readBodies', directory.node.key))
      return letters.queue;
    throw new Refusal(
      'unauthorized',
      `${this.name} may not read ${DEAD_LETTER_QUEUE}: that takes an operator of the whole node who may read bodies`,
    );
  }

  private mayRead(source: Source): boolean {
    const { directory, moves } = this.broker;
    const name = source.slice(source.indexOf(' ') + 1);
    if (!this.ownProducer) return false;
    if (source.startsWith('local')) return directory.mayRead(this.key, name);
    return (
      directory.entries.subscribers.has(name) &&
      !moves.carries(name) &&
      !directory.areApart(this.key, name) &&
      hasRight(directory.rightsOf(this.key), 'receive', name)
    );
  }

  private topicToRead(topic: string): string {
    const local = this.broker.directory.localName(topic);
    if (local?.kind === 'topic') return this.grant(local);
    if (this.temporaries.get(topic)?.kind === 'topic') return topic;
    if (this.broker.temporaries.at(topic)) throw new Refusal('unauthorized', `${topic} belongs to another connection`);
    throw new Refusal(
      'unknown-address',
      `${this.broker.directory.node.text} has no topic ${topic}; list it in "topics"`,
    );
  }

  private checkSameSide(source: string, address: string): void {
    if (!this.broker.directory.areApart(this.key, address)) return;
    throw new Refusal('unauthorized', `${this.name} may not read ${source}, as only one of the two is in test`);
  }

  private grant({ name, address }: LocalName): string {
    this.checkSameSide(name, address);
    if (!this.mayRead(`local ${name}`)) {
      throw new Refusal('unauthorized', `${this.name} is not among the readers of ${name}`);
    }
    this.granted.add(`local ${name}`);
    return name;
  }
}
