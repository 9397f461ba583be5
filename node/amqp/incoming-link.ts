import {
  type Arrival,
  Assembly,
  arrive,
  BODY_FRAMING_BYTES,
  type Broker,
  type Intake,
  type Queue,
  type SizeLimits,
} from '../broker/index.ts';
import { type Decoder, Refusal } from '../message/index.ts';
import { type Attach, ReceiverMode } from './attach.ts';
import { AmqpError, missing, overLimit } from './errors.ts';
import { type Flow, Link } from './link.ts';
import type { Session } from './session.ts';
import { readState, rejected, type StateWriter } from './states.ts';

const PARTIAL_MESSAGES_MAX = 128;
/** What a link's messages are taken to weigh before one has come. */
const FIRST_GUESS_BYTES = 2 ** 16;

/** One incoming delivery. */
export interface Transfer {
  readonly id: number;
  /** The sender wants no answer. */
  settled: boolean;
  transaction: Buffer | undefined;
}

/** The receiving end of a link: gives credit, puts messages together and answers for them. */
export abstract class IncomingLink extends Link {
  protected readonly broker: Broker;
  protected readonly intake: Intake;
  /** Credit is given anew when half of this is used. */
  protected readonly creditMax: number = 4000;
  private readonly limits: SizeLimits;
  private readonly settlesFirst: boolean;
  private partial: { readonly transfer: Transfer; readonly assembly: Assembly } | undefined;
  private unanswered = 0;
  private messageBytes = FIRST_GUESS_BYTES;
  private granting = false;
  /** Whether the sender has been told why it has no credit. */
  private isTold = false;

  constructor(session: Session, attach: Attach, broker: Broker, intake: Intake, limits: SizeLimits) {
    super(session);
    this.broker = broker;
    this.intake = intake;
    this.limits = limits;
    this.settlesFirst = attach.receiverMode === ReceiverMode.first;
    this.deliveryCount = attach.deliveryCount;
  }

  isShared(): boolean {
    return this.unanswered > 1;
  }

  isMidMessage(): boolean {
    return this.partial !== undefined;
  }

  /** Must end in one call of `confirm`, `answer` or `refuse`, or throw a refusal. */
  protected abstract receive(arrival: Arrival, transfer: Transfer): void;

  /** The queues whose limits hold this link back. */
  protected limiting(): readonly Queue[] {
    return [];
  }

  /** How many more messages may come. `back` is as for `Capacity.room`. */
  protected room(back?: Queue): number {
    return this.broker.capacity.room(this.limiting(), this.messageBytes, this.grant, back);
  }

  /** Answers the peer's attach, and gives credit. */
  open(attach: Attach, target: Buffer, properties?: Buffer): this {
    const messageBytesMax = this.limits.headBytesMax + this.limits.bodyBytesMax + BODY_FRAMING_BYTES;
    this.sendAttach({ ...attach, role: 'receiver', target, messageBytesMax, properties });
    this.grant();
    return this;
  }

  override transfer(fields: Decoder, payload: Decoder): void {
    if (this.stopped) return;
    const id = fields.uint();
    const format = fields.skip().uint();
    const settled = fields.boolean() ?? false;
    const more = fields.boolean() ?? false;
    const transaction = readState(fields.skip())?.transaction;
    const aborted = fields.skip().boolean() ?? false;
    const transfer = this.partial?.transfer ?? this.startDelivery(id ?? missing('delivery-id'));
    transfer.settled ||= settled;
    transfer.transaction ??= transaction;
    if (aborted) {
      this.endPartial()?.abort();
      this.answeredOne();
      return;
    }
    if (more && !this.partial) this.startPartial(transfer);
    const assembly = more ? this.partial?.assembly : this.endPartial();
    try {
      if (format) throw new Refusal('not-supported', `Message format ${format} is not supported`);
      assembly?.append(payload.bytes, payload.at, payload.end, !more);
      if (!more)
        this.complete(assembly?.finish() ?? arrive(this.limits, payload.bytes, payload.at, payload.end), transfer);
    } catch (error) {
      assembly?.abort();
      this.refuse(transfer, error);
    }
    const backlog = assembly?.backlog ?? this.intake.backlog;
    if (backlog) this.session.connection.transport.holdUntil(backlog);
  }

  override flow({ deliveryCount, echo }: Flow): void {
    if (this.stopped) return;
    const spent = ((deliveryCount ?? this.deliveryCount) - this.deliveryCount) | 0;
    // A sender that has begun a delivery may not have counted it yet.
    if (spent > 0) {
      this.deliveryCount = deliveryCount as number;
      this.credit = Math.max(this.credit - spent, 0);
      this.grant();
    }
    if (echo) this.session.sendFlow(this);
  }

  protected confirm(transfer: Transfer): void {
    if (!transfer.settled && !this.session.over) this.session.accept(transfer.id, this.settlesFirst);
    this.answeredOne();
  }

  protected answer({ id, settled }: Transfer, state: StateWriter): void {
    if (!settled && !this.session.over) this.session.sendDisposition(true, id, id, this.settlesFirst, state);
    this.answeredOne();
  }

  /** A sender that wants no answer learns of a refusal by losing the link, as does one that is still sending. */
  protected refuse(transfer: Transfer, cause: unknown): void {
    const error = AmqpError.from(cause);
    this.broker.countRefusal('amqp');
    if (transfer.settled || this.partial?.transfer === transfer) this.fail(error);
    else this.answer(transfer, this.refusal(transfer, error));
  }

  protected refusal(_transfer: Transfer, error: AmqpError): StateWriter {
    return rejected(error);
  }

  protected override release(): void {
    this.endPartial()?.abort();
    this.broker.capacity.forget(this.grant);
  }

  private startDelivery(id: number): Transfer {
    if (this.credit <= 0) throw new AmqpError('amqp:link:transfer-limit-exceeded', 'A message came without credit');
    this.credit--;
    this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    this.unanswered++;
    return { id, settled: false, transaction: undefined };
  }

  private startPartial(transfer: Transfer): void {
    const { usage } = this.session.connection;
    if (usage.partialMessages >= PARTIAL_MESSAGES_MAX) throw overLimit(PARTIAL_MESSAGES_MAX, 'unfinished messages');
    usage.partialMessages++;
    this.partial = { transfer, assembly: new Assembly(this.limits, this.broker.store.blobs) };
  }

  private endPartial(): Assembly | undefined {
    const assembly = this.partial?.assembly;
    if (assembly) this.session.connection.usage.partialMessages--;
    this.partial = undefined;
    return assembly;
  }

  private complete(arrival: Arrival, transfer: Transfer): void {
    this.messageBytes = Math.max(arrival.draft.content.bytes, this.messageBytes >> 1, 1);
    this.receive(arrival, transfer);
  }

  private answeredOne(): void {
    this.unanswered--;
    if (this.credit >= this.creditMax / 2 || this.granting) return;
    this.granting = true;
    queueMicrotask(this.grant);
  }

  protected readonly grant = (): void => {
    this.granting = false;
    if (this.stopped) return;
    const room = this.room();
    const credit = Math.min(this.creditMax, room) - this.unanswered;
    if (credit > this.credit) {
      this.credit = credit;
      this.isTold = false;
      this.session.sendFlow(this);
    } else if (room === 0 && this.credit === 0 && !this.isTold) {
      this.isTold = true;
      this.session.sendFlow(this, false, this.broker.capacity.reason(this.limiting()));
    }
  };
}
