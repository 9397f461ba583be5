import type { Broker, Login, Queue, Subscription } from '../broker/index.ts';
import { Refusal, unlessRefused } from '../message/index.ts';
import { CoreRefusal, ErrorCode } from './errors.ts';
import type { AddressFacts, QueueFacts } from './facts.ts';
import { filterOf, REJECTING_FILTER, splitFilter } from './filters.ts';
import type { Naming } from './heads.ts';
import type { StandInIds } from './message-ids.ts';

const TEMPORARY_NAME = /^(jms\.temp(queue|topic)\.)?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
/** The client tries this prefix on a name that does not exist. */
const OLD_PREFIX = /^jms\.(queue|topic)\./;

/** What a client asks for when it creates a queue. Every subscription to a topic is a queue to it. */
export interface QueueRequest {
  readonly address: string;
  readonly name: string;
  readonly filter: string | undefined;
  readonly durable: boolean;
  readonly temporary: boolean;
  readonly anycast: boolean;
  readonly shared: boolean;
  /** The client has reconnected, and builds up what it had. */
  readonly rebuilding: boolean;
  /** The address that the session last asked about. */
  readonly context: string | undefined;
}

/** Shows one connection the node's queues, topics and subscriptions as Core's addresses and queues. */
export class Destinations implements Naming {
  readonly ids: StandInIds;
  private readonly broker: Broker;
  private readonly login: Login;

  constructor(broker: Broker, login: Login, ids: StandInIds) {
    this.broker = broker;
    this.login = login;
    this.ids = ids;
  }

  addressOf(name: string): string {
    return this.login.temporaryNamed(name)?.address ?? name;
  }

  nameOf(address: string): string {
    return this.login.ownTemporary(address)?.alias ?? address;
  }

  isTopic(name: string): boolean {
    return unlessRefused(() => this.login.kindOf(this.addressOf(name))) === 'topic';
  }

  /** This node cannot know whether an address at another node is a queue or a topic. */
  describeAddress(name: string): AddressFacts {
    const kind = this.kindOf(name);
    const anycast = kind === 'queue' || kind === 'remote';
    if (kind !== 'topic') return { anycast, multicast: kind === 'remote', queues: anycast ? [name] : [] };
    const queues = this.login.subscriptionsOf(this.addressOf(name)).flatMap((subscription) => subscription.name ?? []);
    return { anycast, multicast: true, queues: this.login.temporaryNamed(name) ? [name, ...queues] : queues };
  }

  /**
   * The name of a new subscription often routes to the parent, and must not seem taken. So a queue that only others
   * read is said to exist only if it is the `context`: the address that the session last asked about.
   */
  describeQueue(name: string, context: string | undefined): QueueFacts {
    const subscription = this.login.subscriptionNamed(name);
    if (subscription) return this.describeSubscription(name, subscription, context);
    const temporary = this.login.temporaryNamed(name);
    if (temporary?.kind === 'topic') {
      return { name, exists: true, temporary: true, multicast: true, filter: REJECTING_FILTER };
    }
    const kind = this.kindOf(name);
    if (kind !== 'queue' && kind !== 'remote') return { name, exists: false };
    const queue = this.readable(name);
    if (!queue && !temporary && name !== context) return { name, exists: false };
    return { name, exists: true, queue, durable: !temporary, temporary: temporary !== undefined };
  }

  /** The selector is left out if the subscription has applied it already. */
  source(name: string, filter: string | undefined): { readonly queue: Queue; readonly selector: string | undefined } {
    const subscription = this.login.subscriptionNamed(name);
    const queue = subscription?.queue ?? this.login.queueToRead(this.addressOf(name));
    const { selector } = splitFilter(filter);
    return { queue, selector: selector === subscription?.selector?.text ? undefined : selector };
  }

  createAddress(name: string): void {
    if (!this.kindOf(name)) throw notCreated(name);
  }

  createQueue(request: QueueRequest): void {
    const { address, name, filter, temporary, anycast, shared } = request;
    if (this.login.temporaryNamed(name)) throw exists(name);
    if (!shared && this.login.subscriptionNamed(name)) throw exists(name);
    if (address !== name) {
      if (anycast) throw notCreated(name);
      this.subscribe(request);
      return;
    }
    const kind = this.kindOf(name);
    if (kind && !(kind === 'remote' && temporary)) throw exists(name);
    if (!temporary) throw notCreated(name);
    this.login.createTemporary(filter === REJECTING_FILTER ? 'topic' : 'queue', name);
  }

  /** A plain subscription has ended with its last consumer by the time that the client deletes it. */
  deleteQueue(name: string): void {
    const subscription = this.login.subscriptionNamed(name);
    const temporary = this.login.ownTemporary(this.addressOf(name));
    if (subscription) this.login.unsubscribe(subscription);
    else if (temporary) {
      if (this.readable(name)?.consumers.length) throw new Refusal('in-use', `The queue ${name} has a consumer`);
      this.login.deleteTemporary(temporary);
    } else if (!TEMPORARY_NAME.test(name)) {
      throw new Refusal('unknown-address', `${name} cannot be deleted by a client`);
    }
  }

  /** Even a plain subscription has a name, as an application server reads one over several connections. */
  private subscribe({ address, name, filter, durable, rebuilding, context }: QueueRequest): void {
    const { login } = this;
    if (this.readable(name)) throw new Refusal('in-use', `A subscription cannot have the name of the queue ${name}`);
    const spelling = this.broker.directory.localName(address)?.name ?? address;
    if (durable && address !== spelling && address !== context) {
      throw new Refusal('bad-address', `Name the topic ${spelling}, or the client will empty the subscription later`);
    }
    // The client rebuilds the subscriptions of a temporary topic, but not the topic.
    if (rebuilding && TEMPORARY_NAME.test(address) && !this.kindOf(address)) login.createTemporary('topic', address);
    login.subscribe({ topic: this.addressOf(address), ...splitFilter(filter), name, durable });
  }

  /**
   * A client empties a durable subscription unless its topic and filter are spelled as it would spell them. A JMS
   * client has just asked about the topic, and rewrites selectors; a resource adapter does neither.
   */
  private describeSubscription(name: string, subscription: Subscription, context: string | undefined): QueueFacts {
    const { topic, queue, durable } = subscription;
    const isContext = context !== undefined && this.login.subscriptionsOf(context).includes(subscription);
    const address = isContext ? context : this.nameOf(topic);
    return { name, exists: true, address, queue, durable, multicast: true, filter: filterOf(subscription, isContext) };
  }

  private readable(name: string): Queue | undefined {
    return unlessRefused(() => this.login.queueToRead(this.addressOf(name)));
  }

  /** Names that the client makes up are never sent to the parent. */
  private kindOf(name: string): 'queue' | 'topic' | 'remote' | undefined {
    const address = this.addressOf(name);
    const kind = unlessRefused(() => this.login.kindOf(address));
    if (kind !== 'queue' || this.readable(name)) return kind;
    if (!this.broker.router.survey(address).limiting.some((queue) => queue.kind === 'link')) return kind;
    return TEMPORARY_NAME.test(name) || OLD_PREFIX.test(name) ? undefined : 'remote';
  }
}

function exists(name: string): Refusal {
  return new CoreRefusal(ErrorCode.queueExists, `The queue ${name} exists already`);
}

function notCreated(name: string): Refusal {
  return new Refusal(
    'unauthorized',
    `${name} cannot be created by a client: list it in the node's "queues" or "topics"`,
  );
}
