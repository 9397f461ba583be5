import type { Note } from './log/events.ts';
import type { State } from './queues/state.ts';

export const RESTORATION_MARK = 'restored';

/** What a restore from backup leaves in the database. */
export interface Restoration {
  readonly takenAtMs: number;
  /** Until the first activation. */
  readonly isNew?: boolean;
}

export function restorationOf(state: State): Restoration | undefined {
  return JSON.parse(state.marks.get(RESTORATION_MARK) ?? 'null') ?? undefined;
}

/** Whatever waits in a restored queue may have been delivered since the backup, so it is marked redelivered. */
export function noticeRestoration(state: State): Note | undefined {
  const { takenAtMs = 0, isNew } = restorationOf(state) ?? {};
  if (!isNew) return undefined;
  const lanes = [...state.queues.values()].flatMap((queue) => queue.lanes).filter((lane) => lane.messages > 0);
  for (const lane of lanes) {
    lane.suspect = state.nextSeq - 1;
    state.changes.lanes.add(lane);
  }
  const waiting = lanes.reduce((sum, lane) => sum + lane.messages, 0);
  const text =
    `The node was restored from its backup of ${new Date(takenAtMs).toISOString()}. ` +
    `May repeat: the messages that waited in it then (${waiting}), which consumers get marked redelivered. ` +
    'May be lost: what its subscribers sent after that and had not left it. ' +
    'Duplicate ids and changes of the directory since then are forgotten';
  const note = { at: Date.now(), kind: 'restored', text };
  state.addNote(note);
  state.setMark(RESTORATION_MARK, JSON.stringify({ takenAtMs }));
  return note;
}
