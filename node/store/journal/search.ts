import { setImmediate as breathe } from 'node:timers/promises';
import { type Block, Column, type OpenBlock } from './block.ts';
import { type Condition, matcher } from './conditions.ts';
import { isArrival, mayMeet } from './filters.ts';
import { BLOCKS_PER_READ, isPage, PAGES_PER_READ, type Shelf, type Spot } from './shelf.ts';
import { idAt, type MessageId, type Stay, Stays } from './stays.ts';

/** A page ends early at either bound. Blocks that end in one millisecond are taken together, or no cursor would pass them. */
const BLOCKS_PER_PAGE_MAX = 600;
const COPIES_PER_PAGE_MAX = 20_000;

/** A place in the order of arrivals. The counter tells apart those that reached no queue. */
export type JournalPlace = readonly [at: number, seq: number, counter: number];

export interface JournalQuery {
  /** A copy must meet one of them. */
  readonly conditions: readonly Condition[];
  /** A further test, which no index helps. */
  readonly accepts?: ((stay: Stay) => boolean) | undefined;
  readonly since?: number | undefined;
  readonly until?: number | undefined;
  /** The `next` of the page before. */
  readonly before?: JournalPlace | undefined;
  readonly limit: number;
}

export interface JournalPage {
  /** Newest first, each with those of its copies that match. A message stands where the first of them arrived. */
  readonly messages: Stay[][];
  readonly next: JournalPlace | undefined;
}

interface Hit {
  readonly place: JournalPlace;
  readonly block: Block;
  readonly row: number;
}

/** Makes one page. It reads the blocks whose filters allow a match, newest first, until it has enough. */
export class Search {
  private readonly shelf: Shelf;
  private readonly unwritten: () => OpenBlock[];
  private readonly query: JournalQuery;
  private readonly since: number;
  /** Every hit from here on has been taken. */
  private reached: JournalPlace;
  /** Both have the newest last. */
  private unread: (Spot | OpenBlock)[] = [];
  private hits: Hit[] = [];
  /** Blocks that end at this time or before lie beyond the page's bound. */
  private horizon = -1;
  private blocksPerRead = 1;
  private copies = 0;

  constructor(shelf: Shelf, unwritten: () => OpenBlock[], query: JournalQuery) {
    const { since = 0, until = Number.MAX_SAFE_INTEGER, before } = query;
    this.shelf = shelf;
    this.unwritten = unwritten;
    this.query = query;
    this.since = since;
    this.reached = before && before[0] < until ? before : [until, 0, 0];
  }

  async page(): Promise<JournalPage> {
    const { conditions, limit } = this.query;
    const [at, seq, counter] = this.reached;
    const range = `ended_ms >= ${this.since} AND started_ms <= ${seq + counter > 0 ? at : at - 1}`;
    const condition = `${range} AND (${conditions.map(mayMeet).join(' OR ') || 'false'})`;
    const spots = await this.shelf.latest(condition, BLOCKS_PER_PAGE_MAX);
    if (spots.length >= BLOCKS_PER_PAGE_MAX) this.horizon = (spots.at(-1) as Spot).ended - 1;
    this.unread = [...spots, ...this.unwritten()].sort((left, right) => left.ended - right.ended);
    const messages: Stay[][] = [];
    while (messages.length < limit && this.copies < COPIES_PER_PAGE_MAX) {
      const start = this.reached;
      const ids = await this.gather(limit - messages.length);
      if (ids.length === 0) break;
      messages.push(...(await this.complete(ids, start)));
    }
    if (await this.peek()) return { messages, next: this.reached };
    return { messages, next: this.horizon < 0 ? undefined : [this.horizon + 1, 0, 0] };
  }

  /** Takes hits until one of a further message comes. */
  private async gather(count: number): Promise<MessageId[]> {
    const ids = new Map<string, MessageId>();
    for (let hit = await this.peek(); hit; hit = this.ready() ?? (await this.peek())) {
      const { block, row, place } = hit;
      const id = idAt(block, row);
      if (!ids.has(id) && (ids.size === count || this.copies >= COPIES_PER_PAGE_MAX)) break;
      ids.set(id, { origin: block.texts[block.get(row, Column.origin)] as string, counter: place[2] });
      if (compare(place, this.reached) < 0) this.copies++;
      this.reached = place;
      this.hits.pop();
    }
    return [...ids.values()];
  }

  /**
   * Leaves out the messages that arrived earlier than the hits so far, whose turn comes later, and those from `start` on,
   * which the earlier time of a backlog's page has found again.
   */
  private async complete(ids: readonly MessageId[], start: JournalPlace): Promise<Stay[][]> {
    const { conditions, accepts = () => true } = this.query;
    const stays = new Stays(ids);
    for await (const block of this.shelf.withIds(ids)) stays.take(block, matcher(block, conditions));
    for (const block of this.unwritten()) stays.take(block, matcher(block, conditions));
    const messages = new Map<string, { place: JournalPlace; stays: Stay[] }>();
    for (const stay of stays.all().filter(accepts)) {
      const place = [stay.queuedAt ?? Number.POSITIVE_INFINITY, stay.seq, stay.counter] as const;
      const message = messages.get(stay.id) ?? { place, stays: [] };
      if (compare(place, message.place) < 0) message.place = place;
      message.stays.push(stay);
      messages.set(stay.id, message);
    }
    return [...messages.values()]
      .filter(({ place }) => compare(place, this.reached) >= 0 && compare(place, start) < 0)
      .sort((left, right) => compare(right.place, left.place))
      .map((message) => message.stays);
  }

  /** The newest hit, if no unread block can hold a newer one. */
  private ready(): Hit | undefined {
    const hit = this.hits.at(-1);
    return hit && hit.place[0] > Math.max(this.unread.at(-1)?.ended ?? -1, this.horizon) ? hit : undefined;
  }

  private async peek(): Promise<Hit | undefined> {
    while (!this.ready() && (this.unread.at(-1)?.ended ?? -1) > this.horizon) {
      const arePages = this.unread.slice(-PAGES_PER_READ).every((each) => 'ctid' in each && isPage(each));
      const some = this.unread.splice(-(arePages ? PAGES_PER_READ : this.blocksPerRead));
      const stored = await this.shelf.read(some.filter((each) => 'ctid' in each));
      for (const block of [...stored, ...some.filter((each) => 'rows' in each)]) this.scan(block);
      this.hits.sort((left, right) => compare(left.place, right.place));
      const isSparse = this.hits.length < this.query.limit;
      this.blocksPerRead = isSparse ? Math.min(2 * this.blocksPerRead, BLOCKS_PER_READ) : 1;
      await breathe();
    }
    return this.ready();
  }

  private scan(block: Block): void {
    const { conditions, accepts } = this.query;
    const fits = matcher(block, conditions);
    const reader = new Stays([]);
    for (let row = 0; row < block.rows; row++) {
      if (!fits(row) || !isArrival(block, row)) continue;
      const place = [block.get(row, Column.at), block.get(row, Column.seq), block.get(row, Column.counter)] as const;
      if (place[0] < this.since || compare(place, this.reached) >= 0) continue;
      if (!accepts || accepts(reader.stayAt(block, row))) this.hits.push({ place, block, row });
    }
  }
}

function compare(left: JournalPlace, right: JournalPlace): number {
  return left[0] - right[0] || left[1] - right[1] || left[2] - right[2];
}
