import type pg from 'pg';
import { EventReader } from '../log/events.ts';
import { PeriodTables } from '../periods.ts';
import { Entry } from '../queues/entry.ts';
import { StoredQueue } from '../queues/lane.ts';
import { Interval } from './interval.ts';
import type { Retention } from './retention.ts';

const ROWS_PER_READ = 16;

/**
 * The journal of schemas 1 and 2, whose rows are the log's events between two checkpoints, as intervals. It drops each
 * table that it has read, so it belongs in the transaction that writes them.
 */
export async function* formerJournal(client: pg.Client, retention: Retention): AsyncIterable<Interval> {
  const tables = new PeriodTables('former_journal', 1);
  await tables.load(client);
  const waiting = new Map<number, Entry>();
  for (const day of [...tables.periods].sort((left, right) => left - right)) {
    await client.query(`DECLARE former CURSOR FOR SELECT events FROM ${tables.table(day)} ORDER BY ended, ctid`);
    for (;;) {
      const { rows } = await client.query<{ events: Buffer }>(`FETCH ${ROWS_PER_READ} FROM former`);
      if (rows.length === 0) break;
      for (const { events } of rows) yield replay(events, new Interval(retention), waiting);
    }
    await client.query(`CLOSE former; DROP TABLE ${tables.table(day)}`);
  }
}

/** A removal names only a number, so the envelope comes from the entries that are still `waiting`. */
function replay(events: Buffer, interval: Interval, waiting: Map<number, Entry>): Interval {
  const queues = new Map<string, StoredQueue>();
  let at = 0;
  for (const event of new EventReader().read(events)) {
    if (event.kind === 'time') at = event.at;
    else if (event.kind === 'remark') interval.remark(event, at);
    else if (event.kind === 'put') {
      const queue = queues.get(event.queue) ?? new StoredQueue(event.queue);
      queues.set(event.queue, queue);
      const entry = new Entry(queue.lane(event.lane), event.seq, event.label, event.counter, event.to);
      waiting.set(event.seq, Object.assign(entry, { bytes: event.bytes, timer: event.timer }));
      interval.put(entry, at);
    } else if (event.kind === 'attempt' || event.kind === 'remove') {
      const entry = waiting.get(event.seq);
      if (!entry) continue;
      if (event.kind === 'attempt') entry.deliveries = event.deliveries;
      else if (waiting.delete(event.seq)) interval.remove(entry, event.fate, at);
    }
  }
  return interval;
}
