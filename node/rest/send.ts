import { randomUUID } from 'node:crypto';
import type { Arrival, Broker, Login } from '../broker/index.ts';
import { JMS_DESTINATION_KIND, JMS_REPLY_TO_KIND, type Value } from '../message/index.ts';
import { checked, type Destination } from './destination.ts';
import { badRequest, type Headers, HttpError } from './errors.ts';
import type { Exchange } from './exchange.ts';
import { postedArrival } from './mapping/posted-body.ts';
import { type Posted, readPosted } from './mapping/posted-head.ts';
import type { Subscriber } from './subscriber.ts';

const JMS_TOPIC: Value = { type: 'byte', value: 1 };

/** `POST D`. The answer's body is the id too, since curl shows no headers unless asked. */
export function sendPlainly(exchange: Exchange, subscriber: Subscriber): Promise<void> {
  return send(exchange, subscriber, readPosted(exchange, false), (id) =>
    exchange.reply(201, idHeaders(id), id === undefined ? 'duplicate\n' : `${id}\n`),
  );
}

/** Artemis's `D/create` and `D/create/ID`. */
export function create(exchange: Exchange, subscriber: Subscriber): Promise<void> {
  const [, key, stray] = exchange.path;
  if (stray !== undefined) throw exchange.notFound();
  if (key === undefined) exchange.allow('POST');
  else exchange.allow('POST', 'PUT');
  if (key === '{id}') throw badRequest('Put an id of your own in place of {id}');
  const posted = readPosted(exchange, true);
  // Artemis keeps these ids for each destination, and the broker keeps them for each sender.
  if (key !== undefined) posted.head.properties.set('stmq_dedup_id', `${exchange.destination.name}/${key}`);
  return send(exchange, subscriber, posted, (id) => {
    const next = key === undefined ? exchange.link('create') : exchange.link('create', randomUUID());
    exchange.reply(201, ['msg-create-next', next, 'msg-create-next-type', '*/*', ...idHeaders(id)]);
  });
}

/** Only a hash of a duplicate id is stored, so a repeat cannot be told the id of its original. */
function idHeaders(id: string | undefined): Headers {
  return id === undefined ? ['msg-duplicate', 'true'] : ['stmq_id', id];
}

async function send(
  exchange: Exchange,
  subscriber: Subscriber,
  posted: Posted,
  confirm: (id: string | undefined) => void,
): Promise<void> {
  const { broker, login } = subscriber;
  try {
    login.producer();
    checked(login, exchange.destination);
    markDestinations(posted, exchange.destination, broker);
    await subscriber.sending(exchange, async (hold) => {
      const arrival = await postedArrival(exchange, posted, broker, hold, login.quota.limits.messageSize);
      confirm(await submit(subscriber, arrival, exchange.destination.name));
    });
  } catch (error) {
    broker.countRefusal('rest');
    if (error instanceof HttpError && error.status === 404) {
      broker.letters.blame('unknown-address', login.name, error.message);
    }
    throw error;
  }
}

/** Resolves with the message's id once it is stored, or with undefined for a repeat. */
export function submit(
  subscriber: { readonly login: Login; checkOpen?(): void },
  arrival: Arrival,
  target: string,
): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const producer = subscriber.login.producer();
    try {
      subscriber.checkOpen?.();
      // HTTP has no credit to hold a sender back with, so a full queue refuses it.
      const send = { ...producer.prepare(arrival, target, true), onCredit: false };
      producer.submit([send], (refusal) => {
        if (refusal) reject(refusal);
        else resolve(send.counter === 0 ? undefined : send.label.id(send.counter));
      });
    } catch (error) {
      arrival.upload?.release();
      throw error;
    }
  });
}

/** Tells JMS clients which of the message's destinations are topics. */
function markDestinations({ head }: Posted, { kind }: Destination, { directory }: Broker): void {
  if (kind === 'topic') head.annotations.set(JMS_DESTINATION_KIND, JMS_TOPIC);
  if (head.replyTo !== undefined && directory.localName(head.replyTo)?.kind === 'topic') {
    head.annotations.set(JMS_REPLY_TO_KIND, JMS_TOPIC);
  }
}
