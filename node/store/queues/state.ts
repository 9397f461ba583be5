import type pg from 'pg';
import { Gathering, Order, type Pin } from '../archive/index.ts';
import type { DatedRecord } from '../audit.ts';
import { LatestRows } from '../checkpoints/latest-rows.ts';
import { checkKey } from '../database/text.ts';
import type { Journal } from '../journal/index.ts';
import type { Fate, Note, Remark } from '../log/events.ts';
import type { ContentCache } from './cache.ts';
import type { Entry } from './entry.ts';
import { type Lane, SCHEDULED_LANE, StoredQueue } from './lane.ts';
import { Page, type PageRow } from './page.ts';

/** Entries kept in memory ahead of a consumer, in one lane and in all. */
const AHEAD_ENTRIES = 8192;
const AHEAD_ENTRIES_MAX = 65_536;
/** Timers in random order need all of their pages at once. Those that run out this soon stay, up to this many entries. */
const IMMINENT_MS = 1000;
const IMMINENT_ENTRIES_MAX = 2 ** 18;
const NOTES_KEPT = 20;

export interface LaneRow {
  readonly queue: string;
  readonly lane: number;
  readonly messages: number;
  readonly bytes: number;
  readonly lease: number;
  readonly suspect: number;
}

/** What has changed since the last checkpoint was cut. */
export class Changes {
  readonly pages = new Set<Page>();
  readonly lanes = new Set<Lane>();
  readonly marks = new Map<string, string>();
  readonly keys: string[] = [];
  readonly archived = new Gathering();
  readonly notes: Note[] = [];
  readonly audit: DatedRecord[] = [];
  /** Blobs that may have lost their last reference. */
  readonly blobs = new Set<number>();
  /** Of those blobs. Dropped soon, they never have to be written from PostgreSQL's memory to their tables. */
  freedBytes = 0;
  /** Entries added or read in, and bytes logged. A checkpoint is due when any grows large. */
  entries = 0;
  bytes = 0;
  eventBytes = 0;
  /** When the latest commit began. */
  at = 0;
}

/** The committed state of the queues, as far as it is in memory. Commits and recovery change it alike. */
export class State {
  readonly queues = new Map<string, StoredQueue>();
  /** Every page in memory. */
  readonly pages = new Set<Page>();
  readonly marks = new Map<string, string>();
  /** The latest few, newest first. */
  notes: Note[] = [];
  changes = new Changes();
  readonly laneRows = new LatestRows<LaneRow>('lanes', ({ queue, lane }) => `${lane} ${queue}`);
  readonly markRows = new LatestRows<{ name: string; value: string }>('marks', ({ name }) => name);
  readonly archiveOrder = new Order();
  /** No cold page has an earlier timer, and none with that very timer starts before `coldFirst`. */
  coldTimer = 0;
  coldFirst = 0;
  nextSeq: number;
  /** All queues together, counted as `StoredQueue.bytes` is. */
  bytes = 0;
  private readonly cache: ContentCache;
  private readonly journal: Journal;

  constructor(nextSeq: number, cache: ContentCache, journal: Journal) {
    this.journal = journal;
    this.nextSeq = nextSeq;
    this.cache = cache;
  }

  /** Reads the last checkpoint, leaving every page cold. */
  async load(client: pg.Client): Promise<void> {
    for (const row of await this.laneRows.load(client)) {
      const lane = this.queue(row.queue).lane(row.lane);
      lane.messages = lane.cold = row.messages;
      lane.bytes = row.bytes;
      lane.lease = row.lease;
      lane.suspect = row.suspect;
      lane.last = this.nextSeq - 1;
      this.count(lane.queue, row.messages, row.bytes);
    }
    for (const { name, value } of await this.markRows.load(client)) this.marks.set(name, value);
    const notes = await client.query('SELECT * FROM notes ORDER BY at DESC LIMIT $1', [NOTES_KEPT]);
    this.notes = notes.rows.map((row) => ({ ...row, at: row.at.getTime() }));
  }

  queue(name: string): StoredQueue {
    let queue = this.queues.get(name);
    if (!queue) {
      checkKey(name);
      queue = new StoredQueue(name);
      this.queues.set(name, queue);
    }
    return queue;
  }

  count(queue: StoredQueue, messages: number, bytes: number): void {
    queue.messages += messages;
    queue.bytes += bytes;
    this.bytes += bytes;
  }

