import { ACCEPTED, type Consumer, type Delivery, type Outcome, type Sink } from '../../broker/index.ts';
import { type Content, type Head, jmsCorrelationId, readHead } from '../../message/index.ts';
import { type Held, HttpError, type Subscriber, unavailable } from '../../rest/index.ts';

const WAITING_MAX = 10_000;
const APPETITE = 1000;

const TOO_LATE: Outcome = {
  kind: 'rejected',
  reason: 'no web request waits for this reply: it has timed out or been answered, or the correlation id is wrong',
};

export interface Reply extends Held {
  readonly head: Head;
}

export interface Waiter {
  admits(from: string): boolean;
  /** Whoever is given a reply must settle it. */
  end(result: Reply | HttpError): void;
}

/** The temporary queue in which the replies to one login's web requests arrive. */
export class Replies implements Sink {
  readonly address: string;
  private readonly consumer: Consumer;
  private readonly waiters = new Map<string | undefined, Waiter>();

  constructor({ broker, login, closers }: Subscriber) {
    this.address = login.createTemporary('queue').address;
    this.consumer = broker.queue('temporary', this.address).attach(this, { protocol: 'rest' });
    closers.add(() => {
      this.consumer.close(false);
      const error = unavailable('The login or the node has changed; the request may yet be processed');
      for (const id of this.waiters.keys()) this.end(id, error);
    });
  }

  expect(id: string, waiter: Waiter): void {
    if (this.waiters.size >= WAITING_MAX) {
      throw new HttpError(429, `A subscriber may have ${WAITING_MAX} requests that wait for replies`);
    }
    this.waiters.set(id, waiter);
  }

  /** Does nothing if the wait has ended already. */
  end(id: string | undefined, result: Reply | HttpError): void {
    const waiter = this.waiters.get(id);
    this.waiters.delete(id);
    waiter?.end(result);
  }

  appetite(): number {
    return APPETITE;
  }

  deliver(delivery: Delivery, content: Content): void {
    const { from, notice, reason, fullReason } = delivery.entry.label.fields;
    const head = readHead(content);
    const id = jmsCorrelationId(head.correlationId);
    const waiter = this.waiters.get(id);
    if (notice) {
      // The request itself rests among the dead letters, so a notice that comes late may go.
      this.consumer.settle(delivery, ACCEPTED);
      if (notice === 'delivered') return;
      const status = notice === 'expired' ? 504 : 502;
      this.end(id, new HttpError(status, `The request was not delivered: ${fullReason ?? reason}`));
    } else if (!waiter) this.consumer.settle(delivery, TOO_LATE);
    else if (!waiter.admits(from)) {
      this.consumer.settle(delivery, { kind: 'rejected', reason: `${from} is not among the service's responders` });
    } else this.end(id, { delivery, content, head });
  }

  exhausted(): void {}
}
