import { hash } from 'node:crypto';
import type pg from 'pg';
import type { Channel } from './database/channel.ts';
import { PeriodTables } from './periods.ts';

export const DUPLICATE_WINDOW_MS = 86_400_000;

const PERIOD_MS = DUPLICATE_WINDOW_MS / 4;
const FILTER_WORDS = 2 ** 21;
const KEYS_PER_READ = 20_000;
const NO_OWNER = '00000000';

/** What the database said about some keys. It holds until more keys move there from memory. */
export interface Lookup {
  readonly generation: number;
  readonly seen: ReadonlyMap<string, boolean>;
}

export interface DatedKey {
  readonly key: string;
  readonly seen: number;
}

/** The first 32 bits of all the duplicate keys of a subscriber, by which they are found when it moves. */
export function keyPrefix(ownerKey: string): string {
  return hash('sha256', ownerKey).slice(0, 8);
}

/** 128 bits, as hex, that stand for one subscriber's duplicate id. */
export function duplicateKey(ownerKey: string, id: string, prefix: string = keyPrefix(ownerKey)): string {
  return prefix + hash('sha256', `${ownerKey} ${id}`).slice(0, 24);
}

/** Schema 1 had the hash alone. Such a key is kept without its owner, and a filter does not look at that part. */
export function fromFirstSchema(key: string): string {
  return NO_OWNER + key.slice(0, 24);
}

/** A key passes the filters four times, and `parseInt` would need a new string for each. */
function hexAt(key: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const code = key.charCodeAt(at);
    value = (value << 4) | ((code & 15) + 9 * (code >> 6));
  }
  return value;
}

/** A Bloom filter of fixed size. When it fills up, more keys are looked up; none is missed. */
class Filter {
  /** Whether it has every key of its table. */
  complete = false;
  private readonly words = new Int32Array(FILTER_WORDS);

  add(key: string): void {
    (this.words[Filter.word(key)] as number) |= Filter.bits(key);
  }

  mayHave(word: number, bits: number): boolean {
    return !this.complete || ((this.words[word] as number) & bits) === bits;
  }

  static word(key: string): number {
    return hexAt(key, 8, 14) % FILTER_WORDS;
  }

  static bits(key: string): number {
    const source = hexAt(key, 14, 19);
    return (1 << source) | (1 << (source >> 5)) | (1 << (source >> 10)) | (1 << (source >> 15));
  }
}

/** The duplicate keys of the last day: the newest in memory, the rest in tables behind filters. */
export class Duplicates {
  /** Keys that no finished checkpoint has, committed or not. */
  private readonly recent = new Set<string>();
  /** When those of them were first seen that came from another node. */
  private readonly earlier = new Map<string, number>();
  private readonly tables = new PeriodTables('duplicates', PERIOD_MS);
  /** For each table that lookups use. */
  private readonly filters = new Map<number, Filter>();
  private readonly reader: Channel;
  private generation = 0;

  constructor(reader: Channel) {
    this.reader = reader;
  }

  async load(client: pg.Client): Promise<void> {
    await this.tables.load(client);
    for (const period of this.tables.periods) this.filters.set(period, new Filter());
    this.dropOldFilters();
  }

  /** Fills the filters after a start, in short reads. Until then every key is looked up. */
  async fillFilters(channel: Channel): Promise<void> {
    for (const [period, filter] of [...this.filters]) {
      for (let after: string | undefined = '0'.repeat(32); after; ) {
        const { rows }: pg.QueryResult<{ keys: string | null }> = await channel.run((client) =>
          client.query(
            `SELECT replace(string_agg(key::text, ',' ORDER BY key), '-', '') AS keys
             FROM (SELECT key FROM ${this.tables.table(period)} WHERE key > $1 ORDER BY key LIMIT $2) run`,
            [after, KEYS_PER_READ],
          ),
        );
        const keys: string[] = rows[0]?.keys?.split(',') ?? [];
        for (const key of keys) filter.add(key);
        after = this.filters.has(period) ? keys.at(-1) : undefined;
      }
      filter.complete = true;
    }
  }

  remember(key: string, seen: number | undefined): void {
    this.recent.add(key);
    if (seen !== undefined) this.earlier.set(key, seen);
  }

