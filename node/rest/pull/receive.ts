import { randomUUID } from 'node:crypto';
import { ACCEPTED } from '../../broker/index.ts';
import { parseSelector } from '../../message/index.ts';
import { queueToRead } from '../destination.ts';
import { badRequest, HttpError } from '../errors.ts';
import type { Exchange } from '../exchange.ts';
import type { Held } from '../mapping/representation.ts';
import type { Subscriber } from '../subscriber.ts';
import { Reader, waitMsOf } from './reader.ts';
import { TOO_LATE } from './receipts.ts';

const HOLD_SECONDS = 60;
const HOLD_SECONDS_MAX = 86_400;

/** A reader of one message. */
class Receiver extends Reader {
  private readonly token = randomUUID();
  private timer: NodeJS.Timeout | undefined;

  /** Once the answer has been written, nothing can bring the message back. */
  async handOver(exchange: Exchange, held: Held): Promise<void> {
    if ((await this.show(exchange, held, [])) !== 'cut') this.settle(held, ACCEPTED);
  }

  /** Returns whether the client may have the message, and so has `holdMs` to acknowledge it. */
  async lend(exchange: Exchange, held: Held, holdMs: number): Promise<boolean> {
    const { delivery } = held;
    this.subscriber.receipts.expect(this.token, (outcome) => {
      this.settle({ delivery }, outcome);
      this.close(false);
    });
    const link = ['msg-acknowledgement', exchange.link('received', this.token)];
    const shown = (await this.show(exchange, held, link)) !== 'cut';
    this.keep(0);
    if (shown && !this.closed) this.timer = setTimeout(() => this.close(true), holdMs);
    return shown;
  }

  override close(blame: boolean): void {
    clearTimeout(this.timer);
    this.subscriber.receipts.withdraw(this.token);
    super.close(blame);
  }
}

/** `POST D/receive`. By default the message comes back unless it is acknowledged, so a lost answer loses nothing. */
export async function receive(exchange: Exchange, subscriber: Subscriber): Promise<void> {
  if (exchange.path.length > 1) throw exchange.notFound();
  if (exchange.destination.kind === 'topic') {
    throw new HttpError(404, `A topic is read through a subscription: POST ${exchange.link('pull-subscriptions')}`);
  }
  exchange.allow('POST');
  const form = await exchange.form(['wait', 'selector', 'hold', 'autoAck']);
  const autoAck = form.flag('autoAck');
  const holdMs = 1000 * (form.integer('hold', 1, HOLD_SECONDS_MAX) ?? HOLD_SECONDS);
  const waitMs = waitMsOf(exchange, form);
  const selector = parseSelector(form.text('selector') ?? '');
  subscriber.admitReader();
  const receiver = new Receiver(subscriber, queueToRead(subscriber.login, exchange.destination), selector);
  let lent = false;
  try {
    const held = await receiver.next(exchange, waitMs);
    if (!held) exchange.reply(204);
    else if (autoAck) await receiver.handOver(exchange, held);
    else lent = await receiver.lend(exchange, held, holdMs);
  } finally {
    if (!lent) receiver.close(true);
  }
}

/** `POST D/received/TOKEN`. */
export async function acknowledgeReceived(exchange: Exchange, { receipts, broker }: Subscriber): Promise<void> {
  const [, token, stray] = exchange.path;
  if (token === undefined || stray !== undefined) throw exchange.notFound();
  exchange.allow('POST');
  const acknowledge = (await exchange.form()).flag('acknowledge');
  if (acknowledge === undefined) throw badRequest('Send acknowledge=true, or acknowledge=false to return the message');
  if (!receipts.decide(token, acknowledge)) throw new HttpError(412, TOO_LATE);
  await broker.settled();
  exchange.reply(204);
}
