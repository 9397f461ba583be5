import { randomUUID } from 'node:crypto';
import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import type { PropertyValue, Received } from '../../../clients/typescript/index.ts';
import type { Mix, Planned } from './mix.ts';

/** Every message of a run has this property, with the run's id. */
export const LOAD_PROPERTY = 'aos2_load';

export interface Latency {
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly maxMs: number;
}

/** What a run has sent and got back. Its size does not grow with the number of messages. */
export class Ledger {
  readonly run = randomUUID();
  confirmed = 0;
  bytes = 0;
  /** Each once, and in its order. */
  received = 0;
  /** Repeated, or overtaken by a later one of the same sender, recipient and priority. */
  disordered = 0;
  corrupt = 0;
  private readonly mix: Mix;
  private readonly confirmations = createHistogram();
  private readonly deliveries = createHistogram();
  private readonly lastNumbers = new Map<string, number>();

  constructor(mix: Mix) {
    this.mix = mix;
  }

  /** Latency counts from `dueAt`, so that a node that holds the sender back is not spared the messages that wait. */
  propertiesOf(
    { sender, recipient, priority, offset, bytes }: Planned,
    number: number,
    dueAt: number,
  ): Record<string, PropertyValue> {
    return {
      [LOAD_PROPERTY]: this.run,
      aos2_load_check: [`${sender}.${recipient}.${priority}`, number, offset, bytes, dueAt].join(' '),
    };
  }

  confirm({ bytes }: Planned, dueAt: number): void {
    this.confirmed++;
    this.bytes += bytes;
    recordSince(this.confirmations, dueAt);
  }

  receive(message: Pick<Received, 'properties' | 'bytes'>): void {
    const [stream = '', ...numbers] = String(message.properties.aos2_load_check).split(' ');
    const [number = Number.NaN, offset = 0, bytes = 0, dueAt = 0] = numbers.map(Number);
    if (!message.bytes.equals(this.mix.body(offset, bytes))) this.corrupt++;
    if (number > (this.lastNumbers.get(stream) ?? -1)) {
      this.lastNumbers.set(stream, number);
      this.received++;
      recordSince(this.deliveries, dueAt);
    } else this.disordered++;
  }

  latencies(): { confirmation: Latency | undefined; delivery: Latency | undefined } {
    return { confirmation: latencyOf(this.confirmations), delivery: latencyOf(this.deliveries) };
  }
}

function recordSince(microseconds: RecordableHistogram, since: number): void {
  microseconds.record(Math.max(Math.round((performance.now() - since) * 1000), 1));
}

function latencyOf(microseconds: RecordableHistogram): Latency | undefined {
  if (microseconds.count === 0) return undefined;
  const [p50Ms = 0, p99Ms = 0, maxMs = 0] = [50, 99, 100].map(
    (share) => Math.round(microseconds.percentile(share) / 100) / 10,
  );
  return { p50Ms, p99Ms, maxMs };
}
