import type { ServerResponse } from 'node:http';
import {
  type Consumer,
  type Delivery,
  INLINE_BYTES_MAX,
  type Outcome,
  type Queue,
  type Sink,
} from '../../broker/index.ts';
import type { Content, Selector } from '../../message/index.ts';
import type { Headers } from '../errors.ts';
import { type Exchange, INERT } from '../exchange.ts';
import { type Held, STALLED_MS_MAX, transmit } from '../mapping/representation.ts';
import { type Parameters, parseInteger } from '../parameters.ts';
import type { Subscriber } from '../subscriber.ts';

const WAIT_SECONDS_MAX = 3600;
/** A pull that will wait no longer still lets the node read its database, or a selector look through the queue. */
const SEARCH_MS_MAX = 30_000;
/** A request takes one message, but others follow it, and the queue reads ahead from its database by this number. */
const APPETITE = 64;
/** Just short of what HTTP libraries take by default: 16 KiB of headers in Node.js, and 100 headers in Python. */
const READABLE_HEAD = { bytes: 15_000, headers: 95 };

/** `doubtful` has left this process whole as `sent` has, but with more headers than its client may accept. */
export type Showing = 'sent' | 'doubtful' | 'cut';

/** How long a pull is to wait for a message. */
export function waitMsOf({ request }: Exchange, form: Parameters): number {
  const text = form.text('wait') ?? String(request.headers['accept-wait'] ?? 0);
  return 1000 * Math.min(parseInteger('The wait in seconds', text, 0, Number.MAX_SAFE_INTEGER), WAIT_SECONDS_MAX);
}

function isReadable(headers: Headers): boolean {
  const bytes = headers.reduce((sum, text) => sum + text.length + 2, 0);
  return bytes <= READABLE_HEAD.bytes && headers.length / 2 <= READABLE_HEAD.headers;
}

/** A consumer that takes a message only while a request waits for one, so that it holds none back from others. */
export class Reader implements Sink {
  closed = false;
  protected readonly subscriber: Subscriber;
  private readonly consumer: Consumer;
  private keptBytes = 0;
  private showing: ServerResponse | undefined;
  private waiting: { patient: boolean; readonly end: (held?: Held) => void } | undefined;

  constructor(subscriber: Subscriber, queue: Queue, selector: Selector | undefined) {
    this.subscriber = subscriber;
    this.consumer = queue.attach(this, { selector, protocol: 'rest' });
    subscriber.readers.add(this);
  }

  appetite(): number {
    return this.waiting && this.subscriber.mayKeepMore ? APPETITE : 0;
  }

  deliver(delivery: Delivery, content: Content): void {
    this.keep(Math.min(content.bytes, INLINE_BYTES_MAX));
    this.waiting?.end({ delivery, content });
  }

  pump(): void {
    if (this.waiting) this.consumer.pump();
  }

  exhausted(): void {
    if (!this.waiting?.patient) this.interrupt();
  }

  /** Ends a wait with no message. */
  interrupt(): void {
    this.waiting?.end();
  }

  /** A new wait ends the one before, whose client has most likely given up. */
  next({ response }: Exchange, waitMs: number): Promise<Held | undefined> {
    this.interrupt();
    this.subscriber.admitPull();
    return new Promise((resolve) => {
      const interrupt = (): void => this.interrupt();
      const losePatience = (): void => {
        waiting.patient = false;
        timer = setTimeout(interrupt, SEARCH_MS_MAX);
        this.consumer.pump();
      };
      let timer = waitMs > 0 ? setTimeout(losePatience, waitMs) : setTimeout(interrupt, SEARCH_MS_MAX);
      const end = (held?: Held): void => {
        this.waiting = undefined;
        clearTimeout(timer);
        response.off('close', interrupt);
        resolve(held);
      };
      const waiting = { patient: waitMs > 0, end };
      this.waiting = waiting;
      response.on('close', interrupt);
      if (response.destroyed) end();
      else this.consumer.pump();
    });
  }

  /** Throws if the message has no form in HTTP. */
  show({ response }: Exchange, held: Held, links: Headers): Promise<Showing> {
    // A client that asks again has given up on the earlier answer.
    this.showing?.destroy();
    this.showing = response;
    const shown = this.subscriber.presenter.present(held, async (representation): Promise<Showing> => {
      if (response.headersSent || response.destroyed) return 'cut';
      const headers = [...links, ...INERT, ...representation.headers];
      response.setTimeout(STALLED_MS_MAX).writeHead(200, headers);
      return transmit(representation, response).then(
        () => (isReadable(headers) ? 'sent' : 'doubtful'),
        () => 'cut',
      );
    });
    return shown.finally(() => {
      if (this.showing === response) this.showing = undefined;
    });
  }

  /** Does nothing if the message is settled already, or has gone back with `close`. */
  settle({ delivery }: Pick<Held, 'delivery'>, outcome: Outcome): void {
    this.consumer.settle(delivery, outcome);
  }

  /** With `blame`, a message that it holds has had an attempt. */
  close(blame: boolean): void {
    if (this.closed) return;
    this.closed = true;
    this.interrupt();
    this.subscriber.readers.delete(this);
    this.consumer.close(blame);
    this.keep(0);
  }

  /** Says how much memory its message takes from now on. */
  protected keep(bytes: number): void {
    this.subscriber.countKept(bytes - this.keptBytes);
    this.keptBytes = bytes;
  }
}
