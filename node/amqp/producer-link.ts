import { type Arrival, type Producer, type Queue, SendOrder } from '../broker/index.ts';
import { Refusal } from '../message/index.ts';
import type { Attach } from './attach.ts';
import type { AmqpError } from './errors.ts';
import { IncomingLink, type Transfer } from './incoming-link.ts';
import type { Session } from './session.ts';
import { accepted, rejected, type StateWriter, transactional } from './states.ts';
import type { SubscriberService } from './subscriber.ts';
import type { Transactions } from './transactions.ts';

/** Brings a subscriber's messages, to one target or to whomever each names. */
export class ProducerLink extends IncomingLink {
  private readonly producer: Producer;
  private readonly transactions: Transactions;
  private readonly target: string | undefined;
  private readonly order = new SendOrder(this.broker.store, this.intake, this);

  constructor(session: Session, attach: Attach, service: SubscriberService, producer: Producer, target?: string) {
    super(session, attach, service.broker, service.login.intake, service.login.quota.sizeLimits);
    this.producer = producer;
    this.transactions = service.transactions;
    this.target = target;
  }

  protected receive(arrival: Arrival, transfer: Transfer): void {
    const send = this.producer.prepare(arrival, this.target);
    if (transfer.transaction) {
      this.transactions.get(transfer.transaction).send(send);
      this.answer(transfer, transactional(transfer.transaction, accepted));
    } else this.producer.submit([send], (refusal) => this.finish(transfer, refusal), undefined, this.order);
  }

  protected override limiting(): readonly Queue[] {
    return this.target === undefined ? [] : this.broker.router.queuesOf(this.target);
  }

  protected override refuse(transfer: Transfer, cause: unknown): void {
    if (transfer.transaction && cause instanceof Refusal) this.transactions.find(transfer.transaction)?.spoil(cause);
    super.refuse(transfer, cause);
  }

  protected override refusal({ transaction }: Transfer, error: AmqpError): StateWriter {
    return transaction ? transactional(transaction, rejected(error)) : rejected(error);
  }

  protected override release(): void {
    super.release();
    this.order.tellAll();
  }

  private finish(transfer: Transfer, refusal: Refusal | undefined): void {
    if (!refusal) this.confirm(transfer);
    else if (transfer.settled || this.stopped) this.refuse(transfer, refusal);
    else this.order.whenDue(refusal, () => this.refuse(transfer, refusal));
  }
}
