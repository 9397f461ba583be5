import { hash, randomBytes } from 'node:crypto';
import {
  type Content,
  type Copy,
  type Head,
  parseSelector,
  Refusal,
  readHead,
  SELECTOR_WORK_MAX,
  type Selector,
} from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Outcome } from '../queues/consumer.ts';
import type { Queue } from '../queues/queue.ts';

const MARK = 'subscription ';
/** A queue's name is an index key, so it takes only the start of the subscription's. */
const SHOWN_NAME = /^.{1,100}/su;
const SUBSCRIPTIONS_MAX = 10_000;

export const UNSUBSCRIBED: Outcome = { kind: 'discarded', fate: 'unsubscribed' };

/** What a subscription is made from, and what is stored of a durable one. */
export interface Terms {
  /** The key of the subscriber's address. */
  readonly owner: string;
  readonly topic: string;
  readonly name: string | undefined;
  readonly durable: boolean;
  readonly selector: string | undefined;
  /** The connection whose own messages it leaves out, as `Login.identity` gives it. */
  readonly noLocal: string | undefined;
}

export interface Subscription extends Omit<Terms, 'selector'> {
  readonly selector: Selector | undefined;
  readonly queue: Queue;
}

/** A subscription's name as the Artemis client spells it, so that every protocol finds the same one. */
export function subscriptionName(parts: { clientId?: string | undefined; name: string; durable: boolean }): string {
  const names = [parts.clientId ?? [], parts.name].flat().map((name) => name.replace(/[\\.]/g, '\\$&'));
  return (parts.durable ? names : ['nonDurable', ...names]).join('.');
}

/** The subscriptions of all topics. Each is a queue that gets a copy of the messages that it selects. */
export class Topics {
  private readonly broker: Broker;
  private readonly byTopic = new Map<string, Set<Subscription>>();
  /** By name, or by itself if it has none. */
  private readonly byOwner = new Map<string, Map<string | Subscription, Subscription>>();
  /** Of each topic's, those whose owners may read it, as of one revision of the directory. */
  private readonly audiences = new Map<string, readonly Subscription[]>();
  private audiencesUnder = 0;
  private readonly byQueue = new Map<string, Subscription>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  restore(): void {
    for (const stored of this.broker.store.marksUnder<Terms & { queue: string }>(MARK).values()) {
      this.add(stored, parseSelector(stored.selector ?? ''), stored.queue);
    }
  }

  named(owner: string, name: string): Subscription | undefined {
    return this.byOwner.get(owner)?.get(name);
  }

  ownedBy(owner: string): Subscription[] {
    return [...(this.byOwner.get(owner)?.values() ?? [])];
  }

  of(topic: string): Subscription[] {
    return [...(this.byTopic.get(topic) ?? [])];
  }

  withQueue(name: string): Subscription | undefined {
    return this.byQueue.get(name);
  }

  /** A name that is taken gives the same subscription again, or replaces one on other terms. */
  subscribe(terms: Terms): Subscription {
    const { owner, name } = terms;
    if (name !== undefined && !/^[^\p{Cc}\p{Cs}]{1,1024}$/u.test(name)) {
      throw new Refusal('malformed', "A subscription's name takes 1 to 1,024 characters, and no control character");
    }
    const selector = parseSelector(terms.selector ?? '');
    const earlier = name === undefined ? undefined : this.named(owner, name);
    if (earlier && isSame(earlier, terms, selector)) return earlier;
    if (earlier) this.unsubscribe(earlier);
    if ((this.byOwner.get(owner)?.size ?? 0) >= SUBSCRIPTIONS_MAX) {
      throw new Refusal('limit-exceeded', `A subscriber may have ${SUBSCRIPTIONS_MAX} subscriptions`);
    }
    const queue = [terms.topic, owner, name?.match(SHOWN_NAME) ?? [], randomBytes(6).toString('hex')].flat().join('/');
    if (terms.durable) this.broker.store.committer.mark(markOf(terms), { ...terms, queue });
    return this.add(terms, selector, queue);
  }

