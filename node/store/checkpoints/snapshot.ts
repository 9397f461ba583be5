import type pg from 'pg';
import { storable } from '../database/text.ts';
import type { Position } from '../log/log.ts';
import type { Page } from '../queues/page.ts';
import { Changes, type LaneRow, type State } from '../queues/state.ts';

const LANE_TYPES = {
  queue: 'text',
  lane: 'smallint',
  messages: 'bigint',
  bytes: 'bigint',
  lease: 'bigint',
  suspect: 'bigint',
};

/** The changes between two checkpoints, frozen at a commit boundary so that they can be written at leisure. */
export class Snapshot {
  readonly changes: Changes;
  readonly position: Position;
  private readonly nextSeq: number;
  private readonly pages: unknown[][] = [];
  private readonly emptyPages: number[] = [];
  private readonly lanes: LaneRow[];
  private readonly state: State;

  /** `nextSeq` is above every committed entry, and above no uncommitted one. */
  constructor(state: State, position: Position, nextSeq: number) {
    this.state = state;
    this.changes = state.changes;
    state.changes = new Changes();
    this.position = position;
    this.nextSeq = nextSeq;
    for (const page of this.changes.pages) {
      page.stored = true;
      if (page.live > 0) this.pages.push(pageRow(page));
      else this.emptyPages.push(page.first);
    }
    this.lanes = [...this.changes.lanes].map(({ queue, number, messages, bytes, lease, suspect }) => ({
      queue: queue.name,
      lane: number,
      messages,
      bytes,
      lease,
      suspect,
    }));
  }

  /** Writes the queues' state inside the caller's transaction. */
  async write(client: pg.Client): Promise<void> {
    const { marks, notes } = this.changes;
    const each = async (rows: readonly (readonly unknown[])[], text: string): Promise<void> => {
      const columns = rows[0]?.map((_, column) => rows.map((row) => row[column]));
      if (columns) await client.query(text, columns);
    };
    await each(
      this.emptyPages.map((first) => [first]),
      'DELETE FROM pages WHERE first_seq = ANY ($1)',
    );
    await each(
      this.pages,
      `INSERT INTO pages
       SELECT first_seq, last_seq, queue, lane, segment, stored_bytes, queued_ms, timer_ms, blobs::bigint[], entries
       FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::smallint[], $5::int[], $6::int[], $7::bigint[],
                   $8::bigint[], $9::text[], $10::bytea[])
            AS page (first_seq, last_seq, queue, lane, segment, stored_bytes, queued_ms, timer_ms, blobs, entries)
       ON CONFLICT (first_seq) DO UPDATE SET stored_bytes = excluded.stored_bytes, timer_ms = excluded.timer_ms,
                                             blobs = excluded.blobs, entries = excluded.entries`,
    );
    await this.state.laneRows.replace(client, this.lanes, ({ messages }) => messages > 0, LANE_TYPES);
    const markRows = [...marks].map(([name, value]) => ({ name, value }));
    await this.state.markRows.replace(client, markRows, ({ value }) => value !== 'null', {
      name: 'text',
      value: 'text',
    });
    await each(
      notes.map((note) => [new Date(note.at), storable(note.kind), storable(note.text)]),
      'INSERT INTO notes SELECT * FROM unnest($1::timestamptz[], $2::text[], $3::text[])',
    );
    const { segment, at } = this.position;
    await client.query('UPDATE node SET segment = $1, at = $2, next_seq = $3', [segment, at, this.nextSeq]);
  }
}

function pageRow(page: Page): unknown[] {
  const entries = page.liveEntries();
  const blobs = entries.filter((entry) => entry.blob).map((entry) => entry.blob);
  page.retime();
  return [
    page.first,
    page.last,
    page.lane.queue.name,
    page.lane.number,
    page.segment,
    entries.reduce((sum, entry) => sum + entry.size, 0),
    page.queuedAt,
    Number.isFinite(page.timer) ? page.timer : null,
    blobs.length > 0 ? `{${blobs}}` : null,
    page.encode(),
  ];
}
