import { setImmediate as breathe } from 'node:timers/promises';
import type pg from 'pg';
import { selectBytes } from '../database/copy.ts';
import { Backlog } from './backlog.ts';
import { type Block, StoredBlock } from './block.ts';
import { mayHoldIds } from './filters.ts';
import type { MessageId } from './stays.ts';
import { tableName } from './tables.ts';

/** So that decoding them holds up the event loop for a few milliseconds at most. */
export const BLOCKS_PER_READ = 12;
/** A page has an eighth of a block's records at most. */
export const PAGES_PER_READ = 4 * BLOCKS_PER_READ;
const CACHED_BYTES_MAX = 2 ** 25;

/** Where a block lies, for as long as the snapshot lasts. */
export interface Spot {
  readonly table: string;
  readonly ctid: string;
  readonly ended: number;
}

/** The stored blocks and the backlog's pages, as one snapshot of the database has them. */
export class Shelf {
  private readonly client: pg.Client;
  private readonly tables: readonly string[];
  private readonly backlog: Backlog;
  private readonly cache = new Map<string, Block>();
  private cachedBytes = 0;

  static async open(client: pg.Client, backlog: Backlog): Promise<Shelf> {
    const { rows } = await client.query<{ id: number }>('SELECT id FROM journal_tables');
    return new Shelf(client, rows.map(tableName), backlog);
  }

  private constructor(client: pg.Client, tables: readonly string[], backlog: Backlog) {
    this.client = client;
    this.tables = tables;
    this.backlog = backlog;
  }

  /** Newest first, with all that are as new as the last. */
  latest(condition: string, count: number): Promise<Spot[]> {
    return this.find(condition, `ORDER BY ended DESC FETCH FIRST ${count} ROWS WITH TIES`);
  }

  /** Each block that may hold a record of these messages. */
  async *withIds(ids: readonly MessageId[]): AsyncIterable<Block> {
    const spots = await this.find(mayHoldIds(ids), `ORDER BY "table" = '${Backlog.table}'`);
    while (spots[0]) {
      for (const block of await this.read(spots.splice(0, isPage(spots[0]) ? PAGES_PER_READ : BLOCKS_PER_READ))) {
        yield block;
        await breathe();
      }
    }
  }

  /** In no particular order. */
  async read(spots: readonly Spot[]): Promise<Block[]> {
    const pages = spots.filter(isPage).map(({ ctid }) => ctid);
    const cached = spots.flatMap(({ table, ctid }) => this.cache.get(table + ctid) ?? []);
    const blocks = [...cached, ...(await this.backlog.read(this.client, pages))];
    const lacking = spots.filter((spot) => !isPage(spot) && !this.cache.has(spot.table + spot.ctid));
    if (lacking.length === 0) return blocks;
    const parts = lacking.map(
      ({ table, ctid }, place) => `SELECT ${place}, records FROM ${table} WHERE ctid = '${ctid}'`,
    );
    const query = `SELECT records FROM (${parts.join(' UNION ALL ')}) AS blocks (place, records) ORDER BY place`;
    for (const [place, bytes] of (await selectBytes(this.client, query)).entries()) {
      const { table, ctid } = lacking[place] as Spot;
      const block = new StoredBlock(bytes);
      this.cachedBytes += bytes.length;
      if (this.cachedBytes <= CACHED_BYTES_MAX) this.cache.set(table + ctid, block);
      blocks.push(block);
    }
    return blocks;
  }

  private async find(condition: string, order: string): Promise<Spot[]> {
    const columns = 'ctid, started_ms, ended_ms, ids, id_filter, envelope_filter';
    const parts = [Backlog.blocks, ...this.tables.map((table) => `SELECT '${table}'::text, ${columns} FROM ${table}`)];
    const { rows } = await this.client.query<Spot>(
      `SELECT "table", ctid, ended_ms AS ended FROM (${parts.join(' UNION ALL ')}) AS blocks WHERE ${condition} ${order}`,
    );
    return rows;
  }
}

export function isPage({ table }: Spot): boolean {
  return table === Backlog.table;
}
