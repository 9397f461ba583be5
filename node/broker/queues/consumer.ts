import type { Content, Selector } from '../../message/index.ts';
import type { Entry, Fate } from '../../store/index.ts';
import type { Protocol, ProtocolMeter } from '../meters/meters.ts';
import type { Queue } from './queue.ts';
import { type Linked, Rotation } from './rotation.ts';
import type { Scan } from './scan.ts';

/** Deliveries that one consumer may leave unsettled. */
export const UNSETTLED_MAX = 65_536;

/** JMS clients release their prefetch at every rollback, so only a longer run of releases backs a message off. */
const FREE_RELEASES = 15;

export interface Reading {
  /** What its deliveries count under. The node's own moving of messages has none. */
  readonly protocol?: Protocol | undefined;
  readonly selector?: Selector | undefined;
  /** The messages stay in the queue, and their deliveries need no settling. */
  readonly browse?: boolean | undefined;
  /** For the node's own moving of messages, which a pause does not stop. */
  readonly ignoresPause?: boolean | undefined;
  /** For an operator, who also sees the scheduled messages and those of every group, and is no recipient. */
  readonly operates?: boolean | undefined;
  readonly filter?: ((entry: Entry, content: Content) => boolean) | undefined;
  /** Starts behind this entry. */
  readonly after?: { readonly lane: number; readonly seq: number } | undefined;
}

/** The protocol's side of a consumer. */
export interface Sink {
  /** How many messages it would take; 0 if it cannot take one now, after which it must `pump` its consumer. */
  appetite(): number;
  deliver(delivery: Delivery, content: Content): void;
  /** Nothing more is available at present. It is said at least once after a `pump`, if appetite is left. */
  exhausted(): void;
}

export type Outcome =
  /** `unseen` is for a message that was only prefetched. */
  | { readonly kind: 'accepted' | 'unseen' | 'expired' }
  | { readonly kind: 'discarded'; readonly fate: Fate }
  | { readonly kind: 'rejected'; readonly reason: string }
  /** `failed` counts as an attempt; `notHere` keeps it from this consumer. */
  | { readonly kind: 'returned'; readonly failed: boolean; readonly notHere: boolean; readonly reason?: string };

export const ACCEPTED: Outcome = { kind: 'accepted' };
export const UNSEEN: Outcome = { kind: 'unseen' };
export const EXPIRED: Outcome = { kind: 'expired' };
/** The consumer has put it into another queue in the same commit. */
export const MOVED: Outcome = { kind: 'discarded', fate: 'forwarded' };
export const RELEASED: Outcome = { kind: 'returned', failed: false, notHere: false };
export const FAILED: Outcome = { kind: 'returned', failed: true, notHere: false };

/** A message that is out at a consumer. */
export interface Delivery extends Linked<Delivery> {
  readonly consumer: Consumer;
  readonly entry: Entry;
  /** Earlier deliveries that may have reached a consumer. */
  readonly count: number;
  /** Whether the consumer is to see the node's `stmq_*` properties. */
  readonly labelled: boolean;
  /** Set if the sender asked for a receipt. */
  readonly receipt: { readonly messageId: Buffer | undefined } | undefined;
}

/** One reader of a queue, with the deliveries that it has yet to settle. */
export class Consumer implements Linked<Consumer> {
  readonly queue: Queue;
  readonly sink: Sink;
  readonly selector: Selector | undefined;
  readonly browses: boolean;
  readonly operates: boolean;
  readonly ignoresPause: boolean;
  readonly filter: Reading['filter'];
  readonly meter: ProtocolMeter | undefined;
  /** Its place among those that the dispatcher serves, and whether it is among those that it owes an answer. */
  before: Consumer | undefined;
  after: Consumer | undefined;
  isAsking = false;
  /** Set once it has passed over a message. */
  scan: Scan | undefined;
  /** The numbers of the latest entries that it will not take again. */
  refused: Set<number> | undefined;
  /** How often it has handed entries back untried. */
  private releases: WeakMap<Entry, number> | undefined;
  /** Oldest first. A set that always changes would take them all into the old generation. */
  private readonly unsettled = new Rotation<Delivery>();
  private isClosed = false;

