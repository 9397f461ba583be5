import { once } from 'node:events';
import { ACCEPTED, Batches, type Queue, type Taken } from '../broker/index.ts';
import type { QueuePolicy } from '../directory/index.ts';
import type { Content, Copy } from '../message/index.ts';
import type { Attempt, Outgoing, Target } from './kind.ts';
import { type Condition, Lifecycle, type Surroundings } from './lifecycle.ts';

const BATCH_BYTES = 2 ** 20;
/** No further batch starts while this much is unconfirmed. */
const UNCONFIRMED_BYTES_MAX = 2 ** 24;
/** The time for a confirmation grows with the batch, as if the line were this slow. */
const BYTES_A_MS = 100;

export interface OutletTerms {
  readonly queue: Queue;
  /** Whether it is opened only once a message waits. */
  readonly isLazy: boolean;
  open(attempt: Attempt): Promise<Target>;
}

/** Takes one queue's messages to a target. Each leaves the queue only after the target has confirmed it. */
export class Outlet extends Lifecycle<Target> {
  private readonly terms: OutletTerms;

  constructor(surroundings: Surroundings, condition: Condition, terms: OutletTerms) {
    super(surroundings, condition);
    this.terms = terms;
  }

  protected get policy(): QueuePolicy {
    return this.terms.queue.policy;
  }

  protected async ready({ signal }: Attempt): Promise<void> {
    const { queue, isLazy } = this.terms;
    if (!isLazy || queue.stored.messages > 0) return;
    this.condition.become('idle');
    const browser = new Batches(queue, { browse: true });
    signal.addEventListener('abort', () => browser.interrupt());
    await browser.next(true, 1);
    browser.consumer.close(false);
    if (!signal.aborted) this.condition.become('connecting');
  }

  protected open(attempt: Attempt): Promise<Target> {
    return this.terms.open(attempt);
  }

  protected async work(target: Target, attempt: Attempt): Promise<void> {
    const { queue } = this.terms;
    const { signal, broker } = attempt;
    const protocol = queue.kind === 'service' ? 'service' : 'connector';
    const batches = new Batches(queue, { protocol }, { messages: target.messagesMax, bytes: BATCH_BYTES });
    const unconfirmed = { batches: 0, bytes: 0, wake: (): void => {} };
    signal.addEventListener('abort', () => {
      batches.interrupt();
      batches.consumer.close(false);
      unconfirmed.wake();
    });
    // A target may open well and fail at every message, and must not seem to recover each time.
    if (this.condition.state !== 'down' || queue.stored.messages === 0) this.up(false);
    while (!signal.aborted) {
      if (unconfirmed.batches >= target.batchesMax || unconfirmed.bytes >= UNCONFIRMED_BYTES_MAX) {
        await new Promise<void>((wake) => Object.assign(unconfirmed, { wake }));
        continue;
      }
      const taken = await batches.next(true);
      const contents = taken.map(({ content }) => content);
      for (const [place, content] of contents.entries()) {
        if (content.blob !== 0 && !signal.aborted) contents[place] = await broker.wholeContent(content);
      }
      if (signal.aborted) return;
      if (this.isFinishing) {
        for (const { delivery } of taken) batches.consumer.settle(delivery, { kind: 'unseen' });
        await once(signal, 'abort');
        return;
      }
      const bytes = contents.reduce((sum, content) => sum + content.bytes, 0);
      const batch = taken.map((each, place) => new Departure(this, each, contents[place] as Content));
      unconfirmed.batches++;
      unconfirmed.bytes += bytes;
      const sent = this.send(target, batch, unconfirmed.bytes, attempt).then(() => {
        unconfirmed.batches--;
        unconfirmed.bytes -= bytes;
        unconfirmed.wake();
      });
      this.track(sent, attempt);
    }
  }

  confirm({ delivery }: Taken, id: string | undefined, alongside: (() => void) | undefined): void {
    const { consumer, entry } = delivery;
    if (!consumer.handOver(delivery)) return;
    this.surroundings.broker.store.committer.sequel(entry, entry.to, {
      kind: 'handed-over',
      by: consumer.queue.name,
      id,
    });
    alongside?.();
    consumer.apply(delivery, ACCEPTED);
    this.condition.moved++;
    this.up(true);
  }

  refuse({ delivery }: Taken, cause: string, isFinal: boolean): void {
    const { consumer } = delivery;
    if (!consumer.handOver(delivery)) return;
    const reason = `${consumer.queue.name} refused it: ${this.safe(cause)}`;
    consumer.apply(
      delivery,
      isFinal ? { kind: 'rejected', reason } : { kind: 'returned', failed: true, notHere: false, reason },
    );
    this.condition.refused++;
    this.up(true);
  }

  private async send(
    target: Target,
    batch: readonly Departure[],
    bytes: number,
    { fail, signal }: Attempt,
  ): Promise<void> {
    const { timeoutMs } = this.surroundings;
    const late = (): void => {
      if (signal.aborted) return;
      if (target.keepsTime) timer?.refresh();
      else fail(new Error(`no confirmation within ${(timeoutMs as number) / 1000}s`));
    };
    const timer = timeoutMs ? setTimeout(late, timeoutMs + bytes / BYTES_A_MS).unref() : undefined;
    try {
      await target.send(batch);
    } finally {
      clearTimeout(timer);
    }
    if (!signal.aborted && batch.some(({ isSettled }) => !isSettled)) throw new Error('a message got no answer');
  }
}

class Departure implements Outgoing {
  readonly copy: Copy;
  readonly content: Content;
  readonly repeats: number;
  readonly labelled: boolean;
  isSettled = false;
  private readonly outlet: Outlet;
  private readonly taken: Taken;

  constructor(outlet: Outlet, taken: Taken, content: Content) {
    this.outlet = outlet;
    this.taken = taken;
    this.content = content;
    this.copy = taken.delivery.entry;
    this.repeats = taken.delivery.count;
    this.labelled = taken.delivery.labelled;
  }

  get id(): string {
    const { label, counter, to } = this.copy;
    return `${label.copyId(counter)}/${to}`;
  }

  confirm(remoteId?: string, alongside?: () => void): void {
    this.isSettled = true;
    this.outlet.confirm(this.taken, remoteId, alongside);
  }

  refuse(reason: string, isFinal = false): void {
    this.isSettled = true;
    this.outlet.refuse(this.taken, reason, isFinal);
  }
}
