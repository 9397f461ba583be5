import { setImmediate as breathe } from 'node:timers/promises';
import { FATES } from '../log/events.ts';
import { Backlog } from './backlog.ts';
import { type Block, Column, Kind } from './block.ts';
import { BLOCKS_PER_READ, type Shelf } from './shelf.ts';
import { type Stay, Stays } from './stays.ts';

const SPOTS_PER_LISTING = 50 * BLOCKS_PER_READ;
const FORWARDED = FATES.indexOf('forwarded') + 1;

export interface ForwardedQuery {
  /** As the store names it. */
  readonly queue: string;
  /** For each lane, the sequence numbers above `after`, up to `through`. */
  readonly after: readonly number[];
  readonly through: readonly number[];
  /** None of them was forwarded earlier. */
  readonly sinceMs: number;
  readonly limit: number;
}

export interface ForwardedPage {
  /** By their numbers. */
  readonly stays: readonly Stay[];
  /** There is no other up to this number. */
  readonly reached: number;
}

/** Finds what a link has forwarded under some numbers. No index has those, so it reads back from the present. */
export class Forwarded {
  private readonly query: ForwardedQuery;
  private readonly lowest: number;
  private readonly reader = new Stays([]);
  private found = new Map<number, Stay>();
  private reached: number;
  private sinceMs: number;

  constructor(query: ForwardedQuery) {
    this.query = query;
    this.lowest = Math.min(...query.after.filter((after, lane) => after < (query.through[lane] as number)));
    this.reached = Math.max(...query.through);
    this.sinceMs = query.sinceMs;
  }

  async page(shelf: Shelf, unwritten: () => Block[]): Promise<ForwardedPage> {
    for (let beforeMs = Number.MAX_SAFE_INTEGER; beforeMs > this.sinceMs; ) {
      const range = `"table" <> '${Backlog.table}' AND ended_ms >= ${this.sinceMs} AND ended_ms < ${beforeMs}`;
      const spots = await shelf.latest(range, SPOTS_PER_LISTING);
      beforeMs = spots.at(-1)?.ended ?? 0;
      while (spots[0] && spots[0].ended >= this.sinceMs) {
        for (const block of await shelf.read(spots.splice(0, BLOCKS_PER_READ))) this.scan(block);
        await breathe();
      }
    }
    for (const block of unwritten()) this.scan(block);
    return { stays: this.trim(), reached: this.reached };
  }

  private scan(block: Block): void {
    const { queue, after, through, limit } = this.query;
    const place = block.texts.indexOf(queue);
    for (let row = 0; row < block.rows; row++) {
      const seq = block.get(row, Column.seq);
      // Numbers rise with time, so all that are wanted were queued after this one.
      if (seq <= this.lowest && block.get(row, Column.kind) === Kind.put) {
        this.sinceMs = Math.max(this.sinceMs, block.get(row, Column.at));
      }
      if (block.get(row, Column.queue) !== place || block.get(row, Column.fate) !== FORWARDED) continue;
      const lane = block.get(row, Column.lane);
      const isWanted = seq > (after[lane] as number) && seq <= Math.min(through[lane] as number, this.reached);
      if (isWanted) this.found.set(seq, this.reader.stayAt(block, row));
    }
    if (this.found.size >= 2 * limit) this.found = new Map(this.trim().map((stay) => [stay.seq, stay]));
  }

  private trim(): Stay[] {
    const stays = [...this.found.values()].sort((left, right) => left.seq - right.seq);
    const [firstBeyond] = stays.splice(this.query.limit);
    if (firstBeyond) this.reached = firstBeyond.seq - 1;
    return stays;
  }
}