  /** Whether the key is a repeat, or `undefined` if it must be looked up first. */
  isRepeat(key: string, lookup: Lookup | undefined): boolean | undefined {
    if (this.recent.has(key)) return true;
    const word = Filter.word(key);
    const bits = Filter.bits(key);
    for (const filter of this.filters.values()) {
      if (filter.mayHave(word, bits)) return lookup?.generation === this.generation ? lookup.seen.get(key) : undefined;
    }
    return false;
  }

  /** Asks the database about those keys that need it. */
  lookUp(candidates: readonly string[]): Promise<Lookup> {
    return this.reader.run(async (client) => {
      const keys = candidates.filter((key) => this.isRepeat(key, undefined) === undefined);
      const seen = new Map(keys.map((key) => [key, false]));
      const queries = [...this.filters.keys()].map(
        (period) => `SELECT wanted AS key FROM unnest($1::uuid[]) wanted,
          LATERAL (SELECT FROM ${this.tables.table(period)}
                   WHERE key IN (wanted, overlay(wanted::text PLACING '${NO_OWNER}' FROM 1)::uuid) AND seen > $2 LIMIT 1) found`,
      );
      if (keys.length > 0) {
        const since = new Date(Date.now() - DUPLICATE_WINDOW_MS);
        const { rows } = await client.query<{ key: string }>(queries.join(' UNION ALL '), [`{${keys}}`, since]);
        for (const { key } of rows) seen.set(key.replaceAll('-', ''), true);
      }
      return { generation: this.generation, seen };
    });
  }

  /** The keys with this prefix, in runs. A table has a key twice if its subscriber has left and come back. */
  async *ownedBy(prefix: string, runLength: number): AsyncIterable<DatedKey[]> {
    const recent = [...this.recent].filter((key) => key.startsWith(prefix));
    const dated = recent.map((key) => ({ key, seen: this.earlier.get(key) ?? Date.now() }));
    for (let start = 0; start < dated.length; start += runLength) yield dated.slice(start, start + runLength);
    for (const period of [...this.filters.keys()]) {
      for (let after: string | undefined = prefix.padEnd(32, '0'); after; ) {
        const { rows }: pg.QueryResult<DatedKey> = await this.reader.run((client) =>
          client.query(
            `SELECT replace(key::text, '-', '') AS key, (extract(epoch FROM max(seen)) * 1000)::bigint AS seen
             FROM ${this.tables.table(period)} stored WHERE key > $1 AND key <= $2 AND seen > $3
             GROUP BY stored.key ORDER BY stored.key LIMIT $4`,
            [after, prefix.padEnd(32, 'f'), new Date(Date.now() - DUPLICATE_WINDOW_MS), runLength],
          ),
        );
        if (rows.length > 0) yield rows;
        after = rows.length === runLength && this.filters.has(period) ? rows.at(-1)?.key : undefined;
      }
    }
  }

  /** Part of a checkpoint. In key order, neighbouring inserts share index pages. */
  async write(client: pg.Client, keys: readonly string[], at: number): Promise<void> {
    if (keys.length === 0) return;
    const times = this.earlier.size > 0 ? keys.map((key) => this.earlier.get(key) ?? at) : [];
    await client.query(
      `INSERT INTO ${await this.tables.tableFor(client, at)}
       SELECT key, coalesce(to_timestamp(ms / 1000.0), $2) FROM unnest($1::uuid[], $3::bigint[]) AS keys (key, ms) ORDER BY key`,
      [`{${keys}}`, new Date(at), `{${times}}`],
    );
  }

  /** Called between lookups, once a checkpoint has committed these keys. */
  written(keys: readonly string[], at: number): void {
    this.dropOldFilters();
    if (keys.length === 0) return;
    const period = this.tables.periodOf(at);
    const filter = this.filters.get(period) ?? Object.assign(new Filter(), { complete: true });
    this.filters.set(period, filter);
    for (const key of keys) {
      filter.add(key);
      this.recent.delete(key);
      this.earlier.delete(key);
    }
    this.generation++;
  }

  /** A table goes a period after its filter, so no lookup still names it. */
  dropOld(client: pg.Client, epoch: string): Promise<void> {
    const oldestInUse = Math.min(...this.filters.keys()) * PERIOD_MS;
    return this.tables.dropBefore(client, epoch, Math.min(oldestInUse, Date.now() - DUPLICATE_WINDOW_MS - PERIOD_MS));
  }

  private dropOldFilters(): void {
    const oldest = this.tables.periodOf(Date.now() - DUPLICATE_WINDOW_MS);
    for (const period of this.filters.keys()) if (period < oldest) this.filters.delete(period);
  }
}
