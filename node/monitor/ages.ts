import type { Queue } from '../broker/index.ts';
import { type Lane, SCHEDULED_LANE, type Store } from '../store/index.ts';
import { aside } from './records.ts';

const QUEUES_PER_QUERY = 10_000;
/** A checkpoint has surely stored a removal by then. */
const SETTLE_MS = 30_000;

interface Cold {
  /** When its first stored page was queued. */
  queuedAt: number | undefined;
  /** Changes whenever a message leaves the queue. */
  departures: number;
  changedAt: number;
  askedAt: number;
}

/**
 * How long the oldest message of each queue has waited. Most backlogs are not in memory, and must not be read in for
 * this, so the database is asked about them. The answer holds until a message leaves.
 */
export class Ages {
  private readonly cold = new Map<Queue, Cold>();
  private isAsking = false;

  /** Scheduled messages do not count until they are due. */
  oldestMs(queue: Queue, now: number): number {
    let queuedAt = now;
    let hasCold = false;
    for (const lane of queue.stored.lanes) {
      if (lane.number === SCHEDULED_LANE || lane.messages === 0) continue;
      queuedAt = Math.min(queuedAt, firstInMemory(lane) ?? now);
      hasCold ||= lane.cold > 0;
    }
    if (hasCold) return now - Math.min(queuedAt, this.coldOf(queue, now).queuedAt ?? now);
    this.cold.delete(queue);
    return now - queuedAt;
  }

  /** Asks about the queues whose answers may be out of date, those that have waited longest for it first. */
  async refresh(store: Store): Promise<void> {
    if (this.isAsking) return;
    const doubtful: [Queue, Cold][] = [];
    for (const [queue, cold] of this.cold) {
      if (queue.stored.messages === 0) this.cold.delete(queue);
      else if (cold.askedAt < cold.changedAt + SETTLE_MS) doubtful.push([queue, cold]);
    }
    const asked = doubtful.sort(([, left], [, right]) => left.askedAt - right.askedAt).slice(0, QUEUES_PER_QUERY);
    if (asked.length === 0) return;
    const askedAt = Date.now();
    this.isAsking = true;
    try {
      const times = await firstStored(
        store,
        asked.map(([queue]) => queue.stored.name),
      );
      for (const [queue, cold] of asked) Object.assign(cold, { queuedAt: times.get(queue.stored.name), askedAt });
    } finally {
      this.isAsking = false;
    }
  }

  private coldOf(queue: Queue, now: number): Cold {
    const departures = queue.meter.added - queue.stored.messages;
    let cold = this.cold.get(queue);
    if (!cold) {
      cold = { queuedAt: undefined, departures, changedAt: now, askedAt: 0 };
      this.cold.set(queue, cold);
    } else if (cold.departures !== departures) Object.assign(cold, { departures, changedAt: now });
    return cold;
  }
}

function firstInMemory({ pages }: Lane): number | undefined {
  const page = pages.find(({ live }) => live > 0);
  return page && page.queuedAt + (page.entries.find(({ state }) => state !== 'gone')?.queuedAfterMs ?? 0);
}

async function firstStored(store: Store, queues: readonly string[]): Promise<Map<string, number>> {
  const { rows } = await aside(store, (client) =>
    client.query<{ queue: string; queued_ms: number }>(
      `SELECT queue, min(queued_ms) AS queued_ms
       FROM lanes, LATERAL (
         SELECT queued_ms FROM pages WHERE (queue, lane) = (lanes.queue, lanes.lane) ORDER BY last_seq LIMIT 1
       ) first
       WHERE queue = ANY ($1) AND lane <> $2 GROUP BY queue`,
      [queues, SCHEDULED_LANE],
    ),
  );
  return new Map(rows.map(({ queue, queued_ms }) => [queue, queued_ms]));
}
