import { AmqpError, type Attach, IncomingLink, type Session, type Transfer } from '../amqp/index.ts';
import type { Arrival, Queue } from '../broker/index.ts';
import { type Admission, LINK_SIZE_LIMITS } from './admission.ts';
import type { Neighbour } from './neighbour.ts';
import { readHop } from './wire.ts';

/** Takes the neighbour's messages. */
export class Receiver extends IncomingLink {
  /** While older messages are being recovered, the sender gets no credit. */
  isHeld = false;
  /** Half of it crosses in each round trip, and railways are far apart. */
  protected override readonly creditMax = 16_000;
  private readonly admission: Admission;
  private readonly back: Queue;
  private label = '';
  private isResent = false;
  private to = '';

  constructor(session: Session, attach: Attach, neighbour: Neighbour, admission: Admission) {
    super(session, attach, neighbour.broker, admission.intake, LINK_SIZE_LIMITS);
    this.back = neighbour.queue;
    this.admission = admission;
  }

  letGo(): void {
    this.isHeld = false;
    this.grant();
  }

  protected override room(): number {
    return this.isHeld ? 0 : super.room(this.back);
  }

  protected receive(arrival: Arrival, transfer: Transfer): void {
    const { admission } = this;
    const { seq, counter, expiresAt, label = this.label, to = this.to } = readHop(arrival.draft.deliveryAnnotations);
    if (label !== this.label) this.isResent = label.includes('"resent":true');
    this.label = label;
    this.to = to;
    admission.admit(arrival, { seq, counter, expiresAt, label, to }, this.isResent, () => this.confirm(transfer));
    if (admission.checking) this.session.connection.transport.holdUntil(admission.checking);
  }

  /** A gap would be skipped for good, so a message that cannot be read ends the link. */
  protected override refuse(_transfer: Transfer, cause: unknown): void {
    this.fail(AmqpError.from(cause));
  }
}