  constructor(
    queue: Queue,
    sink: Sink,
    { selector, browse = false, operates = false, ignoresPause = operates, filter }: Reading,
    meter: ProtocolMeter | undefined,
  ) {
    this.queue = queue;
    this.sink = sink;
    this.selector = selector;
    this.browses = browse;
    this.operates = operates;
    this.ignoresPause = ignoresPause;
    this.filter = filter;
    this.meter = meter;
  }

  appetite(): number {
    return this.unsettled.size < UNSETTLED_MAX ? this.sink.appetite() : 0;
  }

  /** To be called when the sink's appetite may have grown. */
  pump(): void {
    if (this.isClosed) return;
    if (this.unsettled.size < UNSETTLED_MAX) this.queue.dispatcher.ask(this);
    else this.sink.exhausted();
  }

  take(entry: Entry, content: Content, count: number): void {
    const receipt = content.receipt ? { messageId: content.messageId() } : undefined;
    const { reason, replay } = entry.label.fields;
    const labelled = this.queue.policy.nodeProperties || reason !== undefined || replay !== undefined;
    const delivery: Delivery = { consumer: this, entry, count, labelled, receipt, before: undefined, after: undefined };
    if (!this.browses) this.unsettled.add(delivery);
    this.sink.deliver(delivery, content);
  }

  settle(delivery: Delivery, outcome: Outcome): void {
    if (this.handOver(delivery)) this.apply(delivery, outcome);
  }

  /** Passes the duty to `apply` an outcome to the caller. Returns false if the delivery is settled already. */
  handOver(delivery: Delivery): boolean {
    if (this.unsettled.size >= UNSETTLED_MAX) this.queue.dispatcher.ask(this);
    if (delivery.consumer !== this || !delivery.after) return false;
    this.unsettled.remove(delivery);
    return true;
  }

  apply(delivery: Delivery, outcome: Outcome): void {
    const { entry } = delivery;
    if (outcome.kind === 'accepted') this.queue.acknowledge(delivery);
    else if (outcome.kind === 'rejected') this.queue.reject(entry, outcome.reason);
    else if (outcome.kind === 'expired') this.queue.expire(entry);
    else if (outcome.kind === 'discarded') this.queue.discard(entry, outcome.fate);
    else if (outcome.kind !== 'returned') this.queue.release(entry, 0);
    else {
      if (outcome.notHere) this.refuse(entry);
      if (outcome.failed) this.queue.fail(entry, outcome.reason ?? 'the recipient could not process it', true);
      else {
        const releases = (this.releases?.get(entry) ?? 0) + 1;
        this.releases = (this.releases ?? new WeakMap()).set(entry, releases);
        this.queue.release(entry, releases - FREE_RELEASES + 1);
      }
    }
  }

  /**
   * Whatever is unsettled goes back in order, marked redelivered. If the consumer is to `blame`, the oldest counts as
   * an attempt: it is the one that may have crashed it, while the rest were only prefetched.
   */
  close(blame: boolean): void {
    this.isClosed = true;
    let first = blame;
    for (let oldest = this.unsettled.current; oldest; oldest = this.unsettled.current) {
      const { entry } = oldest;
      this.unsettled.remove(oldest);
      if (first) this.queue.fail(entry, 'the recipient went away without acknowledging it', false);
      else this.queue.recall(entry);
      first = false;
    }
    this.queue.detach(this);
  }

  private refuse({ seq }: Entry): void {
    this.refused = (this.refused ?? new Set()).add(seq);
    if (this.refused.size > UNSETTLED_MAX) this.refused.delete(this.refused.values().next().value as number);
  }
}
