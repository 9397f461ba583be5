import { Cursor, type Entry, type Lane } from '../../store/index.ts';

/** Entries that one consumer may pass over before the rest of the node gets a turn; fewer if its selector is slow. */
const SLICE_ENTRIES = 512;
const ENTRY_WORK = 2 ** 15;

/** The way through a queue of a consumer that does not simply take its head. */
export class Scan {
  private readonly cursors = new Map<Lane, Cursor>();
  private slice = SLICE_ENTRIES;
  private readonly resume: () => void;

  constructor(resume: () => void) {
    this.resume = resume;
  }

  /** While true, `resume` will be called later. */
  get paused(): boolean {
    return this.slice <= 0;
  }

  cursorIn(lane: Lane): Cursor {
    let cursor = this.cursors.get(lane);
    if (!cursor) {
      cursor = new Cursor(lane);
      this.cursors.set(lane, cursor);
    }
    return cursor;
  }

  /** Passes over all that comes up to an entry in the order of delivery. */
  skipThrough(lanes: readonly Lane[], place: { readonly lane: number; readonly seq: number }): void {
    for (const lane of lanes) {
      if (lane.number >= place.lane) this.cursorIn(lane).cursor = lane.number > place.lane ? lane.last : place.seq;
    }
  }

  /** Leaves an entry waiting. */
  pass(entry: Entry, selectorWork: number): void {
    this.cursorIn(entry.lane).pass(entry);
    this.slice -= Math.max(selectorWork / ENTRY_WORK, 1);
    if (this.slice > 0) return;
    setImmediate(() => {
      this.slice = SLICE_ENTRIES;
      this.resume();
    });
  }

  revisit(entry: Entry): void {
    this.cursors.get(entry.lane)?.revisit(entry);
  }

  rewind(): void {
    this.cursors.clear();
  }
}
