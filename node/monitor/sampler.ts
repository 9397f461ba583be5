import type { BranchPair, Broker, ProtocolMeter, Queue } from '../broker/index.ts';
import type { Ages } from './ages.ts';
import { type LinkReading, type QueueReading, type Readings, read, readQueues, type Watched } from './readings.ts';
import { choose } from './top.ts';

export const SERIES_KINDS = ['node', 'link', 'protocol', 'queue'] as const;
export type SeriesKind = (typeof SERIES_KINDS)[number];

const NOTHING = { received: 0, sent: 0, failed: 0, bytes: 0, waits: 0, waitedMs: 0, commits: 0, commitMs: 0 };
const COUNT_NAMES = Object.keys(NOTHING) as (keyof Counts)[];

export type Counts = typeof NOTHING;

/** What one part of the node has counted since the sample before, and what waits there now. */
export interface Sample extends Readonly<Counts> {
  readonly kind: SeriesKind | 'traffic';
  /** For traffic, the sending branch. */
  readonly name: string;
  /** A link's role, a queue's kind, or the receiving branch. */
  readonly qualifier: string;
  /** The key of the address whose admins may see it. */
  readonly address: string;
  readonly waiting: number;
  readonly oldestMs: number;
}

export interface Samples {
  readonly since: number;
  readonly readings: Readings;
  readonly node: Sample;
  readonly protocols: readonly Sample[];
  readonly links: ReadonlyMap<LinkReading, Sample>;
  /** Those of these two that were not idle. */
  readonly queues: ReadonlyMap<Queue, Counts>;
  readonly traffic: ReadonlyMap<BranchPair, Sample>;
}

/** Turns the broker's rising totals into counts for each span of time. */
export class Sampler {
  since = Date.now();
  private readonly previous = new WeakMap<object, Counts>();

  take(watched: Watched, ages: Ages): Samples {
    const readings = read(watched, readQueues(watched.broker, ages, this.hasChanged));
    const { broker, at } = readings;
    const { since } = this;
    const address = broker.directory.node.key;
    this.since = at;
    const protocols = Object.entries(broker.meters.protocols).map(([name, meter]) =>
      sample('protocol', name, '', address, this.advance(meter, ofProtocol(meter))),
    );
    const links = readings.links.map((link): [LinkReading, Sample] => {
      const { node, role, queue, waiting, oldestWaitingMs } = link;
      const counts = queue
        ? this.advance(queue.stored, { ...ofQueue(queue), received: queue.meter.received })
        : NOTHING;
      return [link, sample('link', node, role, link.address, counts, waiting, oldestWaitingMs)];
    });
    const traffic = this.peekTraffic(broker);
    for (const pair of traffic.keys()) this.previous.set(pair, ofPair(pair));
    const queues = this.takeQueues(readings);
    const node = this.takeNode(readings, protocols);
    return { since, readings, node, protocols, links: new Map(links), queues, traffic };
  }

  /** The traffic since the last sample, which the next one will still have. */
  peekTraffic({ meters }: Broker): Map<BranchPair, Sample> {
    const samples = new Map<BranchPair, Sample>();
    for (const pair of meters.traffic.pairs.values()) {
      const counts = minus(ofPair(pair), this.previous.get(pair));
      if (counts.sent > 0) samples.set(pair, sample('traffic', pair.from, pair.to, '', counts));
    }
    return samples;
  }

  private readonly hasChanged = (queue: Queue): boolean => {
    const { added, acknowledged, deadLettered, waits } = queue.meter;
    const total = added + acknowledged + deadLettered + waits;
    if (total === 0) return false;
    const before = this.previous.get(queue) ?? NOTHING;
    return total !== activityOf(before) + before.waits;
  };

  private takeQueues({ queues }: Readings): Map<Queue, Counts> {
    const counts = new Map<Queue, Counts>();
    for (const { queue } of queues) if (this.hasChanged(queue)) counts.set(queue, this.advance(queue, ofQueue(queue)));
    return counts;
  }

  private takeNode({ broker, queues }: Readings, protocols: readonly Sample[]): Sample {
    const { directory, counters, meters } = broker;
    const counts = this.advance(counters, {
      ...NOTHING,
      received: counters.accepted,
      sent: counters.delivered + counters.forwarded,
      failed: counters.refused + counters.deadLettered,
      commits: meters.commits.count,
      commitMs: meters.commits.sumMs,
    });
    for (const each of protocols)
      for (const name of ['bytes', 'waits', 'waitedMs'] as const) counts[name] += each[name];
    let [waiting, oldestMs] = [0, 0];
    for (const reading of queues) {
      if (reading.queue.kind === 'dead') continue;
      waiting += reading.queue.stored.messages;
      oldestMs = Math.max(oldestMs, reading.oldestMs);
    }
    return sample('node', directory.node.text, '', directory.node.key, counts, waiting, oldestMs);
  }

  private advance(source: object, totals: Counts): Counts {
    const counts = minus(totals, this.previous.get(source));
    this.previous.set(source, totals);
    return counts;
  }
}

/** The busiest, the deepest and the oldest of the queues in use, in turns. Links' queues are sampled as links. */
export function chooseQueues(
  { readings, queues }: Samples,
  count: number,
  isWanted: (queue: Queue) => boolean,
): Sample[] {
  const inUse = readings.queues.filter(
    ({ queue }) => queue.kind !== 'link' && (queue.stored.messages > 0 || queues.has(queue)) && isWanted(queue),
  );
  const countsOf = ({ queue }: QueueReading): Counts => queues.get(queue) ?? NOTHING;
  return choose(inUse, count, [
    (reading) => activityOf(countsOf(reading)),
    ({ queue }) => queue.stored.messages,
    ({ oldestMs }) => oldestMs,
  ]).map((reading) => {
    const { queue, oldestMs } = reading;
    const address = readings.broker.addressOf(queue);
    return sample('queue', queue.name, queue.kind, address, countsOf(reading), queue.stored.messages, oldestMs);
  });
}

export function activityOf({ received, sent, failed }: Counts): number {
  return received + sent + failed;
}

export function sample(
  kind: Sample['kind'],
  name: string,
  qualifier: string,
  address: string,
  { received, sent, failed, bytes, waits, waitedMs, commits, commitMs }: Counts,
  waiting = 0,
  oldestMs = 0,
): Sample {
  return {
    kind,
    name,
    qualifier,
    address,
    received,
    sent,
    failed,
    bytes,
    waits,
    waitedMs,
    commits,
    commitMs,
    waiting,
    oldestMs,
  };
}

export function ofPair({ messages, bytes }: Pick<BranchPair, 'messages' | 'bytes'>): Counts {
  return { ...NOTHING, sent: messages, bytes };
}

function ofProtocol({ received, sent, refused, receivedBytes, waits }: ProtocolMeter): Counts {
  return {
    ...NOTHING,
    received,
    sent,
    failed: refused,
    bytes: receivedBytes,
    waits: waits.count,
    waitedMs: waits.sumMs,
  };
}

function ofQueue({ meter }: Queue): Counts {
  const { added, acknowledged, deadLettered, addedBytes, waits, waitedMs } = meter;
  return { ...NOTHING, received: added, sent: acknowledged, failed: deadLettered, bytes: addedBytes, waits, waitedMs };
}

function minus(totals: Counts, before: Counts = NOTHING): Counts {
  const counts = { ...totals };
  for (const name of COUNT_NAMES) counts[name] -= before[name];
  return counts;
}
