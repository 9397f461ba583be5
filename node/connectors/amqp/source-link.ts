import { crc32 } from 'node:zlib';
import { AmqpError, type Attach, type Flow } from '../../amqp/index.ts';
import { ByteWriter, Decoder, Descriptor, unlessRefused } from '../../message/index.ts';
import { Inbox } from '../inbox.ts';
import type { Brought, Incoming, Source } from '../kind.ts';
import { OwnLink } from './own-link.ts';

const CREDIT = 4000;
/** Up to this, one that is too large for the node is kept as a dead letter. */
const MESSAGE_BYTES_MAX = 2 ** 28;

interface Received extends Incoming {
  /** Unless the broker wants no answer. */
  readonly deliveryId: number | undefined;
}

/** Receives from a queue. What it has not accepted goes back there when the connection ends. */
export class SourceLink extends OwnLink implements Source {
  protected readonly role = 'receiver';
  readonly inbox = new Inbox<Received>(this.attempt.signal, {
    holdUntil: (room) => this.session.connection.transport.holdUntil(room),
    halt: () => Object.assign(this, { isHalted: true }),
  });
  private partial: { readonly id: number | undefined; readonly gathered: ByteWriter } | undefined;
  /** Credit that has been given, and whose messages have not been taken. */
  private owed = 0;
  private isHalted = false;

  async next(countMax: number): Promise<Brought> {
    const { session } = this;
    this.grant();
    const messages = await this.inbox.take(countMax);
    this.owed -= messages.length;
    const acknowledge = (): void => {
      for (const { deliveryId } of messages) if (deliveryId !== undefined) session.accept(deliveryId, true);
    };
    return { messages, acknowledge };
  }

  override flow({ echo }: Flow): void {
    if (echo) this.session.sendFlow(this);
  }

  override transfer(fields: Decoder, payload: Decoder): void {
    if (this.stopped) return;
    const stated = fields.uint();
    const isSettled = fields.skip(2).boolean() ?? false;
    const more = fields.boolean() ?? false;
    const isAborted = fields.skip(3).boolean() ?? false;
    if (!this.partial) {
      if (this.credit-- <= 0) throw new AmqpError('amqp:link:transfer-limit-exceeded', 'A message came without credit');
      this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    }
    const id = isSettled ? undefined : (this.partial?.id ?? stated);
    const gathered = this.partial?.gathered ?? (more ? new ByteWriter() : undefined);
    gathered?.raw(payload.bytes, payload.at, payload.end);
    if (gathered && gathered.at > MESSAGE_BYTES_MAX) {
      throw new AmqpError(
        'amqp:link:message-size-exceeded',
        `A message of more than ${MESSAGE_BYTES_MAX} bytes is next`,
      );
    }
    this.partial = gathered && more && !isAborted ? { id, gathered } : undefined;
    if (isAborted) this.owed--;
    else if (!more) this.receive(gathered?.view() ?? payload.bytes.subarray(payload.at, payload.end), id);
  }

  protected attached({ deliveryCount }: Attach): void {
    this.deliveryCount = deliveryCount;
  }

  private grant(): void {
    if (this.owed > CREDIT / 2 || this.stopped || this.isHalted) return;
    this.credit += CREDIT - this.owed;
    this.owed = CREDIT;
    this.session.sendFlow(this);
  }

  private receive(bytes: Buffer, deliveryId: number | undefined): void {
    const { id, isRedelivered } = unlessRefused(() => identify(bytes, this.usesIds)) ?? {};
    this.inbox.push({ bytes, deliveryId, id, mayRepeat: isRedelivered && id === undefined });
  }
}

/**
 * A broker that has crashed forgets what it had delivered, so every message-id is checked. Senders reuse those, so a
 * repeat must also have the same bytes.
 */
function identify(bytes: Buffer, usesIds: boolean): { id: string | undefined; isRedelivered: boolean } {
  const input = new Decoder(bytes);
  let isRedelivered = false;
  let keptAt = 0;
  while (input.at < input.end) {
    const section = input.descriptor() ?? Number.POSITIVE_INFINITY;
    if (section > Descriptor.properties) break;
    if (section === Descriptor.properties) {
      const id = usesIds ? input.list().encoded() : undefined;
      return { id: id && `${crc32(bytes.subarray(keptAt))} ${id.toString('latin1')}`, isRedelivered };
    }
    if (section === Descriptor.header) isRedelivered = Boolean(input.list().skip(4).uint());
    else input.skip();
    if (section <= Descriptor.deliveryAnnotations) keptAt = input.at;
  }
  return { id: undefined, isRedelivered };
}
