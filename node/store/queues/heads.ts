import type { Tenure } from '../database/tenure.ts';
import type { Committer } from '../log/committer.ts';
import type { Cursor } from './cursor.ts';
import type { Entry } from './entry.ts';
import { type Lane, SCHEDULED_LANE, type StoredQueue } from './lane.ts';
import type { Page } from './page.ts';
import type { Pager } from './pager.ts';

/** About how many waiting entries may be marked redelivered by a crash although they were never sent. */
const LEASE_ENTRIES = 2048;
/** A consumer with this appetite will want the next page before the database could give it. */
const HUNGRY = 128;

interface Cursors {
  cursorIn(lane: Lane): Cursor;
}

/** Finds the next entry of a queue, and starts whatever must happen before it can be handed out. */
export class Heads {
  private readonly committer: Committer;
  private readonly pager: Pager;
  private readonly tenure: Tenure;

  constructor(committer: Committer, pager: Pager, tenure: Tenure) {
    this.tenure = tenure;
    this.committer = committer;
    this.pager = pager;
  }

  /**
   * The first waiting entry of the highest lane, with its content; with `scan`, the first that it has not passed. On
   * 'pending' the queue's `onChange` will follow. `appetite` is about how many more the caller could take. Unless it
   * only `looks`, the caller may hand the entry out. Scheduled entries count only if it wants `all`.
   */
  next(
    queue: StoredQueue,
    appetite: number,
    scan: Cursors | undefined,
    looks: boolean,
    all: boolean,
  ): Entry | 'pending' | undefined {
    for (const lane of queue.lanes) {
      if ((lane.number === SCHEDULED_LANE && !all) || lane.messages === 0) continue;
      const entry = this.peek(lane, scan?.cursorIn(lane), appetite);
      if (entry === undefined) continue;
      if (typeof entry === 'number' || !this.tenure.lasts()) return 'pending';
      if (entry.seq > lane.leaseAsked && !looks) this.extendLease(lane, entry);
      if (!entry.content) this.read(lane, () => this.pager.loadContents(entry, appetite));
      else if (appetite >= HUNGRY && entry.seq > lane.readAheadAt) this.readAhead(lane, entry.page as Page);
      return entry.content && (looks || (entry.seq <= lane.lease && lane.withdrawals === 0)) ? entry : 'pending';
    }
    return undefined;
  }

  /** Leases a new entry in its own commit if a consumer is about to take it. */
  added(entry: Entry): void {
    const { lane } = entry;
    if (lane.queue.attended && lane.queue.messages <= 2 * LEASE_ENTRIES && lane.number !== SCHEDULED_LANE) {
      this.committer.lease(lane, entry.seq);
    }
  }

  /** For a queue with nothing out at a consumer: a crash then marks none of its entries. */
  withdrawLeases(queue: StoredQueue): void {
    for (const lane of queue.lanes) {
      if (lane.leaseAsked === 0) continue;
      lane.withdrawals++;
      this.committer.lease(lane, 0);
      this.committer.afterCommit(() => {
        lane.withdrawals--;
        queue.onChange?.();
      });
    }
  }

  /** When the oldest entry was queued, to within a checkpoint interval, as far as memory can tell. */
  oldestQueuedAt(queue: StoredQueue): number | undefined {
    const times = queue.lanes.flatMap((lane) => {
      this.peek(lane);
      return lane.pages.find((page) => page.live > 0)?.queuedAt ?? [];
    });
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  private peek(lane: Lane, cursor?: Cursor, appetite?: number): Entry | number | undefined {
    const found = (cursor ?? lane).peek();
    if (typeof found === 'number') this.read(lane, () => this.pager.loadPages(lane, found, appetite));
    return found;
  }

  /** The database reads the next page while this one is delivered. */
  private readAhead(lane: Lane, page: Page): void {
    if (lane.reading) return;
    const next = lane.pages[lane.placeAfter(page.last)];
    lane.readAheadAt = page.last;
    const first = next?.entries.find(({ state }) => state === 'waiting');
    if (!next || !first || first.content || !this.pager.hasRoom) return;
    this.read(lane, () => this.pager.loadContents(first, next.entries.length));
  }

  private extendLease(lane: Lane, head: Entry): void {
    let through = head.seq;
    let entries = 0;
    for (const page of lane.pages.slice(lane.placeAfter(head.seq - 1))) {
      if (entries >= LEASE_ENTRIES || (entries > 0 && lane.cold > 0 && page.follows > through)) break;
      through = page.last;
      entries += page.live;
    }
    this.committer.lease(lane, through);
  }

  private read(lane: Lane, start: () => Promise<void>): void {
    if (lane.reading) return;
    lane.reading = true;
    void start().then(() => {
      lane.reading = false;
      this.committer.checkpointIfDue();
      lane.queue.onChange?.();
    });
  }
}
