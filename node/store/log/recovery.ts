import type { Activation } from '../database/activation.ts';
import { type Duplicates, fromFirstSchema } from '../duplicates.ts';
import { Entry } from '../queues/entry.ts';
import type { Lane } from '../queues/lane.ts';
import type { Page } from '../queues/page.ts';
import type { Pager } from '../queues/pager.ts';
import type { State } from '../queues/state.ts';
import { EventReader, type LogEvent } from './events.ts';
import type { Log } from './log.ts';

/** Brings the state from the last checkpoint to the last commit. */
export async function recover(
  state: State,
  log: Log,
  pager: Pager,
  duplicates: Duplicates,
  activation: Activation,
): Promise<void> {
  const reader = new EventReader();
  for await (const commit of log.replay(activation)) {
    state.changes.eventBytes += commit.events.length;
    for (let event of reader.read(commit.events)) {
      if (event.kind === 'key' && activation.formerSchema === 1) event = { ...event, key: fromFirstSchema(event.key) };
      if (event.kind === 'remove' || event.kind === 'attempt') {
        const lane = state.queue(event.queue).lane(event.lane);
        if (!lane.pageOf(event.seq)) await pager.loadPages(lane, event.seq - 1);
      }
      if (event.kind === 'key') duplicates.remember(event.key, event.seen);
      apply(state, event, commit.segment);
    }
  }
  for (const lane of [...state.queues.values()].flatMap((queue) => queue.lanes)) {
    if (lane.lease === 0) continue;
    lane.suspect = Math.max(lane.suspect, lane.lease);
    state.setLease(lane, 0);
  }
}

function apply(state: State, event: LogEvent, segment: number): void {
  if (event.kind === 'time') state.changes.at = event.at;
  else if (event.kind === 'mark') state.setMark(event.name, event.json);
  else if (event.kind === 'key') state.changes.keys.push(event.key);
  else if (event.kind === 'note') state.addNote(event.note);
  else if (event.kind === 'audit') state.changes.audit.push(event.record);
  else if (event.kind === 'pin') state.pin(event.pin, segment);
  else if (event.kind === 'remark') state.remark(event);
  else {
    const lane = state.queue(event.queue).lane(event.lane);
    if (event.kind === 'lease') state.setLease(lane, event.seq);
    else if (event.kind === 'remove') state.remove(find(lane, event.seq), event.fate);
    else if (event.kind === 'attempt') {
      const entry = find(lane, event.seq);
      entry.deliveries = event.deliveries;
      entry.failures = event.failures;
      state.touch(entry.page as Page);
    } else {
      const entry = new Entry(lane, event.seq, event.label, event.counter, event.to);
      entry.offset = event.offset;
      entry.size = event.size;
      entry.bytes = event.bytes;
      entry.blob = event.blob;
      entry.timer = event.timer;
      state.nextSeq = event.seq + 1;
      state.count(lane.queue, 1, entry.bytes);
      state.put(entry, segment);
    }
  }
}

function find(lane: Lane, seq: number): Entry {
  const entry = lane.entryAt(seq);
  if (entry && entry.state !== 'gone') return entry;
  throw new Error(`The log names entry ${seq} of ${lane.queue.name}, which is not stored`);
}
