import {
  ACCEPTED,
  type Consumer,
  type Delivery,
  FAILED,
  type Queue,
  type Reading,
  type Sink,
  UNSEEN,
} from '../broker/index.ts';
import { asRefusal, type Content, Refusal, readHead } from '../message/index.ts';
import type { Context } from './context.ts';
import { DeliveryWriter } from './deliveries.ts';
import { LargeDelivery } from './large-delivery.ts';

const APPETITE_MAX = 4000;
/** The client sends credit from another thread, so a forced delivery may overtake it. */
const CREDIT_PATIENCE_MS = 1000;

/** What a consumer needs to know of its session. */
export interface ConsumerSession {
  readonly context: Context;
  readonly channel: number;
  readonly started: boolean;
  readonly preAcknowledges: boolean;
}

/** Takes a queue's messages to one of a client's consumers, as far as its credit in bytes goes. */
export class CoreConsumer implements Sink {
  private readonly session: ConsumerSession;
  private readonly consumer: Consumer;
  private readonly writer: DeliveryWriter;
  /** By their numbers, which count from 0. */
  private readonly unacknowledged = new Map<number, Delivery>();
  private oldest = 0;
  private delivered = 0;
  private credit = 0;
  private packetBytes = 1024;
  private large: LargeDelivery | undefined;
  /** The sequence number of a forced delivery that awaits its marker. */
  private forced: number | undefined;
  private patience: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(session: ConsumerSession, id: number, queue: Queue, reading: Reading) {
    this.session = session;
    this.writer = new DeliveryWriter(
      session.context,
      session.channel,
      id,
      queue.kind === 'subscription' ? 'topic' : 'queue',
    );
    this.consumer = queue.attach(this, { ...reading, protocol: 'core' });
  }

  appetite(): number {
    if (this.large || !this.running || !this.mayWrite || !this.session.context.turns.allow(this.wake)) return 0;
    return Math.min(Math.ceil(this.credit / this.packetBytes), APPETITE_MAX);
  }

  deliver(delivery: Delivery, content: Content): void {
    const number = this.delivered++;
    if (!this.consumer.browses) this.unacknowledged.set(number, delivery);
    this.session.context.turns.spend(content.split ? content.sections.length : content.bodyAt);
    try {
      const outgoing = { number, delivery, head: readHead(content, delivery.labelled ? delivery.entry : undefined) };
      if (content.blob) {
        this.large = new LargeDelivery(this.session.context, outgoing, content, this.wake);
        return;
      }
      this.packetBytes = this.writer.whole(outgoing, content);
    } catch (error) {
      this.reject(number, asRefusal(error));
      return;
    }
    this.credit -= this.packetBytes;
    this.sent(number);
    this.exhausted();
  }

  exhausted(): void {
    if (this.forced === undefined) return;
    this.writer.marker(this.forced);
    this.forced = undefined;
    this.stopWaiting();
  }

  /** -1 lifts the limit, and 0 takes back what is left. */
  addCredit(bytes: number): void {
    if (bytes === -1) this.credit = Number.POSITIVE_INFINITY;
    else this.credit = bytes === 0 ? 0 : this.credit + bytes;
    this.resume();
  }

  /** The client waits for a message, or for a marker which says that there is none. */
  force(sequence: number): void {
    this.forced = sequence;
    this.resume();
  }

  /** To be called when it may be able to send again. */
  resume(): void {
    if (this.closed) return;
    if (this.large) this.continueLarge(this.large);
    if (!this.large) this.consumer.pump();
    if (this.forced === undefined) return;
    if (!this.running) this.exhausted();
    else if (this.credit > 0 && !(this.large?.waitsForMemory && !this.consumer.browses)) this.stopWaiting();
    else this.patience ??= setTimeout(() => this.exhausted(), CREDIT_PATIENCE_MS);
  }

  /** Passes on the delivery with this id, after all earlier ones if `cumulative`. False if there is no such delivery. */
  take(id: number, cumulative: boolean, use: (delivery: Delivery) => void): boolean {
    const last = id - this.writer.firstId;
    if (!this.unacknowledged.has(last)) return this.consumer.browses;
    for (let number = cumulative ? this.oldest : last; number <= last; number++) {
      const delivery = this.unacknowledged.get(number);
      if (delivery && this.unacknowledged.delete(number)) use(delivery);
    }
    if (cumulative) this.oldest = last + 1;
    return true;
  }

  /** An acknowledgement outside a transaction. */
  readonly acknowledge = (delivery: Delivery): void => {
    if (delivery === this.large?.outgoing.delivery) this.large.acknowledged = true;
    else this.consumer.settle(delivery, ACCEPTED);
  };

  /** Takes back what the client had only prefetched. With `oldestFailed`, the first of it has been tried. */
  takeBack(oldestFailed: boolean): void {
    if (this.consumer.browses) return;
    if (this.large) this.endLarge(this.large);
    let outcome = oldestFailed ? FAILED : UNSEEN;
    for (const delivery of this.unacknowledged.values()) {
      this.consumer.settle(delivery, outcome);
      outcome = UNSEEN;
    }
    this.unacknowledged.clear();
    this.oldest = this.delivered;
  }

  /** Whatever has not been taken back may have been seen. */
  close(blame: boolean): void {
    this.closed = true;
    this.stopWaiting();
    this.large?.close();
    this.consumer.close(blame);
  }

  private readonly wake = (): void => this.resume();

  /** A browser also works in a session that is stopped. */
  private get running(): boolean {
    return this.session.started || this.consumer.browses;
  }

  private get mayWrite(): boolean {
    return this.credit > 0 && !this.session.context.output.congested;
  }

  /** A stop holds back only the head, as the application may be reading the body. */
  private continueLarge(large: LargeDelivery): void {
    const { body, outgoing } = large;
    if (body instanceof Refusal) {
      this.endLarge(large);
      this.reject(outgoing.number, body);
      return;
    }
    if (!body || !(large.announced || this.running)) return;
    if (!large.announced) {
      large.announced = true;
      this.credit -= this.writer.largeHead(outgoing, body);
      this.exhausted();
    }
    while (!large.complete) {
      const chunk = this.mayWrite && large.nextChunk(body);
      if (!chunk) return;
      this.credit -= this.writer.chunk(chunk, large.complete);
    }
    this.endLarge(large);
    this.sent(outgoing.number);
  }

  private endLarge(large: LargeDelivery): void {
    large.close();
    this.large = undefined;
    // The client throws away a body that it has only in part, so the application cannot have read it.
    if (large.acknowledged) this.consumer.settle(large.outgoing.delivery, large.complete ? ACCEPTED : FAILED);
  }

  private sent(number: number): void {
    if (this.session.preAcknowledges) this.take(this.writer.firstId + number, false, this.acknowledge);
  }

  /** The node stores AMQP values that only their recipient would find fault with. A browser passes over them. */
  private reject(number: number, { message }: Refusal): void {
    const outcome = { kind: 'rejected', reason: `it cannot be converted for a Core client: ${message}` } as const;
    this.take(this.writer.firstId + number, false, (delivery) => this.consumer.settle(delivery, outcome));
  }

  private stopWaiting(): void {
    clearTimeout(this.patience);
    this.patience = undefined;
  }
}
