import type pg from 'pg';
import { ByteWriter } from '../../message/index.ts';
import { fenced } from '../database/channel.ts';
import { eachBytes } from '../database/copy.ts';
import { execute } from '../database/execution.ts';
import { widenSendBuffer } from '../database/send-buffer.ts';

export interface Position {
  readonly segment: number;
  readonly at: number;
}

export interface Range {
  readonly offset: number;
  size: number;
}

export const SEGMENT_BYTES = 2 ** 26;

/** As many bytes as let a row fill one page. PostgreSQL stores such rows a third faster than one long value. */
const SLICE_BYTES = 8112;

/** Bodies that fit any socket's buffer. A node that never has more need not load what widens it. */
const NARROW_BYTES_MAX = 2 ** 17;

/** The rows that hold the bytes `$2` from the offset `$1` on. */
export const SLICES = `SELECT $1 + start, NULL::bytea, substring($2 FROM start + 1 FOR ${SLICE_BYTES})
                FROM generate_series(0, length($2) - 1, ${SLICE_BYTES}) start`;

/** The rows of each kind of insert, from a position, bodies and events. */
const INSERTS = {
  whole: '(int, bytea, bytea) AS INSERT INTO log VALUES ($1, $3, $2)',
  sliced: `(int, bytea, bytea) AS INSERT INTO log ${SLICES} UNION ALL SELECT $1 + length($2), $3, ''`,
  staged: `(int, bytea) AS INSERT INTO log ${SLICES}`,
} as const;

export function createLikeLog(table: string): string {
  return `CREATE TABLE ${table} (LIKE log_template INCLUDING ALL)
            WITH (toast_tuple_target = 8160, autovacuum_enabled = off, toast.autovacuum_enabled = off)`;
}

/** Inserts on one connection, prepared once for each segment. */
class Inserter {
  readonly client: pg.Client;
  private segment = 0;

  constructor(client: pg.Client) {
    this.client = client;
  }

  insert(kind: keyof typeof INSERTS, position: Position, values: readonly Buffer[]): Promise<unknown> {
    const inserted = this.execute(kind, position, values);
    const isLong = (values[0] as Buffer).length > NARROW_BYTES_MAX;
    return isLong ? Promise.all([inserted, widenSendBuffer(this.client)]) : inserted;
  }

  private execute(kind: keyof typeof INSERTS, { segment, at }: Position, values: readonly Buffer[]): Promise<unknown> {
    if (segment === this.segment) return execute(this.client, kind, at, values);
    this.segment = segment;
    const statements = Object.entries(INSERTS).map(
      ([name, text]) => `PREPARE ${name} ${text.replace('INTO log', `INTO log_${segment}`)}`,
    );
    const prepared = this.client.query(['DEALLOCATE ALL', ...statements].join(';'));
    return Promise.all([prepared, execute(this.client, kind, at, values)]);
  }
}

/** The append-only record of commits, in one table for each segment. */
export class Log {
  /** Where the next batch goes. */
  position: Position = { segment: 0, at: 0 };
  /** Segments whose live bodies have moved to `survivors`. */
  readonly compacted = new Set<number>();
  private readonly appender: Inserter;
  private readonly stager: Inserter;
  private readonly segmentBytes: number;
  private newest = 0;

  constructor(writer: pg.Client, stager: pg.Client, segmentBytes: number) {
    this.appender = new Inserter(writer);
    this.stager = new Inserter(stager);
    this.segmentBytes = segmentBytes;
  }

  /**
   * The commits after a checkpoint, oldest first. The log then goes on in a new segment, as an earlier process may
   * have staged bodies past its last commit, or may still do so.
   */
  async *replay(checkpoint: Position): AsyncGenerator<{ readonly segment: number; readonly events: Buffer }> {
    const { client } = this.appender;
    for (const { id, kept_bytes } of (await client.query('SELECT * FROM segments ORDER BY id')).rows) {
      this.newest = id;
      if (kept_bytes !== null) this.compacted.add(id);
      else if (id >= checkpoint.segment) {
        const { rows } = await client.query<{ events: Buffer }>(
          `SELECT events FROM log_${id} WHERE at >= $1 AND events IS NOT NULL ORDER BY at`,
          [id === checkpoint.segment ? checkpoint.at : 0],
        );
        for (const { events } of rows) yield { segment: id, events };
      }
    }
    this.position = { segment: this.newest + 1, at: 0 };
  }

