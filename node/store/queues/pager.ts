import type pg from 'pg';
import { Content } from '../../message/index.ts';
import type { Channel } from '../database/channel.ts';
import { coalesce, type Log, type Range, totalSize } from '../log/log.ts';
import type { ContentCache } from './cache.ts';
import type { Entry } from './entry.ts';
import type { Lane } from './lane.ts';
import type { Page, PageRow } from './page.ts';
import type { State } from './state.ts';

const PAGES_PER_READ = 16;
/** More is read for a hungry consumer, up to the larger size. An entry takes about 16 bytes. */
const PAGE_BYTES_PER_READ = [2 ** 14, 2 ** 16] as const;
const CONTENT_BYTES_PER_READ = 2 ** 21;
const PAGE_COLUMNS = 'first_seq, last_seq, queue, lane, segment, queued_ms, timer_ms';
const DUE_ENTRIES_MAX = 4096;

export interface Due {
  /** Held for the caller, earliest first. */
  readonly entries: Entry[];
  /** When to ask again. */
  readonly next: number;
}

/** Brings cold pages and contents into memory. Its channel also keeps reads apart from unloading. */
export class Pager {
  readonly channel: Channel;
  private readonly state: State;
  private readonly log: Log;
  private readonly cache: ContentCache;

  constructor(channel: Channel, state: State, log: Log, cache: ContentCache) {
    this.channel = channel;
    this.state = state;
    this.log = log;
    this.cache = cache;
  }

  /** Whether more may be read than is needed now, without pushing out what is. */
  get hasRoom(): boolean {
    return this.cache.isHalfEmpty;
  }

  loadPages(lane: Lane, after: number, appetite = 0): Promise<void> {
    const bytes = Math.min(Math.max(16 * appetite, PAGE_BYTES_PER_READ[0]), PAGE_BYTES_PER_READ[1]);
    return this.channel.run(async (client) => {
      const { rows } = await client.query<PageRow>({
        name: 'pages_after',
        text: `SELECT ${PAGE_COLUMNS},
                 CASE WHEN sum(length(entries)) OVER (ORDER BY last_seq) - length(entries) < $5 THEN entries END AS entries
               FROM (SELECT * FROM pages WHERE queue = $1 AND lane = $2 AND last_seq > $3 ORDER BY last_seq LIMIT $4) run
               ORDER BY last_seq`,
        values: [lane.queue.name, lane.number, after, PAGES_PER_READ + 1, bytes],
      });
      lane.join(after, (this.admit(rows)?.first_seq ?? Number.POSITIVE_INFINITY) - 1);
    });
  }

  /** Caches the contents of about `count` entries, from this one on. */
  loadContents(first: Entry, count: number): Promise<void> {
    return this.channel.run(async (client) => {
      const page = first.page as Page;
      const entries = lackingFrom(first, count);
      const contents = await this.read(client, page.segment, entries);
      const loaded = entries.filter((entry) => entry.state !== 'gone');
      for (const entry of loaded) entry.content = contents.get(entry);
      this.cache.add(loaded);
    });
  }

  /** Passes the contents of held entries to `use`, in order. One read serves neighbours in a segment. */
  async withContents(entries: readonly Entry[], use: (entry: Entry, content: Content) => void): Promise<void> {
    for (let start = 0, end = 1; start < entries.length; start = end++) {
      const { page, size } = entries[start] as Entry;
      const { segment } = page as Page;
      for (let bytes = size; bytes < CONTENT_BYTES_PER_READ && entries[end]?.page?.segment === segment; end++) {
        bytes += (entries[end] as Entry).size;
      }
      const run = entries.slice(start, end);
      const contents = run.every((entry) => entry.content)
        ? new Map(run.map((entry) => [entry, entry.content]))
        : await this.channel.run((client) => this.read(client, segment, run));
      for (const entry of run) use(entry, contents.get(entry) as Content);
    }
  }

