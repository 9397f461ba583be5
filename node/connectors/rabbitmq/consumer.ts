import { crc32 } from 'node:zlib';
import type { Channel, Message } from 'amqplib';
import { Inbox } from '../inbox.ts';
import type { Attempt, Incoming, Source } from '../kind.ts';
import { DUPLICATE_ID, fromDelivery } from './mapping.ts';

interface Received extends Incoming {
  readonly delivery: Message;
}

/** Consumes a queue. What it has not acknowledged goes back there when the connection ends. */
export async function consume(
  channel: Channel,
  { queue, prefetch, usesIds }: { readonly queue: string; readonly prefetch: number; readonly usesIds: boolean },
  attempt: Attempt,
): Promise<Source['next']> {
  const inbox = new Inbox<Received>(attempt.signal);
  await channel.prefetch(prefetch);
  await channel.consume(queue, (delivery) => {
    if (delivery) inbox.push(receive(delivery, usesIds));
    else attempt.fail(new Error(`RabbitMQ has ended the reading of ${queue}, which may have been deleted`));
  });
  return async (countMax) => {
    const messages = await inbox.take(countMax);
    const last = messages.at(-1)?.delivery;
    return { messages, acknowledge: () => last && channel.ack(last, true) };
  };
}

/** RabbitMQ marks whatever it may have delivered before. Senders reuse ids, so a repeat must also have the same bytes. */
function receive(delivery: Message, usesIds: boolean): Received {
  const { fields, properties } = delivery;
  const bytes = fromDelivery(delivery);
  const given: unknown = usesIds ? (properties.messageId ?? properties.headers?.[DUPLICATE_ID]) : undefined;
  const id = typeof given === 'string' ? `${crc32(bytes)} ${given}` : undefined;
  const ttlMs = Number(properties.expiration);
  return {
    delivery,
    bytes,
    id,
    isFirst: !fields.redelivered,
    mayRepeat: fields.redelivered && id === undefined,
    expiresAt: ttlMs > 0 ? Date.now() + ttlMs : undefined,
  };
}