  unsubscribe(subscription: Subscription): void {
    if (subscription.queue.consumers.length > 0 && this.isOpen(subscription)) {
      throw new Refusal('in-use', `The subscription ${subscription.name ?? `to ${subscription.topic}`} has a consumer`);
    }
    this.end(subscription);
  }

  /** What it still holds is dropped, and the journal says so. */
  end(subscription: Subscription): void {
    if (!this.isOpen(subscription)) return;
    const { owner, topic, name, queue } = subscription;
    this.byQueue.delete(queue.name);
    this.audiences.delete(topic);
    this.byOwner.get(owner)?.delete(name ?? subscription);
    if (this.byTopic.get(topic)?.delete(subscription) && this.byTopic.get(topic)?.size === 0)
      this.byTopic.delete(topic);
    if (subscription.durable) this.broker.store.committer.mark(markOf(subscription), null);
    queue.retire(UNSUBSCRIBED);
  }

  endAllOf(topic: string): void {
    for (const subscription of this.byTopic.get(topic) ?? []) this.end(subscription);
  }

  /** `source` is the identity of the connection that sent the message, if it was sent at this node. */
  publish(topic: string, copy: Copy, content: Content, source: string | undefined): void {
    const { router, store, letters } = this.broker;
    let work: Map<string, number> | undefined;
    let head: Head | undefined;
    let copies = 0;
    for (const { owner, selector, noLocal, queue } of this.audienceOf(topic)) {
      if (noLocal !== undefined && noLocal === source) continue;
      if (selector) {
        const spent = (work?.get(owner) ?? 0) + selector.work(content.bodyAt);
        work = (work ?? new Map()).set(owner, spent);
        head ??= readHead(content, copy);
        if (spent > SELECTOR_WORK_MAX || !selector.matches(head, 0)) continue;
      }
      router.enqueue(queue, copy.label, copy.counter, copy.to, content);
      copies++;
    }
    const unserved = work && [...work].filter(([, spent]) => spent > SELECTOR_WORK_MAX).map(([owner]) => owner);
    if (unserved?.length) letters.bury(copy, content, `its properties are too long for the selectors of ${unserved}`);
    else if (copies === 0) store.committer.drop(copy);
  }

  count(topic: string): number {
    return this.byTopic.get(topic)?.size ?? 0;
  }

  isOpen({ queue }: Subscription): boolean {
    return this.byQueue.has(queue.name);
  }

  private audienceOf(topic: string): readonly Subscription[] {
    const { directory, revision } = this.broker;
    if (this.audiencesUnder !== revision) this.audiences.clear();
    this.audiencesUnder = revision;
    const known = this.audiences.get(topic);
    if (known) return known;
    const isListed = directory.localNames.has(topic);
    const audience = this.of(topic).filter(({ owner }) => !isListed || directory.mayRead(owner, topic));
    if (this.byTopic.has(topic)) this.audiences.set(topic, audience);
    return audience;
  }

  private add(terms: Terms, selector: Selector | undefined, queueName: string): Subscription {
    const { owner, topic, name, durable } = terms;
    const queue = this.broker.queue('subscription', queueName);
    const subscription: Subscription = { ...terms, selector, queue };
    this.byQueue.set(queueName, subscription);
    this.audiences.delete(topic);
    this.byTopic.set(topic, (this.byTopic.get(topic) ?? new Set()).add(subscription));
    this.byOwner.set(owner, (this.byOwner.get(owner) ?? new Map()).set(name ?? subscription, subscription));
    this.broker.govern(queue);
    if (name !== undefined && !durable) queue.onDeserted = () => this.end(subscription);
    return subscription;
  }
}

function markOf({ owner, name }: Pick<Terms, 'owner' | 'name'>): string {
  return `${MARK}${owner} ${hash('sha256', name ?? '')}`;
}

function isSame(subscription: Subscription, terms: Terms, selector: Selector | undefined): boolean {
  const { topic, durable, noLocal } = subscription;
  const sameFilter = subscription.selector?.text === selector?.text && noLocal === terms.noLocal;
  return sameFilter && topic === terms.topic && durable === terms.durable;
}
