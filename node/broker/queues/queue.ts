import type { QueuePolicy } from '../../directory/index.ts';
import type { Entry, Fate, StoredQueue } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { QueueMeter } from '../meters/meters.ts';
import { Consumer, type Delivery, type Outcome, type Reading, type Sink } from './consumer.ts';
import { Dispatcher } from './dispatcher.ts';

export type QueueKind =
  'subscriber' | 'queue' | 'subscription' | 'temporary' | 'link' | 'dead' | 'flow' | 'connector' | 'service';

/** With this many messages backing off, no new one is tried: the fault is then hardly in the messages. */
const DELAYED_MAX = 10_000;
const SWEEP_MS = 1000;

/** When each entry that backs off is tried again. One map serves all queues, as an idle one must stay small. */
const retryTimes = new WeakMap<Entry, number>();

/** A queue's consumers, and what becomes of the messages that they finish or hand back. */
export class Queue {
  readonly kind: QueueKind;
  readonly name: string;
  readonly stored: StoredQueue;
  readonly consumers: Consumer[] = [];
  readonly dispatcher: Dispatcher;
  readonly meter = new QueueMeter();
  policy: QueuePolicy;
  /** Nothing is delivered while an operator has `paused` the queue, or the state of its address has it `held`. */
  paused = false;
  held = false;
  /** The address that gets its new arrivals instead. */
  redirect: string | undefined;
  /** Senders that are held back, to be called once there is room. */
  waiters: Set<() => void> | undefined;
  /** While set, new arrivals wait there instead, so that an older backlog can come in ahead of them. */
  standIn: Queue | undefined;
  /** Whether a scheduled message waits here, rather than travelling on. */
  isLastHop: boolean;
  /** Called when the last consumer has gone. */
  onDeserted: (() => void) | undefined;
  private readonly broker: Broker;
  /** Entries out at consumers or in their units of work, and entries backing off. */
  private out = 0;
  private delayed = 0;
  private sweeper: Consumer | undefined;

  constructor(broker: Broker, kind: QueueKind, name: string, policy: QueuePolicy) {
    this.broker = broker;
    this.kind = kind;
    this.name = name;
    this.policy = policy;
    this.isLastHop = kind !== 'link';
    this.dispatcher = new Dispatcher(broker, this);
    this.stored = broker.store.state.queue(`${kind} ${name}`);
    this.stored.watched = kind === 'link';
    this.stored.onChange = () => {
      this.dispatcher.run();
      broker.capacity.freed(this);
    };
  }

  get stalled(): boolean {
    return this.delayed >= DELAYED_MAX;
  }

  /** Whether every message waits: none is out at a consumer, or backing off. */
  get isAtRest(): boolean {
    return this.out + this.delayed === 0;
  }

  /** Message groups matter only where recipients compete. */
  get keepsGroups(): boolean {
    return this.kind !== 'link' && this.kind !== 'dead' && this.kind !== 'flow' && !this.leadsOut;
  }

  /** Whether its messages go to another broker or to a web service. */
  get leadsOut(): boolean {
    return this.kind === 'connector' || this.kind === 'service';
  }

  backsOffUntil(entry: Entry): number | undefined {
    return retryTimes.get(entry);
  }

  attach(sink: Sink, reading: Reading = {}): Consumer {
    const meter = reading.protocol && this.broker.meters.protocols[reading.protocol];
    const consumer = new Consumer(this, sink, reading, meter);
    this.consumers.push(consumer);
    this.dispatcher.attached(consumer);
    if (reading.after) this.dispatcher.scanOf(consumer).skipThrough(this.stored.lanes, reading.after);
    this.stored.attended = true;
    return consumer;
  }

  detach(consumer: Consumer): void {
    const place = this.consumers.indexOf(consumer);
    if (place < 0) return;
    this.consumers.splice(place, 1);
    this.stored.attended = this.consumers.length > 0;
    this.dispatcher.detached(consumer);
    // A link takes nothing while its queue has another consumer, and cannot tell when that has gone.
    if (this.kind === 'link') this.dispatcher.wake();
    this.cameBack(0);
    if (this.consumers.length === 0) this.onDeserted?.();
  }

