import { randomUUID } from 'node:crypto';
import type pg from 'pg';
import { fencedUnlessBusy } from '../database/channel.ts';
import type { Backlog } from './backlog.ts';
import { OpenBlock, ROWS_MAX } from './block.ts';
import { indexEnvelopes, indexIds } from './filters.ts';
import type { Retention, Rule } from './retention.ts';

/** A table is open for this part of its rule's time, so a record outlives that time by no more. */
const TABLES_PER_RULE = 12;
const OPEN_MS_MIN = 1000;
const PIECE_ROWS_MAX = ROWS_MAX / 2;
const PIECES_MAX = 512;
const BUSY_RETRY_MS = 1000;

interface Table {
  readonly id: number;
  readonly rule: string;
  readonly closesAt: number;
  /** The latest small blocks once more, joined, to take their place when they have grown to a whole one. */
  pieces?: { readonly name: string; readonly joined: OpenBlock; count: number } | undefined;
  busyUntil?: number;
  /** How far the backlog has been indexed for its dropping. */
  indexedSeq?: number;
}

/** Writes blocks into the table that is open for their rule, and drops the tables whose time is up. */
export class Tables {
  private readonly retention: Retention;
  private readonly backlog: Backlog;
  private tables: Table[] = [];

  constructor(retention: Retention, backlog: Backlog) {
    this.backlog = backlog;
    this.retention = retention;
  }

  /**
   * A table that was opened under a longer time, or under a rule that has gone, closes now. Should it be the clock that is
   * behind, the table closes no sooner than its last record.
   */
  async load(client: pg.Client): Promise<void> {
    const now = Date.now();
    const { rows } = await client.query<Table>('SELECT id, rule, closes_ms AS "closesAt" FROM journal_tables');
    this.tables = rows;
    for (const table of rows) {
      const rule = this.retention.rules.find(({ name }) => name === table.rule);
      if (table.closesAt <= now + (rule ? openMsOf(rule) : 0)) continue;
      const closed = await client.query<Table>(
        `UPDATE journal_tables SET closes_ms = greatest($1, (SELECT max(ended_ms) FROM ${tableName(table)}))
         WHERE id = $2 RETURNING closes_ms AS "closesAt"`,
        [now, table.id],
      );
      Object.assign(table, closed.rows[0]);
    }
  }

  /** A quiet node writes a few records at each checkpoint. Left so, they would make a search read very many rows. */
  async write(client: pg.Client, rule: Rule, block: OpenBlock): Promise<void> {
    const table = await this.openFor(client, rule);
    if (block.isFull || block.rows >= PIECE_ROWS_MAX) return insert(client, table, block);
    table.pieces ??= { name: randomUUID(), joined: new OpenBlock(), count: 0 };
    const { name, joined } = table.pieces;
    joined.append(block);
    if (++table.pieces.count < PIECES_MAX && joined.rows < PIECE_ROWS_MAX && !joined.isFull) {
      return insert(client, table, block, name);
    }
    table.pieces = undefined;
    await client.query(`DELETE FROM ${tableName(table)} WHERE ended_ms >= $1 AND piece_of = $2`, [
      joined.started,
      name,
    ]);
    return insert(client, table, joined);
  }

  /** One that another user of the database holds is left for later. So is one whose backlog takes more turns. */
  async dropOld(client: pg.Client, epoch: string): Promise<void> {
    const now = Date.now();
    for (const table of this.tables) {
      if (table.closesAt <= now) table.pieces = undefined;
      if (now < Math.max(table.closesAt + this.retention.named(table.rule).keepMs, table.busyUntil ?? 0)) continue;
      const indexedSeq = await this.backlog.index(client, epoch, table.closesAt, table.indexedSeq ?? 0);
      table.indexedSeq = indexedSeq ?? Number.MAX_SAFE_INTEGER;
      if (indexedSeq !== undefined) return;
      const name = tableName(table);
      const isDropped = await fencedUnlessBusy(client, epoch, () =>
        client.query(`LOCK ${name} NOWAIT; DROP TABLE ${name}; DELETE FROM journal_tables WHERE id = ${table.id}`),
      );
      if (isDropped) this.tables = this.tables.filter((other) => other !== table);
      else table.busyUntil = now + BUSY_RETRY_MS * (1 + Math.random());
    }
  }

  private async openFor(client: pg.Client, rule: Rule): Promise<Table> {
    const now = Date.now();
    // One that was opened while the clock was ahead would take records, and keep them, until that time came.
    const open = this.tables.find(
      ({ rule: name, closesAt }) => name === rule.name && closesAt > now && closesAt <= now + openMsOf(rule),
    );
    if (open) return open;
    const { rows } = await client.query<Table>(
      'INSERT INTO journal_tables (rule, closes_ms) VALUES ($1, $2) RETURNING id, rule, closes_ms AS "closesAt"',
      [rule.name, now + openMsOf(rule)],
    );
    const table = rows[0] as Table;
    await client.query(`CREATE TABLE ${tableName(table)} (LIKE journal_template INCLUDING ALL)`);
    this.tables.push(table);
    return table;
  }
}

export function tableName({ id }: { readonly id: number }): string {
  return `journal_${id}`;
}

function openMsOf({ keepMs }: Rule): number {
  return Math.max(Math.ceil(keepMs / TABLES_PER_RULE), OPEN_MS_MIN);
}

async function insert(client: pg.Client, table: Table, block: OpenBlock, pieceOf?: string): Promise<void> {
  await client.query(`INSERT INTO ${tableName(table)} VALUES ($1, $2, $3, $4, $5, $6, $7)`, [
    block.started,
    block.ended,
    pieceOf,
    ...indexIds(block),
    indexEnvelopes(block),
    block.encode(),
  ]);
}
