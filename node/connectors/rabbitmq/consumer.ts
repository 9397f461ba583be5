import type { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import type { Channel, Message } from 'amqplib';
import { Inbox } from '../inbox.ts';
import type { Attempt, Incoming, Source } from '../kind.ts';
import { DUPLICATE_ID, fromDelivery } from './mapping.ts';

const CONSUMER_TAG = 'aos2';

interface Received extends Incoming {
  readonly deliveryTag: number;
}

/** Consumes a queue. What it has not acknowledged goes back there when the connection ends. */
export async function consume(
  channel: Channel,
  { queue, prefetch, usesIds }: { readonly queue: string; readonly prefetch: number; readonly usesIds: boolean },
  attempt: Attempt,
): Promise<Omit<Source, 'close'>> {
  const inbox = new Inbox<Received>(attempt.signal, {
    holdUntil: (room) => void leaveUnread(Reflect.get(channel.connection, 'stream'), room),
    halt: () => void channel.cancel(CONSUMER_TAG).catch(attempt.fail),
  });
  const onDelivery = (delivery: Message | null): void => {
    if (delivery) inbox.push(receive(delivery, usesIds));
    else attempt.fail(new Error(`RabbitMQ has ended the reading of ${queue}, which may have been deleted`));
  };
  await channel.prefetch(prefetch);
  await channel.consume(queue, onDelivery, { consumerTag: CONSUMER_TAG });
  return {
    inbox,
    async next(countMax) {
      const messages = await inbox.take(countMax);
      const deliveryTag = messages.at(-1)?.deliveryTag;
      return { messages, acknowledge: () => deliveryTag && channel.ack({ fields: { deliveryTag } } as Message, true) };
    },
  };
}

/** amqplib has no call for it, and reads whenever its socket is readable. */
async function leaveUnread(socket: Readable, until: Promise<void>): Promise<void> {
  const readers = socket.listeners('readable') as (() => void)[];
  for (const read of readers) socket.off('readable', read);
  await until;
  for (const read of readers) socket.on('readable', read);
  socket.emit('readable');
}

/** RabbitMQ marks whatever it may have delivered before. Senders reuse ids, so a repeat must also have the same bytes. */
function receive(delivery: Message, usesIds: boolean): Received {
  const { fields, properties } = delivery;
  const { bytes, headBytes, fault } = fromDelivery(delivery);
  const given: unknown = usesIds ? (properties.messageId ?? properties.headers?.[DUPLICATE_ID]) : undefined;
  const id = typeof given === 'string' ? `${crc32(bytes)} ${given}` : undefined;
  const ttlMs = Number(properties.expiration ?? 0);
  return {
    deliveryTag: fields.deliveryTag,
    bytes,
    headBytes,
    fault,
    id,
    isFirst: !fields.redelivered,
    mayRepeat: fields.redelivered && id === undefined,
    expiresAt: ttlMs > 0 ? Date.now() + ttlMs : undefined,
  };
}
