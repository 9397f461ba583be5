import { randomInt } from 'node:crypto';
import { ACCEPTED, type Queue, type Subscription } from '../../broker/index.ts';
import type { Selector } from '../../message/index.ts';
import { type Headers, HttpError } from '../errors.ts';
import { type Exchange, FORM_TYPE } from '../exchange.ts';
import type { Held } from '../mapping/representation.ts';
import type { Subscriber } from '../subscriber.ts';
import { Reader, type Showing } from './reader.ts';
import { TOO_LATE } from './receipts.ts';

const FIRST_INDEX = '-1';
/** A larger message is forgotten once the next link is followed, so that consumers which wait leave room for others. */
const LINGERING_BYTES_MAX = 2 ** 16;

export interface PullTerms {
  /** Under which its subscriber keeps it. */
  readonly key: string;
  /** Its URL's segments after the destination. */
  readonly path: readonly string[];
  readonly queue: Queue;
  readonly subscription?: Subscription;
  /** A subscription has its own. */
  readonly selector?: Selector | undefined;
  readonly autoAck: boolean;
  readonly idleMs: number;
  readonly deleteWhenIdle?: boolean;
}

/** The latest message, kept so that the link which fetched it can be followed again. */
interface Latest extends Held {
  readonly index: string;
  /** The index of the next link, or with manual acknowledgement the end of the acknowledgement link. */
  readonly token: string;
  /** The best that an answer with it has fared. */
  shown: Showing;
}

/** A pull consumer or subscription of the Artemis interface. */
export class PullConsumer extends Reader {
  readonly terms: PullTerms;
  private index = FIRST_INDEX;
  private latest: Latest | undefined;
  private pulls = 0;
  private readonly idleTimer: NodeJS.Timeout;

  constructor(subscriber: Subscriber, terms: PullTerms) {
    super(subscriber, terms.queue, terms.selector);
    this.terms = terms;
    this.idleTimer = setTimeout(() => this.idle(), terms.idleMs);
    subscriber.consumers.set(terms.key, this);
  }

  /** The name of the link that fetches a message. */
  get action(): string {
    return this.terms.autoAck ? 'consume-next' : 'acknowledge-next';
  }

  /** Its own link, and the one to follow now. */
  links(exchange: Exchange): Headers {
    if (this.terms.autoAck || !this.latest) return this.nextLinks(exchange);
    return this.linksWith(exchange, 'acknowledgement', 'acknowledgement', this.latest.token);
  }

  /** For a client that has lost its place. */
  resume(exchange: Exchange): Headers {
    this.takeBackUnread();
    return this.links(exchange);
  }

  touch(): void {
    if (!this.closed) this.idleTimer.refresh();
  }

  async pull(exchange: Exchange, index: string, waitMs: number): Promise<void> {
    this.pulls++;
    try {
      if (index !== this.index) this.takeBackUnread();
      const asked = index || this.index;
      const latest = this.latest?.index === asked ? this.latest : await this.fetch(exchange, asked, waitMs);
      if (latest) await this.answer(exchange, latest);
      else if (this.closed) exchange.reply(307, ['Location', exchange.link(...this.terms.path, this.action)]);
      else exchange.reply(503, this.links(exchange), 'No message has come\n');
    } finally {
      this.pulls--;
      this.touch();
    }
  }

  async acknowledge(exchange: Exchange, token: string, acknowledge: boolean): Promise<void> {
    const { receipts, broker } = this.subscriber;
    if (!receipts.decide(token, acknowledge)) throw new HttpError(412, TOO_LATE, this.nextLinks(exchange));
    await broker.settled();
    exchange.reply(204, this.nextLinks(exchange));
  }

  override close(blame: boolean): void {
    if (this.closed) return;
    clearTimeout(this.idleTimer);
    this.subscriber.consumers.delete(this.terms.key);
    this.letGo();
    super.close(blame);
  }