  put(entry: Entry, segment: number): void {
    const { lane } = entry;
    let page = lane.pages.at(-1);
    if (!page?.hasRoom(segment)) {
      page = new Page(lane, entry.seq, segment, this.changes.at);
      page.follows = lane.last;
      lane.pages.push(page);
      this.pages.add(page);
      this.touch(page);
    }
    entry.queuedAfterMs = (this.changes.at - page.queuedAt) | 0;
    page.add(entry);
    lane.last = entry.seq;
    lane.messages++;
    lane.bytes += entry.bytes;
    this.changes.entries++;
    this.journal.current.put(entry, this.changes.at);
  }

  pin(pin: Pin, segment: number): void {
    this.archiveOrder.place(pin, this.changes.at);
    pin.segment = segment;
    this.changes.archived.add(pin);
  }

  remark(remark: Remark): void {
    this.journal.current.remark(remark, this.changes.at);
  }

  remove(entry: Entry, fate: Fate): void {
    this.journal.current.remove(entry, fate, this.changes.at);
    const { lane } = entry;
    const page = entry.page as Page;
    if (entry.state === 'held') page.held--;
    entry.state = 'gone';
    page.live--;
    lane.messages--;
    lane.bytes -= entry.bytes;
    this.count(lane.queue, -1, -entry.bytes);
    this.cache.forget(entry);
    if (entry.blob) {
      this.changes.blobs.add(entry.blob);
      this.changes.freedBytes += entry.bytes;
    }
    if (page.stored) this.touch(page);
    else if (page.live === 0) {
      lane.pages.splice(lane.placeAfter(page.first - 1), 1);
      this.pages.delete(page);
      this.changes.pages.delete(page);
      // A table that those sets have outgrown still points here, and would keep the entries from dying young.
      page.entries = [];
    }
  }

  /** Has the next checkpoint write the page. */
  touch(page: Page): void {
    this.changes.pages.add(page);
    this.changes.lanes.add(page.lane);
  }

  setLease(lane: Lane, seq: number): void {
    lane.lease = seq;
    this.changes.lanes.add(lane);
  }

  setMark(name: string, json: string): void {
    if (json === 'null') this.marks.delete(name);
    else this.marks.set(name, json);
    this.changes.marks.set(name, json);
  }

  addNote(note: Note): void {
    this.notes = [note, ...this.notes.slice(0, NOTES_KEPT - 1)];
    this.changes.notes.push(note);
  }

  /** Takes in a page from the database, unless memory has it, and so has it newer. */
  admit(row: PageRow): void {
    const lane = this.queue(row.queue).lane(row.lane);
    if (lane.pageOf(row.first_seq)) return;
    const page = Page.decode(lane, row);
    lane.pages.splice(lane.placeAfter(page.first), 0, page);
    lane.cold -= page.live;
    this.pages.add(page);
    this.changes.entries += page.live;
  }

  /** Lets go of the pages that the database has and nobody is about to need. No page may be in transit. */
  unload(): void {
    let budget = AHEAD_ENTRIES_MAX;
    let imminentBudget = IMMINENT_ENTRIES_MAX;
    const soon = Date.now() + IMMINENT_MS;
    const lanes = new Set([...this.pages].map((page) => page.lane));
    for (const lane of lanes) {
      const wanted = (lane.queue.attended || lane.queue.watched) && lane.number !== SCHEDULED_LANE;
      let ahead = wanted ? Math.min(AHEAD_ENTRIES, AHEAD_ENTRIES_MAX / lanes.size, budget) : 0;
      lane.pages = lane.pages.filter((page) => {
        const isAhead = page.live > 0 && ahead > 0;
        if (isAhead) {
          ahead -= page.entries.length;
          budget -= page.entries.length;
        }
        const isImminent = page.live > 0 && page.timer <= soon && imminentBudget > 0;
        if (isImminent) imminentBudget -= page.entries.length;
        if (isAhead || isImminent || page.held > 0 || this.changes.pages.has(page)) {
          page.shed();
          return true;
        }
        lane.cold += page.live;
        if (page.live > 0 && page.timer <= this.coldTimer) [this.coldTimer, this.coldFirst] = [page.timer, 0];
        this.pages.delete(page);
        for (const entry of page.entries) this.cache.forget(entry);
        return false;
      });
    }
  }
}