  /** Waiting entries whose timers have run out, wherever they lie. `spare` may clear an entry's timer instead. */
  takeDue(spare: (entry: Entry) => boolean): Promise<Due> {
    return this.channel.run(async (client) => {
      const { state } = this;
      const ready = this.dueInMemory(spare);
      // The index may be full of deleted pages, which another's open transaction makes stay.
      if (ready.entries.length > 0 || state.coldTimer > Date.now()) return ready;
      const inMemory = [...state.pages].filter((page) => page.stored).map((page) => page.first);
      const { rows } = await client.query<PageRow>(
        `SELECT ${PAGE_COLUMNS}, CASE WHEN timer_ms <= $2 THEN entries END AS entries
         FROM pages WHERE timer_ms >= $4 AND first_seq <> ALL ($1) ORDER BY timer_ms, first_seq LIMIT $3`,
        [inMemory, Date.now(), PAGES_PER_READ + 1, state.coldTimer],
      );
      const cold = this.admit(rows);
      state.coldTimer = cold?.timer_ms ?? Number.POSITIVE_INFINITY;
      state.coldFirst = cold?.first_seq ?? 0;
      return this.dueInMemory(spare);
    });
  }

  /** Takes in the leading rows that came with their entries, and returns the first of the rest. */
  private admit(rows: readonly PageRow[]): PageRow | undefined {
    for (const [index, row] of rows.entries()) {
      if (!row.entries || index === PAGES_PER_READ) return row;
      this.state.admit(row);
    }
    return undefined;
  }

  /** Takes nothing that a page still cold may precede, so that entries fall due in order. */
  private dueInMemory(spare: (entry: Entry) => boolean): Due {
    const { pages, coldTimer, coldFirst } = this.state;
    const entries: Entry[] = [];
    let through = Math.min(Date.now(), coldTimer);
    let next = coldTimer;
    const keepEarliest = (): void => {
      const [leftOut] = entries.sort((a, b) => a.timer - b.timer || a.seq - b.seq).splice(DUE_ENTRIES_MAX);
      if (!leftOut) return;
      through = leftOut.timer;
      next = Math.min(next, through);
    };
    for (const page of pages) {
      if (page.timer > through) {
        next = Math.min(next, page.timer);
        continue;
      }
      page.retime();
      for (const entry of page.entries) {
        const { state, timer } = entry;
        if (state !== 'waiting' || timer === 0) continue;
        if (timer > through || (timer === coldTimer && page.first >= coldFirst)) next = Math.min(next, timer);
        else if (!spare(entry)) entries.push(entry);
      }
      if (entries.length >= 2 * DUE_ENTRIES_MAX) keepEarliest();
    }
    keepEarliest();
    for (const entry of entries) entry.lane.hold(entry);
    return { entries, next };
  }

  private async read(client: pg.Client, segment: number, entries: readonly Entry[]): Promise<Map<Entry, Content>> {
    const contents = new Map<Entry, Content>();
    if (entries.length === 0) return contents;
    const sorted = entries.toSorted((a, b) => a.offset - b.offset);
    const ranges = coalesce(sorted);
    const bytes = await this.log.read(client, segment, ranges);
    let index = 0;
    let rangeAt = 0;
    for (const entry of sorted) {
      while (entry.offset >= (ranges[index + 1]?.offset ?? Number.POSITIVE_INFINITY)) {
        rangeAt += (ranges[index++] as Range).size;
      }
      const start = rangeAt + entry.offset - (ranges[index] as Range).offset;
      contents.set(entry, Content.restore(bytes, start, start + entry.size));
    }
    return contents;
  }
}

/** Goes on into further pages only as far as the consumer will take at once, so that nothing is read to be evicted. */
function lackingFrom(first: Entry, count: number): Entry[] {
  const lacks = (entry: Entry): boolean => entry.state === 'waiting' && !entry.content;
  const { lane, segment, entries, last } = first.page as Page;
  const start = (first.page as Page).indexAfter(first.seq - 1);
  const found = entries.slice(start, start + count).filter(lacks);
  let bytes = totalSize(found);
  const next = lane.placeAfter(last);
  for (const page of lane.pages.slice(next, next + PAGES_PER_READ)) {
    const more = page.entries.filter(lacks);
    bytes += totalSize(more);
    if (page.segment !== segment || found.length + more.length > count / 2 || bytes > CONTENT_BYTES_PER_READ) break;
    found.push(...more);
  }
  return found;
}
