import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { PASSWORD } from '../chaos/postgres.ts';
import { until } from '../chaos/waiting.ts';
import { interruption } from '../processes.ts';
import type { Order, Report } from './driver.ts';

/** A process may commonly be allowed no more than 20,000 open files. */
const CONNECTIONS_MAX = 15_000;

export interface Arrival {
  readonly dueMs: number;
  readonly latencyMs: number;
}

/** The processes that hold the subscribers' connections. A lost, repeated, refused or changed message is an error. */
export class Drivers {
  private readonly children: ChildProcess[] = [];

  get pids(): number[] {
    return this.children.map(({ pid }) => pid as number);
  }

  async connect(subscribers: readonly { readonly address: string; readonly port: number }[]): Promise<void> {
    const count = Math.ceil(subscribers.length / CONNECTIONS_MAX);
    while (this.children.length < count) {
      const child = fork(new URL('./driver.js', import.meta.url), { detached: true });
      this.children.push(child.on('exit', () => child.killed || interruption.abort(new Error('A driver has ended'))));
    }
    const everyone = subscribers.map(({ address }) => address);
    await this.order((index) => {
      return {
        kind: 'connect',
        password: PASSWORD,
        everyone,
        own: subscribers.filter((_, at) => at % count === index),
      };
    });
  }

  /** Resolves when every message has been confirmed and has arrived. */
  async carry(rate: number, seconds: number): Promise<Arrival[]> {
    const share = rate / this.children.length;
    const awaited = new Map<number, string>();
    const arrivals: Arrival[] = [];
    let unconfirmed = 0;
    const tally = (reports: readonly Report[]): boolean => {
      for (const { sent, confirmed } of reports) {
        for (const [number, to] of sent) awaited.set(number, to);
        unconfirmed += sent.length - confirmed;
      }
      for (const [number, at, dueMs, latencyMs] of reports.flatMap(({ received }) => received)) {
        if (awaited.get(number) !== at) throw new Error(`${at} got message ${number} twice, or another's message`);
        awaited.delete(number);
        arrivals.push({ dueMs, latencyMs });
      }
      return awaited.size === 0 && unconfirmed === 0;
    };
    const firstNumber = (index: number): number => (rate * this.children.length + index) * 2 ** 32;
    tally(await this.order((index) => ({ kind: 'send', rate: share, seconds, firstNumber: firstNumber(index) })));
    const isComplete = async (): Promise<boolean> => tally(await this.order(() => ({ kind: 'report' })));
    await until('every message has been confirmed and has arrived', isComplete, () => awaited.size);
    return arrivals;
  }

  stop(): void {
    for (const child of this.children) child.kill('SIGKILL');
  }

  private order(orderFor: (index: number) => Order): Promise<Report[]> {
    return Promise.all(
      this.children.map(async (child, index) => {
        child.send(orderFor(index));
        const [report] = (await once(child, 'message', interruption)) as [Report];
        if (report.failures.length > 0) throw new Error(report.failures[0]);
        return report;
      }),
    );
  }
}