  /** For a queue that nothing can reach any more: gives all that is left the outcome, and then forgets the queue. */
  retire(outcome: Outcome): void {
    const { broker } = this;
    const { committer } = broker.store;
    const consumer = this.attach(
      {
        appetite: () => {
          if (!committer.congested) return 256;
          void committer.relieved().then(() => consumer.pump());
          return 0;
        },
        deliver: (delivery) => consumer.settle(delivery, outcome),
        exhausted: () => {},
      },
      { ignoresPause: true },
    );
    this.sweeper = consumer;
    const sweep = (): void => {
      if (this.sweeper !== consumer) return;
      if (this.stored.messages > 0) {
        consumer.pump();
        broker.timers.after(SWEEP_MS, sweep);
        return;
      }
      consumer.close(false);
      broker.forget(this);
    };
    sweep();
  }

  /** A retired queue can be reached again, and keeps what is still in it. */
  revive(): void {
    this.sweeper?.close(false);
    this.sweeper = undefined;
  }

  /** The entry goes out to a consumer. `count` is its earlier deliveries. */
  lend(entry: Entry, count: number): void {
    entry.lane.hold(entry);
    if (count > 0 && this.kind !== 'link') this.broker.counters.redelivered++;
    this.out++;
  }

  acknowledge(delivery: Delivery): void {
    const { entry, receipt } = delivery;
    const fate = this.kind === 'link' ? 'forwarded' : 'delivered';
    this.broker.store.committer.remove(entry, fate);
    this.broker.counters[fate]++;
    this.countSent(delivery);
    if (receipt && this.kind !== 'link' && this.kind !== 'dead') {
      this.broker.letters.notify(entry, { kind: 'delivered', reason: `delivered to ${entry.to}`, ...receipt });
    }
    this.cameBack(1);
  }

  countSent({ consumer: { meter }, entry }: Delivery): void {
    this.meter.acknowledged++;
    if (!meter) return;
    meter.sent++;
    meter.sentBytes += entry.bytes;
  }

  reject(entry: Entry, reason: string): void {
    if (this.kind === 'dead') {
      this.fail(entry, reason, true);
      return;
    }
    this.broker.letters.buryHeld([entry], reason);
    this.cameBack(1);
  }

  /** A consumer found it expired. A dead letter has nowhere further to go. */
  expire(entry: Entry): void {
    if (this.kind === 'dead') {
      this.fail(entry, 'expired', true);
      return;
    }
    this.broker.letters.expireHeld([entry]);
    this.cameBack(1);
  }

  /** Takes an entry out with no receipt or notice. */
  discard(entry: Entry, fate: Fate): void {
    this.broker.store.committer.remove(entry, fate);
    this.cameBack(1);
  }

  /** An attempt has failed. With `backOff`, later messages may pass this one. */
  fail(entry: Entry, reason: string, backOff: boolean): void {
    entry.failures++;
    if (this.kind !== 'dead' && entry.failures >= this.policy.attemptsMax) {
      this.reject(entry, `${entry.failures} attempts to deliver it to ${entry.to} failed; last, ${reason}`);
      return;
    }
    this.recall(entry, backOff ? entry.failures : 0);
  }

  /** Takes back an entry that a consumer may have seen. */
  recall(entry: Entry, tries = 0): void {
    entry.deliveries++;
    this.broker.store.committer.attempt(entry);
    this.release(entry, tries);
  }

  /** The first retry is immediate and in order; each later one waits twice as long as the one before. */
  release(entry: Entry, tries: number): void {
    const { retryDelayMs, retryDelayMaxMs } = this.policy;
    this.putBack(entry, tries < 2 ? 0 : Math.min(retryDelayMs * 2 ** Math.min(tries - 2, 40), retryDelayMaxMs));
    this.cameBack(1);
  }

  private putBack(entry: Entry, delayMs: number): void {
    if (delayMs === 0) {
      entry.lane.release(entry);
      if (entry.timer > 0) this.broker.timers.expect(entry.timer);
      this.dispatcher.returned(entry);
      return;
    }
    this.delayed++;
    retryTimes.set(entry, Date.now() + delayMs);
    this.broker.timers.after(delayMs, () => {
      this.delayed--;
      retryTimes.delete(entry);
      this.putBack(entry, 0);
    });
  }

  private cameBack(count: number): void {
    this.out -= count;
    if (this.out === 0 && this.consumers.length === 0) this.broker.store.heads.withdrawLeases(this.stored);
  }
}
