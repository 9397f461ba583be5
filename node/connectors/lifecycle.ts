import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { type Broker, backOffMs } from '../broker/index.ts';
import type { QueuePolicy } from '../directory/index.ts';
import { type Attempt, Unavailable } from './kind.ts';

/** Whatever a policy says, a server that is down is not tried in a busy loop. */
const DELAY_MS_MIN = 10;
const RETRY_AFTER_MS_MAX = 3_600_000;
/** An attempt that has lasted this long was a success, though nothing may have passed. */
const STEADY_MS = 10_000;
const CLOSE_MS_MAX = 2000;
const SAME_CAUSE_LOG_MS = 60_000;
const CAUSE_LENGTH_MAX = 500;

export interface Surroundings {
  readonly broker: Broker;
  readonly log: Logger;
  /** For opening, and for a confirmation. Without it, the kind keeps its own time. */
  readonly timeoutMs: number | undefined;
  /** They are cut out of every cause. */
  readonly secrets: readonly string[];
}

/** What outlives the changes of an entry. */
export class Condition {
  state: 'idle' | 'connecting' | 'up' | 'down' = 'connecting';
  since = Date.now();
  cause: string | undefined;
  /** Messages that have crossed, and those that the receiving side has refused. */
  moved = 0;
  refused = 0;
  /** At a source, as far as its kind knows. */
  waiting = 0;

  become(state: Condition['state'], cause?: string): void {
    if (state !== this.state) this.since = Date.now();
    this.state = state;
    this.cause = cause;
  }
}

/** Keeps a target or a source at work: after any fault it closes it, backs off, and opens it again. */
export abstract class Lifecycle<End extends { close(): unknown }> {
  readonly condition: Condition;
  protected readonly surroundings: Surroundings;
  /** Set once it is to take on nothing more. */
  protected isFinishing = false;
  private readonly stopping = new AbortController();
  private readonly underWay = new Set<Promise<unknown>>();
  private stopped: Promise<unknown> = Promise.resolve();
  private failures = 0;
  private logged = { cause: '', at: 0, isUpAgain: false };

  constructor(surroundings: Surroundings, condition: Condition) {
    this.surroundings = surroundings;
    this.condition = condition;
  }

  /** `before` is the end of its predecessor, whose messages must not be overtaken. */
  start(before: Promise<unknown> | undefined): this {
    this.stopped = Promise.resolve(before).then(() => this.run());
    return this;
  }

  /** Gives what is under way some time to be confirmed, so that it is not repeated, and then stops. */
  async finish(graceMs: number): Promise<void> {
    this.isFinishing = true;
    await Promise.race([this.settled(), sleep(graceMs, 0, { ref: false })]);
    this.stop();
    await this.stopped;
  }

  stop(): void {
    this.isFinishing = true;
    this.stopping.abort();
  }

  protected abstract get policy(): QueuePolicy;
  /** Resolves when there is a reason to open it. */
  protected abstract ready(attempt: Attempt): Promise<void>;
  protected abstract open(attempt: Attempt): Promise<End>;
  /** Goes on until the attempt is over. If it ends before, the end is closed until it is `ready` again. */
  protected abstract work(end: End, attempt: Attempt): Promise<void>;

  protected track(work: Promise<unknown>, attempt: Attempt): void {
    const tracked = work.catch(attempt.fail).finally(() => this.underWay.delete(tracked));
    this.underWay.add(tracked);
  }

  /** Resolves when all that is tracked now has ended. */
  protected settled(): Promise<unknown> {
    return Promise.allSettled(this.underWay);
  }

  protected up(hasMoved: boolean): void {
    if (hasMoved) this.failures = 0;
    if (this.condition.state === 'up') return;
    this.condition.become('up');
    if (!this.logged.isUpAgain) this.surroundings.log.info('connector is up');
    this.logged.isUpAgain = true;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    for (let number = 0; !this.isFinishing; number++) {
      const error = await this.live(number);
      if (this.isFinishing || !error) continue;
      const { state, since } = this.condition;
      if (state === 'up' && Date.now() > since + STEADY_MS) this.failures = 0;
      this.down(error);
      await sleep(this.delayMs(error), 0, { signal }).catch(() => {});
    }
  }

  /** Gives the fault that has ended the attempt, if one has. */
  private async live(number: number): Promise<Error | undefined> {
    const { broker, log, timeoutMs } = this.surroundings;
    const over = new AbortController();
    const { signal } = over;
    const ended = new Promise<undefined>((resolve) => signal.addEventListener('abort', () => resolve(undefined)));
    const fail = (error: unknown): void => over.abort(error instanceof Error ? error : new Error(String(error)));
    const end = (): void => over.abort(null);
    const report = (cause: string | undefined): void => {
      if (!signal.aborted) cause === undefined ? this.up(false) : this.down(new Error(cause));
    };
    const reportWaiting = (waiting: number): void => void Object.assign(this.condition, { waiting });
    const attempt = {
      broker,
      log,
      number,
      signal,
      safe: (text: string) => this.safe(text),
      fail,
      report,
      reportWaiting,
    };
    let opened: End | undefined;
    let timer: NodeJS.Timeout | undefined;
    const work = async (): Promise<void> => {
      await this.ready(attempt);
      if (signal.aborted) return;
      timer = timeoutMs
        ? setTimeout(() => fail(new Error(`no connection within ${timeoutMs / 1000}s`)), timeoutMs)
        : undefined;
      opened = await this.open(attempt);
      clearTimeout(timer);
      await (signal.aborted ? opened.close() : this.work(opened, attempt));
    };
    this.stopping.signal.addEventListener('abort', end);
    work().then(end, fail);
    await ended;
    clearTimeout(timer);
    this.stopping.signal.removeEventListener('abort', end);
    this.underWay.clear();
    const closing = (async () => opened?.close())().catch(() => {});
    await Promise.race([closing, sleep(CLOSE_MS_MAX, 0, { ref: false })]);
    return signal.reason ?? undefined;
  }

  private delayMs(error: Error): number {
    const [firstMs, maxMs] = [this.policy.retryDelayMs, this.policy.retryDelayMaxMs];
    const askedMs = error instanceof Unavailable ? Math.min(error.retryAfterMs, RETRY_AFTER_MS_MAX) : 0;
    return Math.max(backOffMs(this.failures++, Math.max(firstMs, DELAY_MS_MIN), maxMs), askedMs, DELAY_MS_MIN);
  }

  private down(error: Error): void {
    const cause = this.safe(error.message || String((error as NodeJS.ErrnoException).code));
    const at = Date.now();
    this.condition.become('down', cause);
    if (cause === this.logged.cause && at < this.logged.at + SAME_CAUSE_LOG_MS) return;
    this.logged = { cause, at, isUpAgain: false };
    this.surroundings.log.warn({ cause }, 'connector is down');
  }

  /** The other side's words may quote a secret, and may hold what a terminal would obey. */
  protected safe(text: string): string {
    const cut = this.surroundings.secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
    return cut.slice(0, CAUSE_LENGTH_MAX).replace(/\p{C}+/gu, ' ');
  }
}
