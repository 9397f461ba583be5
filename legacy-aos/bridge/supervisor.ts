import { setTimeout as sleep } from 'node:timers/promises';
import { backOffMs } from '../../node/broker/index.ts';
import type { Session } from './client.ts';
import type { Context } from './context.ts';
import { MqFault, type Remedy } from './faults.ts';

/** One direction of a bridge, on a connection of its own. */
export interface Flow<Item = unknown> {
  /** Opens its queues and recovers its position. */
  begin(session: Session): Promise<void>;
  /** The next batch, which may be empty. The first call after `begin` does not wait. */
  next(session: Session, waits: boolean): Promise<Item[]>;
  /** Commits the batch, or a start of it, on both sides. */
  transfer(session: Session, batch: Item[]): Promise<void>;
  /** Gives back what it holds. */
  end?(): void;
}

/** A refused login that is tried too often may lock the account. */
const ALERT_DELAY_FACTOR = 16;
/** Whatever the queue's policy says, a queue manager that is down is not tried in a busy loop. */
const DELAY_MS_MIN = 10;
const SAME_CAUSE_LOG_MS = 60_000;

/** Keeps a flow running: after any fault it backs out, waits, and begins again from the stored positions. */
export class Supervisor {
  /** Why the flow is not working, and since when it has been so or working. */
  cause: string | undefined = 'connecting';
  since = Date.now();
  /** Resolves when the batch under way has ended, one way or the other. */
  transferring: Promise<unknown> = Promise.resolve();
  /** Resolves when the flow has stopped and let go of its queues. */
  readonly stopped: Promise<void>;
  private readonly context: Context;
  private readonly flow: Flow;
  private session: Session | undefined;
  private failures = 0;
  private logged = { cause: '', at: 0, upAgain: false };

  constructor(context: Context, flow: Flow, start: Promise<unknown>) {
    this.context = context;
    this.flow = flow;
    this.stopped = start.then(() => this.run());
  }

  private async run(): Promise<void> {
    const { signal } = this.context;
    while (!signal.aborted) {
      try {
        await this.work().finally(() => this.flow.end?.());
      } catch (error) {
        if (!signal.aborted) await this.recover(error as Error);
      }
    }
    await this.session?.close();
  }

  private async work(): Promise<void> {
    const { client, signal } = this.context;
    this.session ??= await client.connect();
    const { session, flow } = this;
    await flow.begin(session);
    for (let waits = false; !signal.aborted; waits = true) {
      const batch = await flow.next(session, waits);
      if (signal.aborted) return;
      if (batch.length > 0) {
        const transfer = flow.transfer(session, batch);
        this.transferring = transfer.catch(() => undefined);
        await transfer;
      }
      this.up();
    }
  }

  private async recover(error: Error): Promise<void> {
    const remedy = error instanceof MqFault ? error.remedy : 'alert';
    if (error instanceof MqFault && error.afterProgress) this.failures = 0;
    this.down(error.message, remedy);
    if (remedy === 'retry') await this.session?.backOut().catch(() => this.disconnect());
    else await this.disconnect();
    await sleep(this.nextDelayMs(remedy), undefined, { signal: this.context.signal }).catch(() => undefined);
  }

  private nextDelayMs(remedy: Remedy): number {
    const { retryDelayMs, retryDelayMaxMs } = this.context.queue.policy;
    const firstMs = Math.max(retryDelayMs, DELAY_MS_MIN) * (passes(remedy) ? 1 : ALERT_DELAY_FACTOR);
    return backOffMs(this.failures++, firstMs, Math.max(retryDelayMaxMs, DELAY_MS_MIN));
  }

  private async disconnect(): Promise<void> {
    await this.session?.close();
    this.session = undefined;
  }

  private up(): void {
    this.failures = 0;
    if (this.cause === undefined) return;
    this.cause = undefined;
    this.since = Date.now();
    if (!this.logged.upAgain) this.context.log.info('bridge is up');
    this.logged.upAgain = true;
  }

  /** A queue that keeps filling up would otherwise flood the log. */
  private down(cause: string, remedy: Remedy): void {
    const { log, broker, peer } = this.context;
    const at = Date.now();
    const isNew = cause !== this.cause;
    if (this.cause === undefined) this.since = at;
    this.cause = cause;
    if (cause === this.logged.cause && at < this.logged.at + SAME_CAUSE_LOG_MS) return;
    this.logged = { cause, at, upAgain: false };
    log[passes(remedy) ? 'warn' : 'error']({ cause }, 'bridge is down');
    if (passes(remedy) || !isNew) return;
    broker.store.committer.note('mq-alert', `The bridge to ${peer.address} is down. ${cause}`);
  }
}

function passes(remedy: Remedy): boolean {
  return remedy === 'retry' || remedy === 'reconnect';
}
