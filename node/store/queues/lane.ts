import { PRIORITIES } from '../../message/index.ts';
import type { Entry } from './entry.ts';
import type { Page } from './page.ts';

/** Lanes 0 to 9 are the priorities. */
export const SCHEDULED_LANE = PRIORITIES;

/** A queue as the store sees it. */
export class StoredQueue {
  readonly name: string;
  /** The lanes in use, highest first. */
  readonly lanes: Lane[] = [];
  /** From the moment of a put until its removal has committed. */
  messages = 0;
  bytes = 0;
  /** Whether a consumer is attached, so that the head is worth keeping in memory. */
  attended = false;
  /** Keeps the head in memory regardless. */
  watched = false;
  /** Called when entries have been added, removed or read in. */
  onChange: (() => void) | undefined;

  constructor(name: string) {
    this.name = name;
  }

  lane(number: number): Lane {
    for (const lane of this.lanes) if (lane.number === number) return lane;
    const lane = new Lane(this, number);
    this.lanes.push(lane);
    this.lanes.sort((a, b) => b.number - a.number);
    return lane;
  }
}

/** Entries in order. Some of its pages are in memory, and the rest are cold: only in the database. */
export class Lane {
  readonly queue: StoredQueue;
  readonly number: number;
  /** In order. */
  pages: Page[] = [];
  /** Committed entries, and how many of them are in cold pages. */
  messages = 0;
  bytes = 0;
  cold = 0;
  /** No entry has a higher number. */
  last = 0;
  /** No entry up to this number is waiting. */
  cursor = 0;
  /** Whether a read for this lane is under way. */
  reading = false;
  /** The end of the last page whose successor has been looked at for reading ahead. */
  readAheadAt = 0;

  /**
   * Only entries up to the committed lease are handed out, so after a crash those are the ones that may have been
   * delivered: the suspects. `leaseAsked` is the latest value logged.
   */
  lease = 0;
  leaseAsked = 0;
  suspect = 0;
  /** Uncommitted withdrawals of the lease. */
  withdrawals = 0;

  constructor(queue: StoredQueue, number: number) {
    this.queue = queue;
    this.number = number;
  }

  /** Moves `place` up to the first waiting entry. Returns that, or the number after which pages must be read to know. */
  peek(place: { cursor: number } = this): Entry | number | undefined {
    for (let next = this.placeAfter(place.cursor); ; next++) {
      const page = this.pages[next];
      if (this.cold > 0 && (page?.follows ?? this.last) > place.cursor) return place.cursor;
      if (!page) return undefined;
      if (page.live > page.held) {
        for (let index = page.indexAfter(place.cursor); index < page.entries.length; index++) {
          const entry = page.entries[index] as Entry;
          if (entry.state !== 'waiting') continue;
          place.cursor = entry.seq - 1;
          page.found = index;
          return entry;
        }
      }
      place.cursor = page.last;
    }
  }

  hold(entry: Entry): void {
    entry.state = 'held';
    (entry.page as Page).held++;
  }

  /** Puts a held entry back in its place. */
  release(entry: Entry): void {
    entry.state = 'waiting';
    (entry.page as Page).held--;
    this.cursor = Math.min(this.cursor, entry.seq - 1);
  }

  /** The entry with this number, if it is in memory. */
  entryAt(seq: number): Entry | undefined {
    const page = this.pageOf(seq);
    const entry = page?.entries[page.indexAfter(seq - 1)];
    return entry?.seq === seq ? entry : undefined;
  }

  /** The page in memory whose range takes in `seq`. */
  pageOf(seq: number): Page | undefined {
    const page = this.pages[this.placeAfter(seq - 1)];
    return page && page.first <= seq ? page : undefined;
  }

  /** The place of the first page in memory that ends after `seq`. */
  placeAfter(seq: number): number {
    let low = 0;
    for (let high = this.pages.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((this.pages[middle] as Page).last > seq) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** Records that every page from `after` to `through` is in memory. */
  join(after: number, through: number): void {
    let previous = after;
    for (const page of this.pages.slice(this.placeAfter(after))) {
      if (page.first > through) return;
      page.follows = Math.min(page.follows, previous);
      previous = page.last;
    }
    if (through === Number.POSITIVE_INFINITY) this.last = previous;
  }
}
