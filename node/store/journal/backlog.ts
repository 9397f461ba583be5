import { setImmediate as breathe } from 'node:timers/promises';
import type pg from 'pg';
import { fencedUnlessBusy } from '../database/channel.ts';
import { StoredQueue } from '../queues/lane.ts';
import { Page, type PageRow } from '../queues/page.ts';
import { Kind, OpenBlock } from './block.ts';
import { indexEnvelopes, indexIds } from './filters.ts';
import { addEntry } from './interval.ts';
import type { Retention } from './retention.ts';

/** What one checkpoint indexes, so that the next is not held up. An entry takes about 16 bytes. */
const PAGES_PER_TURN = 2048;
const BYTES_PER_TURN = 2 ** 19;
/** Of pages that are decoded at a stretch. A pause after each small one would take a busy node seconds. */
const BYTES_PER_BREATH = 2 ** 15;

const PAGE_COLUMNS = 'first_seq, last_seq, queue, lane, segment, queued_ms, timer_ms, entries';

/**
 * The messages that have waited for longer than their records stay. The pages of their queues have their envelopes, and
 * get the filters of a block before those records go. So nothing is copied, and nothing is left once they have gone.
 */
export class Backlog {
  static readonly table = 'pages';
  /** With the columns that a block is found by. */
  static readonly blocks =
    `SELECT '${Backlog.table}'::text AS table, ctid, queued_ms AS started_ms, queued_ms AS ended_ms,
    ids, id_filter, envelope_filter FROM pages WHERE ids IS NOT NULL`;
  private readonly retention: Retention;
  private bytesSinceBreath = 0;

  constructor(retention: Retention) {
    this.retention = retention;
  }

  /** Indexes some of the pages after `afterSeq` that were begun by `until`. Returns where to go on, if any are left. */
  async index(client: pg.Client, epoch: string, until: number, afterSeq: number): Promise<number | undefined> {
    const { rows } = await client.query<PageRow>(
      `SELECT ${PAGE_COLUMNS} FROM (
         SELECT *, sum(length(entries)) OVER (ORDER BY first_seq) - length(entries) AS bytes_before FROM (
           SELECT * FROM pages WHERE first_seq > $1 AND queued_ms <= $2 AND ids IS NULL ORDER BY first_seq LIMIT $3
         ) some_pages
       ) measured WHERE bytes_before < $4 ORDER BY first_seq`,
      [afterSeq, until, PAGES_PER_TURN, BYTES_PER_TURN],
    );
    const last = rows.at(-1);
    if (!last) return undefined;
    const indexes: unknown[][] = [];
    for (const row of rows) {
      const block = await this.blockOf(row);
      const [runs, idFilter] = indexIds(block);
      indexes.push([row.first_seq, `{${runs}}`, idFilter, indexEnvelopes(block)]);
    }
    const isWritten = await fencedUnlessBusy(client, epoch, () =>
      client.query(
        `UPDATE pages SET ids = runs::int[], id_filter = of_ids, envelope_filter = of_envelopes
         FROM unnest($1::bigint[], $2::text[], $3::bytea[], $4::bytea[]) AS made (seq, runs, of_ids, of_envelopes)
         WHERE first_seq = seq`,
        [0, 1, 2, 3].map((column) => indexes.map((index) => index[column])),
      ),
    );
    if (!isWritten) return afterSeq;
    const bytes = rows.reduce((sum, { entries }) => sum + entries.length, 0);
    return rows.length === PAGES_PER_TURN || bytes >= BYTES_PER_TURN ? last.first_seq : undefined;
  }

  async read(client: pg.Client, ctids: readonly string[]): Promise<OpenBlock[]> {
    if (ctids.length === 0) return [];
    const { rows } = await client.query<PageRow>(`SELECT ${PAGE_COLUMNS} FROM pages WHERE ctid = ANY ($1::tid[])`, [
      ctids,
    ]);
    const blocks: OpenBlock[] = [];
    for (const row of rows) blocks.push(await this.blockOf(row));
    return blocks;
  }

  private async blockOf(row: PageRow): Promise<OpenBlock> {
    this.bytesSinceBreath += row.entries.length;
    if (this.bytesSinceBreath >= BYTES_PER_BREATH) {
      this.bytesSinceBreath = 0;
      await breathe();
    }
    const { entries, queuedAt } = Page.decode(new StoredQueue(row.queue).lane(row.lane), row);
    const block = new OpenBlock(entries.length);
    for (const entry of entries) if (this.retention.ruleOf(entry)) addEntry(block, Kind.waiting, queuedAt, entry);
    return block;
  }
}
