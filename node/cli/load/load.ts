import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../../../clients/typescript/index.ts';
import { Failure, formatDuration, formatSize } from '../../notation/index.ts';
import { type AccessOptions, resolveAccess } from '../client/access.ts';
import { asFailure } from '../client/session.ts';
import { stopSignal } from '../signals.ts';
import { print, printJson, table } from '../terminal.ts';
import { type Latency, Ledger } from './ledger.ts';
import { Mix } from './mix.ts';
import { openSink, type Sink } from './sink.ts';

const DURATION_MS = 10_000;
const TIMEOUT_MS = 30_000;
const UNCONFIRMED_MAX = 500;
/** Confirmations and arrivals are read after this many sends at the latest. */
const BURST_MAX = 50;
const POLL_MS = 5;

export interface LoadOptions extends AccessOptions {
  readonly senders?: readonly string[];
  readonly to?: readonly string[];
  readonly consume?: boolean;
  readonly consumeUrl?: string;
  readonly rate: number;
  readonly duration?: number;
  readonly count?: number;
  readonly seed: number;
  readonly timeout?: number;
  readonly json?: boolean;
}

export async function load(options: LoadOptions): Promise<void> {
  if ((options.consume || options.consumeUrl) && !options.to) {
    throw new Failure('badInput', '--consume needs --to; without both, the run reads temporary queues of its own');
  }
  const run = new Run(options);
  try {
    await run.connect();
    const sendingMs = await run.send();
    await run.awaitArrivals();
    report(run, sendingMs, options);
  } catch (error) {
    throw asFailure(error);
  } finally {
    await run.close();
  }
}

/** It ends at the first refusal or loss of a connection: a test must not press a node that is in trouble. */
class Run {
  readonly mix: Mix;
  readonly ledger: Ledger;
  readonly sinks: Sink[] = [];
  failure: Error | undefined;
  private readonly options: LoadOptions;
  private readonly timeoutMs: number;
  private readonly stop = stopSignal();
  private readonly clients: Client[] = [];
  private unconfirmed = 0;

  constructor(options: LoadOptions) {
    this.options = options;
    this.timeoutMs = options.timeout ?? TIMEOUT_MS;
    this.mix = new Mix(options.seed);
    this.ledger = new Ledger(this.mix);
  }

  async connect(): Promise<void> {
    const { options, ledger, timeoutMs } = this;
    const { to, consume, consumeUrl, url = '' } = options;
    for (const user of options.senders ?? [options.user ?? '']) {
      const access = { ...(await resolveAccess({ ...options, user })), timeoutMs, reconnect: false };
      this.clients.push(await Client.connect(access));
      if (!to) this.sinks.push(await openSink(access, undefined, ledger, this.fail));
    }
    for (const user of consume || consumeUrl ? (to ?? []) : []) {
      const access = { ...(await resolveAccess({ ...options, user, url: consumeUrl ?? url })), timeoutMs };
      this.sinks.push(await openSink(access, user, ledger, this.fail));
    }
    if (this.failure) throw this.failure;
  }

  /** Returns how long it took until the last confirmation. */
  async send(): Promise<number> {
    const { rate, count = Number.POSITIVE_INFINITY, to = this.sinks.map(({ address }) => address) } = this.options;
    const { duration = Number.isFinite(count) ? Number.POSITIVE_INFINITY : DURATION_MS } = this.options;
    const startedAt = performance.now();
    const goesOn = (): boolean => !this.failure && !this.stop.aborted && performance.now() - startedAt < duration;
    for (let number = 0; number < count && goesOn(); ) {
      const dueAt = startedAt + (1000 * number) / rate;
      const earlyMs = dueAt - performance.now();
      if (earlyMs > 0 || this.unconfirmed >= UNCONFIRMED_MAX) await sleep(Math.max(earlyMs, 1));
      else {
        this.sendOne(to, number++, dueAt);
        if (number % BURST_MAX === 0) await new Promise(setImmediate);
      }
    }
    while (this.unconfirmed > 0) await sleep(1);
    return performance.now() - startedAt;
  }

  async awaitArrivals(): Promise<void> {
    const { ledger } = this;
    let [seen, seenAt] = [ledger.received, performance.now()];
    while (this.sinks.length > 0 && !this.failure && ledger.received < ledger.confirmed) {
      if (ledger.received > seen) [seen, seenAt] = [ledger.received, performance.now()];
      if (performance.now() - seenAt > this.timeoutMs) return;
      await sleep(POLL_MS);
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.clients, ...this.sinks].map((each) => each.close()));
  }

  private sendOne(to: readonly string[], number: number, dueAt: number): void {
    const { mix, ledger, clients } = this;
    const planned = mix.next(clients.length, to.length);
    const { sender, recipient, type, priority, offset, bytes } = planned;
    const properties = ledger.propertiesOf(planned, number, dueAt);
    this.unconfirmed++;
    void (clients[sender] as Client)
      .send(to[recipient] as string, mix.body(offset, bytes), { type, priority, properties })
      .then(() => ledger.confirm(planned, dueAt), this.fail)
      .then(() => this.unconfirmed--);
  }

  private readonly fail = (error: Error): void => {
    this.failure ??= error;
  };
}

function report({ ledger, sinks, failure }: Run, sendingMs: number, { seed, rate, json }: LoadOptions): void {
  const { run, confirmed, bytes, received, disordered, corrupt } = ledger;
  const { confirmation, delivery } = ledger.latencies();
  const perSecond = Math.round((1000 * confirmed) / sendingMs);
  const missing = Math.max(confirmed - received, 0);
  const checked = sinks.length > 0 ? { received, missing, disordered, corrupt, delivery } : undefined;
  const shown = (latency: Latency | undefined): string =>
    latency ? `median ${latency.p50Ms} ms, 99% ${latency.p99Ms} ms, longest ${latency.maxMs} ms` : '-';
  const rows = [
    ['Run', `${run}, seed ${seed}`],
    ['Confirmed', `${confirmed} messages, ${formatSize(bytes)}, in ${formatDuration(sendingMs)}`],
    ['Rate', `${perSecond} a second, of ${rate} asked for`],
    ['To confirmation', shown(confirmation)],
    ['To delivery', shown(delivery)],
    [
      'Received',
      checked
        ? `${received}; ${missing} missing, ${disordered} repeated or out of order, ${corrupt} corrupt`
        : 'not checked',
    ],
  ];
  if (json)
    printJson({ run, seed, confirmed, bytes, durationMs: Math.round(sendingMs), perSecond, confirmation, ...checked });
  else print(table(rows));
  if (failure) throw failure;
  if (checked && missing + disordered + corrupt > 0)
    throw new Failure('failed', 'Not every message came once, whole and in order');
}
