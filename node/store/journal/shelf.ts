import { setImmediate as breathe } from 'node:timers/promises';
import type pg from 'pg';
import { selectBytes } from '../channel.ts';
import { type Block, StoredBlock } from './block.ts';
import { mayHoldIds } from './filters.ts';
import type { MessageId } from './stays.ts';
import { tableName } from './tables.ts';

/** So that decoding them holds up the event loop for a few milliseconds at most. */
export const BLOCKS_PER_READ = 12;
const CACHED_BYTES_MAX = 2 ** 25;

/** Where a block lies, for as long as the snapshot lasts. */
export interface Spot {
  readonly table: string;
  readonly ctid: string;
  readonly ended: number;
}

/** The stored blocks, as one snapshot of the database has them. */
export class Shelf {
  private readonly client: pg.Client;
  private readonly tables: readonly string[];
  private readonly cache = new Map<string, Block>();
  private cachedBytes = 0;

  static async open(client: pg.Client): Promise<Shelf> {
    const { rows } = await client.query<{ id: number }>('SELECT id FROM journal_tables');
    return new Shelf(client, rows.map(tableName));
  }

  private constructor(client: pg.Client, tables: readonly string[]) {
    this.client = client;
    this.tables = tables;
  }

  /** Newest first. */
  latest(condition: string, count: number): Promise<Spot[]> {
    return this.find(condition, `ORDER BY ended DESC LIMIT ${count}`);
  }

  /** Each block that may hold a record of these messages. */
  async *withIds(ids: readonly MessageId[]): AsyncIterable<Block> {
    const spots = await this.find(mayHoldIds(ids), '');
    for (let start = 0; start < spots.length; start += BLOCKS_PER_READ) {
      for (const block of await this.read(spots.slice(start, start + BLOCKS_PER_READ))) {
        yield block;
        await breathe();
      }
    }
  }

  /** In no particular order. */
  async read(spots: readonly Spot[]): Promise<Block[]> {
    const blocks = spots.flatMap(({ table, ctid }) => this.cache.get(table + ctid) ?? []);
    const lacking = spots.filter(({ table, ctid }) => !this.cache.has(table + ctid));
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
    if (this.tables.length === 0) return [];
    const parts = this.tables.map((table) => `SELECT '${table}'::text AS table, ctid, * FROM ${table}`);
    const { rows } = await this.client.query<Spot>(
      `SELECT "table", ctid, ended_ms AS ended FROM (${parts.join(' UNION ALL ')}) AS blocks WHERE ${condition} ${order}`,
    );
    return rows;
  }
}
