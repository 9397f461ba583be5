import type { Arrival, Producer, Queue } from '../broker/index.ts';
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
    } else
      this.producer.submit([send], (refusal) => (refusal ? this.refuse(transfer, refusal) : this.confirm(transfer)));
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
}
