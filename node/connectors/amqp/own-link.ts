import {
  type AmqpError,
  type Attach,
  Link,
  ReceiverMode,
  SenderMode,
  type Session,
  terminus,
} from '../../amqp/index.ts';
import { Descriptor } from '../../message/index.ts';
import type { Attempt } from '../kind.ts';

/** The one link of a connector's connection, which ends with its attempt. */
export abstract class OwnLink extends Link {
  protected abstract readonly role: Attach['role'];
  protected readonly attempt: Attempt;
  protected readonly usesIds: boolean;
  private onAnswer: (() => void) | undefined;

  constructor(session: Session, attempt: Attempt, usesIds: boolean) {
    super(session);
    this.attempt = attempt;
    this.usesIds = usesIds;
  }

  /** Without the capability, Artemis would make an address with no queue, and drop what is sent there. */
  open(address: string, capability: 'queue' | 'topic'): Promise<this> {
    const { role, attempt } = this;
    const end = (kind: number, isRemote: boolean): Buffer =>
      isRemote ? terminus(kind, address, { capabilities: [capability] }) : terminus(kind, undefined);
    // If the whole connection has ended, that is told next, and with a better cause.
    this.onStop = (error: AmqpError | undefined) =>
      queueMicrotask(() => attempt.fail(new Error(`the broker closed the link${error ? `: ${error.message}` : ''}`)));
    this.sendAttach({
      name: crypto.randomUUID(),
      role,
      senderMode: SenderMode.unsettled,
      receiverMode: ReceiverMode.first,
      source: end(Descriptor.source, role === 'receiver'),
      target: end(Descriptor.target, role === 'sender'),
      deliveryCount: 0,
      messageBytesMax: 0,
    });
    return new Promise((resolve) => {
      this.onAnswer = () => resolve(this);
    });
  }

  close(): void {}

  override awaits({ role }: Attach): boolean {
    return role !== this.role && this.onAnswer !== undefined;
  }

  /** AMQP 2.6.3: an answer without the other end's terminus is a refusal, whose cause follows. */
  override answered(attach: Attach): void {
    const { onAnswer } = this;
    this.onAnswer = undefined;
    if (!(this.role === 'sender' ? attach.target : attach.source)) return;
    this.attached(attach);
    onAnswer?.();
  }

  protected abstract attached(attach: Attach): void;
}
