import { ACCEPTED, type Delivery, EXPIRED, type UnitOfWork } from '../broker/index.ts';
import { parseSelector, Refusal } from '../message/index.ts';
import { CoreConsumer } from './consumer.ts';
import type { Context } from './context.ts';
import { ProducerCredits } from './credits.ts';
import { CoreRefusal, ErrorCode, noXa, overLimit } from './errors.ts';
import { Packet } from './packets.ts';
import { Replies } from './replies.ts';
import { Sender } from './sender.ts';

const CONSUMERS_MAX = 16_384;

export interface SessionSettings {
  readonly name: string;
  readonly channel: number;
  /** Bodies above this size come in chunks. */
  readonly largeBytesMin: number;
  readonly xa: boolean;
  readonly commitsSends: boolean;
  readonly commitsAcknowledgements: boolean;
  readonly confirmationWindowBytes: number;
  readonly preAcknowledges: boolean;
}

/** One of a client's sessions: its consumers, its sends and its transaction, which is always open. */
export class Session {
  readonly context: Context;
  readonly settings: SessionSettings;
  readonly channel: number;
  readonly preAcknowledges: boolean;
  readonly replies: Replies;
  readonly credits: ProducerCredits;
  readonly sender: Sender;
  readonly consumers = new Map<number, CoreConsumer>();
  started = false;
  closed = false;
  /** The address that the client last asked about. */
  lastAddress: string | undefined;
  private unit: UnitOfWork | undefined;
  /** Consumers that have acknowledged something in the transaction. */
  private readonly acknowledgers = new Set<CoreConsumer>();

  constructor(context: Context, settings: SessionSettings) {
    this.context = context;
    this.settings = settings;
    this.channel = settings.channel;
    this.preAcknowledges = settings.preAcknowledges;
    this.replies = new Replies(context.output, settings.channel, settings.confirmationWindowBytes);
    this.credits = new ProducerCredits(context, settings.channel);
    this.sender = new Sender(this);
  }

  /** WildFly opens an XA session beside each plain one, so only its use is refused. */
  refuseXa(): void {
    if (this.settings.xa) throw noXa();
  }

  unitForSend(): UnitOfWork | undefined {
    this.refuseXa();
    return this.settings.commitsSends ? undefined : this.openUnit();
  }

  start(): void {
    this.started = true;
    this.resume();
  }

  resume(): void {
    for (const consumer of this.consumers.values()) consumer.resume();
  }

  createConsumer(id: number, name: string, filter: string | undefined, browse: boolean): void {
    const { destinations, usage, login } = this.context;
    this.refuseXa();
    if (this.consumers.has(id)) throw new Refusal('in-use', `The session has a consumer ${id} already`);
    if (usage.consumers >= CONSUMERS_MAX) throw overLimit(CONSUMERS_MAX, 'consumers');
    const { queue, selector = '' } = destinations.source(name, filter);
    const reading = { selector: parseSelector(selector), browse };
    login.addLink();
    this.consumers.set(id, new CoreConsumer(this, id, queue, reading));
    usage.consumers++;
  }

  /** Has the client close a consumer that it believes to be open. */
  dismissConsumer(id: number): void {
    this.context.output.begin(Packet.disconnectConsumer, this.channel).i64(id);
    this.context.output.end();
  }

  closeConsumer(id: number): void {
    this.consumers.get(id)?.takeBack(false);
    this.dropConsumer(id, false);
  }

  /** The client expects to find what it has sent without blocking, so that is committed first. */
  force(id: number, sequence: number): void {
    const { login } = this.context;
    const force = (): void => this.consumers.get(id)?.force(sequence);
    if (login.isSending) void login.settled().then(force);
    else force();
  }

  acknowledge(consumerId: number, id: number, cumulative: boolean): Refusal | undefined {
    const consumer = this.consumers.get(consumerId);
    const { commitsAcknowledgements, commitsSends } = this.settings;
    if (consumer && !commitsAcknowledgements) this.acknowledgers.add(consumer);
    const use = commitsAcknowledgements ? consumer?.acknowledge : undefined;
    if (consumer?.take(id, cumulative, use ?? this.acknowledgeInUnit)) return undefined;
    const refusal = new Refusal('in-use', `The message ${id} is no longer out at this consumer`);
    // It will be delivered again, so what was sent in answer to it must not commit.
    if (!commitsSends) this.openUnit().spoil(refusal);
    return refusal;
  }

  expire(consumerId: number, id: number): void {
    this.consumers.get(consumerId)?.take(id, false, (delivery) => delivery.consumer.settle(delivery, EXPIRED));
  }

  commit(done: (refusal?: Refusal) => void): void {
    const unit = this.endUnit();
    const finish = (refusal?: Refusal): void =>
      done(refusal && new CoreRefusal(ErrorCode.rolledBack, `The transaction was rolled back: ${refusal.message}`));
    if (unit) unit.commit(finish);
    else done();
  }

  /**
   * The client has dropped its prefetch. With `oldestTried`, a listener may have failed on a message that it did not
   * acknowledge; a consumer that acknowledges into the transaction does so before the application sees a message.
   */
  rollBack(oldestTried: boolean): void {
    for (const consumer of this.consumers.values()) consumer.takeBack(oldestTried && !this.acknowledgers.has(consumer));
    this.endUnit()?.rollBack();
    this.resume();
  }

  /** `blame` counts an attempt for what the client may have failed on. */
  close(blame: boolean): void {
    if (!this.closed) this.context.login.removeLink();
    this.closed = true;
    this.endUnit()?.rollBack(blame);
    for (const id of this.consumers.keys()) this.dropConsumer(id, blame);
    this.sender.close();
    this.credits.close();
  }

  private dropConsumer(id: number, blame: boolean): void {
    const consumer = this.consumers.get(id);
    if (!consumer) return;
    this.consumers.delete(id);
    this.acknowledgers.delete(consumer);
    this.context.usage.consumers--;
    this.context.login.removeLink();
    consumer.close(blame);
  }

  private readonly acknowledgeInUnit = (delivery: Delivery): void => this.openUnit().settle(delivery, ACCEPTED);

  private openUnit(): UnitOfWork {
    this.unit ??= this.context.login.beginUnit();
    return this.unit;
  }

  private endUnit(): UnitOfWork | undefined {
    const { unit } = this;
    this.unit = undefined;
    this.acknowledgers.clear();
    return unit;
  }
}