  /** Moves past a batch of this size, and on to the next segment if it is time and one is ready. */
  advance(bytes: number): void {
    const { segment, at } = this.position;
    const isFull = at + bytes >= this.segmentBytes && segment < this.newest;
    this.position = isFull ? { segment: segment + 1, at: 0 } : { segment, at: at + bytes };
  }

  /** The commit itself: resolves once PostgreSQL has flushed it, and with it all that was staged before. */
  append(position: Position, events: Buffer, bodies: Buffer): Promise<unknown> {
    return this.appender.insert(bodies.length > SLICE_BYTES ? 'sliced' : 'whole', position, [bodies, events]);
  }

  /** Writes bodies ahead of their commit, while the writer may be waiting for the disk. They mean nothing without it. */
  stage(position: Position, bodies: Buffer): Promise<unknown> {
    return this.stager.insert('staged', position, [bodies]);
  }

  /** Keeps the active lock. With a synchronous standby it is a commit, which a deposed primary cannot finish. */
  heartbeat(): Promise<unknown> {
    return this.appender.client.query(
      "SELECT FROM migrations WHERE version = 1 AND current_setting('synchronous_standby_names') <> '' FOR UPDATE",
    );
  }

  /** Creates the next segment on another connection, so that the writer never waits for it. */
  async extend(client: pg.Client, epoch: string): Promise<void> {
    while (this.newest <= this.position.segment) {
      const id = this.newest + 1;
      await fenced(client, epoch, () =>
        client.query(`${createLikeLog(`log_${id}`)}; INSERT INTO segments VALUES (${id})`),
      );
      this.newest = id;
    }
  }

  /** The bytes of all the ranges, one after another. */
  async read(client: pg.Client, segment: number, ranges: readonly Range[]): Promise<Buffer> {
    const out = new ByteWriter(totalSize(ranges));
    const query = `SELECT bodies FROM (${this.pieces(segment, ranges)}) pieces`;
    await eachBytes(client, query, (bytes, start, end) => out.raw(bytes, start, end));
    if (out.at !== totalSize(ranges)) throw new Error(`Stored messages are missing from segment ${segment}`);
    return out.bytes;
  }

  /** A query for the `at` and `bodies` of each row's part of each range, in order. Only integers go into its text. */
  pieces(segment: number, ranges: readonly Range[]): string {
    const source = this.compacted.has(segment) ? `survivors WHERE segment = ${segment} AND` : `log_${segment} WHERE`;
    return piecesOf(source, ranges);
  }
}

/**
 * As `Log.pieces`, for a table and the start of a condition on it. No range has more rows than bytes, but without that
 * limit PostgreSQL would gather the rows by a bitmap and then sort them.
 */
export function piecesOf(source: string, ranges: readonly Range[]): string {
  return `
      SELECT greatest(start, at) AS at,
             CASE WHEN at >= start AND at + length(bodies) <= start + size THEN bodies
                  ELSE substring(bodies FROM start - at + 1 FOR size) END AS bodies
      FROM unnest('{${ranges.map((range) => range.offset)}}'::int[], '{${ranges.map((range) => range.size)}}'::int[])
             WITH ORDINALITY wanted (start, size, place),
           LATERAL (SELECT at, bodies FROM ${source} at < start + size
                      AND at >= (SELECT at FROM ${source} at <= start ORDER BY at DESC LIMIT 1)
                    ORDER BY at LIMIT size) held
      ORDER BY place`;
}

export function totalSize(ranges: readonly Range[]): number {
  return ranges.reduce((sum, range) => sum + range.size, 0);
}

/** Joins ranges that touch, repeat or lie within `gapBytes` of each other, given in order. */
export function coalesce(ranges: Iterable<Range>, gapBytes: number = 0): Range[] {
  const joined: Range[] = [];
  for (const { offset, size } of ranges) {
    const last = joined.at(-1);
    if (last && offset <= last.offset + last.size + gapBytes)
      last.size = Math.max(last.size, offset + size - last.offset);
    else joined.push({ offset, size });
  }
  return joined;
}
