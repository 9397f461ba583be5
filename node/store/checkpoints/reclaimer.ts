import type pg from 'pg';
import { Candidates, isBusy, type Occupancy } from '../candidates.ts';
import { type Channel, fencedUnlessBusy } from '../database/channel.ts';
import { coalesce, type Log, totalSize } from '../log/log.ts';
import { StoredQueue } from '../queues/lane.ts';
import { Page, type PageRow } from '../queues/page.ts';

/** Returns the space of segments that lie before the checkpoint. */
export class Reclaimer {
  private readonly log: Log;
  private readonly reader: Channel;
  private readonly epoch: string;
  private readonly candidates: Candidates;
  /** Segments below this have been candidates. */
  private reviewed = 0;

  constructor(log: Log, reader: Channel, epoch: string, patienceMs: number) {
    this.log = log;
    this.reader = reader;
    this.epoch = epoch;
    this.candidates = new Candidates(patienceMs);
  }

  /** The segment may have lost what held it. */
  review(segment: number): void {
    this.candidates.add(segment);
  }

  /** Called after a checkpoint that ended in `current` and wrote `pages`, once no earlier read is under way. */
  async reclaim(client: pg.Client, current: number, pages: Iterable<Page>): Promise<void> {
    for (const { segment } of pages) this.review(segment);
    const wanted = this.candidates.ids.filter((segment) => segment < current);
    if (wanted.length === 0 && this.reviewed === current) return;
    const { rows } = await client.query<Occupancy>(
      `WITH unarchived AS MATERIALIZED (
         SELECT *, to_regclass('log_' || id) AS log FROM segments
         WHERE (id = ANY ($1) OR (id >= $2 AND id < $3)) AND NOT EXISTS (SELECT FROM archive_runs WHERE segment = segments.id)
       )
       SELECT id, ${isBusy('log')} AS busy, coalesce(kept_bytes, pg_table_size(log)) AS size,
              (SELECT sum(stored_bytes) FROM pages WHERE segment = id) AS live
       FROM unarchived ORDER BY id`,
      [wanted, this.reviewed, current],
    );
    this.reviewed = current;
    // The archive has a segment reviewed when it lets go of it.
    const unarchived = new Set(rows.map(({ id }) => id));
    for (const id of wanted) if (!unarchived.has(id)) this.candidates.delete(id);
    await this.candidates.judge(rows, (id, isEmpty) =>
      isEmpty ? this.drop(client, id) : this.reader.run(() => this.compact(client, id)),
    );
  }

  private async drop(client: pg.Client, id: number): Promise<boolean> {
    const dropped = await fencedUnlessBusy(client, this.epoch, () =>
      client.query(`
        DROP TABLE IF EXISTS log_${id};
        DELETE FROM survivors WHERE segment = ${id};
        DELETE FROM segments WHERE id = ${id}`),
    );
    if (dropped) this.log.compacted.delete(id);
    return dropped;
  }

  /** Survivors keep their offsets, so no page changes. */
  private async compact(client: pg.Client, id: number): Promise<boolean> {
    const { rows } = await client.query<PageRow>('SELECT * FROM pages WHERE segment = $1', [id]);
    const anyLane = new StoredQueue('').lane(0);
    const entries = rows.flatMap((row) => Page.decode(anyLane, row).entries);
    const ranges = coalesce(entries.sort((a, b) => a.offset - b.offset));
    const compacted = await fencedUnlessBusy(client, this.epoch, () =>
      client.query(`
        ${this.log.compacted.has(id) ? '' : `LOCK TABLE log_${id};`}
        WITH replaced AS (DELETE FROM survivors WHERE segment = ${id})
        INSERT INTO survivors SELECT ${id}, at, bodies FROM (${this.log.pieces(id, ranges)}) pieces;
        UPDATE segments SET kept_bytes = ${totalSize(ranges)} WHERE id = ${id};
        DROP TABLE IF EXISTS log_${id}`),
    );
    if (compacted) this.log.compacted.add(id);
    return compacted;
  }
}