  /** Closes it, and drops its subscription with all that waits there. */
  destroy(): void {
    this.close(true);
    if (this.terms.subscription) this.subscriber.login.unsubscribe(this.terms.subscription);
  }

  private nextLinks(exchange: Exchange): Headers {
    return this.linksWith(exchange, this.action, this.action + this.index);
  }

  private linksWith(exchange: Exchange, rel: string, ...end: string[]): Headers {
    const { path } = this.terms;
    return [
      ...[`msg-${rel}`, exchange.link(...path, ...end), `msg-${rel}-type`, FORM_TYPE],
      ...['msg-consumer', exchange.link(...path), 'msg-consumer-type', 'application/xml'],
    ];
  }

  private async fetch(exchange: Exchange, index: string, waitMs: number): Promise<Latest | undefined> {
    if (index !== this.index) {
      const cause = 'This link is out of date, or the node has forgotten it; go on with the one in the headers';
      throw new HttpError(412, cause, this.links(exchange));
    }
    if (this.latest) this.passOn(this.latest);
    const held = await this.next(exchange, waitMs);
    if (!held) return undefined;
    // A copy, as a content may lie in a far larger buffer.
    const content = held.content.with({ sections: Buffer.from(held.content.sections) });
    const token = String(randomInt(1, 2 ** 48));
    const latest: Latest = { delivery: held.delivery, content, index, token, shown: 'cut' };
    this.latest = latest;
    if (this.terms.autoAck) this.index = latest.token;
    else {
      this.subscriber.receipts.expect(latest.token, (outcome) => {
        this.settle(latest, outcome);
        this.forget();
      });
    }
    return latest;
  }

  private async answer(exchange: Exchange, latest: Latest): Promise<void> {
    try {
      const shown = await this.show(exchange, latest, this.links(exchange));
      if (latest.shown === 'cut') latest.shown = shown;
    } catch (error) {
      if (latest === this.latest) {
        this.index = latest.index;
        this.giveBack(latest, 'it could not be written as an HTTP response');
      }
      throw error;
    }
    // A large body is not in memory, so it stays in its queue for as long as it may be asked for again.
    if (latest.shown === 'sent' && this.terms.autoAck && !latest.content.blob) this.settle(latest, ACCEPTED);
  }

  /** The client has followed the link that came with this message. */
  private passOn(latest: Latest): void {
    if (latest.content.bytes > LINGERING_BYTES_MAX) this.forget();
    if (latest.shown === 'doubtful') latest.shown = 'sent';
    if (latest.shown === 'sent') this.settle(latest, ACCEPTED);
    else this.giveBack(latest, 'the response that carried it was cut off');
  }

  /** Only by following the link in a doubtful answer does a client show that it could read it. */
  private takeBackUnread(): void {
    const { latest } = this;
    if (!this.terms.autoAck || latest?.shown !== 'doubtful') return;
    this.index = latest.index;
    this.giveBack(latest, "its properties may make more headers than the recipient's HTTP library accepts");
  }

  private giveBack(latest: Latest, reason: string): void {
    this.settle(latest, { kind: 'returned', failed: true, notHere: false, reason });
    this.letGo();
  }

  private letGo(): void {
    const { latest } = this;
    if (!latest) return;
    if (latest.shown === 'sent' && this.terms.autoAck) this.settle(latest, ACCEPTED);
    this.subscriber.receipts.withdraw(latest.token);
    this.forget();
  }

  private forget(): void {
    this.latest = undefined;
    this.keep(0);
  }

  private idle(): void {
    const { subscription, deleteWhenIdle, queue, autoAck } = this.terms;
    if (this.pulls > 0) return;
    this.takeBackUnread();
    if (deleteWhenIdle && queue.consumers.length === 1) this.destroy();
    else if (!subscription || subscription.durable) this.close(true);
    // Only this consumer leads to a subscription that is not durable, so it stays.
    else if (this.latest && autoAck) this.passOn(this.latest);
    else if (this.latest) this.giveBack(this.latest, 'the recipient went away without acknowledging it');
  }
}
