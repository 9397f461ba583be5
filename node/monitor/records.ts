import type pg from 'pg';
import type { Logger } from 'pino';
import { Refusal } from '../message/index.ts';
import { escaped, PeriodTables, type Store, storable } from '../store/index.ts';

const PENDING_MAX = 20_000;
const ROWS_PER_INSERT = 2000;
const PRUNE_EVERY_MS = 3_600_000;
const READINGS_MAX = 64;

/** Runs the monitor's SQL on a connection of its own, where a failure or a wait touches nothing else. */
export function aside<Result>(store: Store, work: (client: pg.Client) => Promise<Result>): Promise<Result> {
  return store.search(async (client) => {
    await client.query("SET statement_timeout = '30s'; SET lock_timeout = '1s'");
    return work(client);
  });
}

/** A pattern for the keys in any of these branches. */
export function within(branches: readonly string[]): string {
  return `^(${branches.map(escaped).join('|')})(\\.|$)`;
}

export interface RecordsOptions {
  /** Of the tables, whose columns are the rows' keys in snake case. */
  readonly prefix: string;
  readonly periodMs: number;
  readonly keepMs: () => number;
  readonly log: Logger;
  /** Removes what is kept elsewhere for as long. */
  readonly alsoPrune?: (client: pg.Client, before: Date) => Promise<unknown>;
}

/** Rows that wait in memory until the database takes them, and go when the table of their period is dropped. */
export class Records<Row extends { readonly at: Date }> {
  /** Writes that failed, and rows that were given up because too many waited. */
  failures = 0;
  dropped = 0;
  private readonly options: RecordsOptions;
  private pending: Row[] = [];
  private isPressing = false;
  private writing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;
  private reading: Promise<unknown> = Promise.resolve();
  private readings = 0;
  private prunedAt = Number.NEGATIVE_INFINITY;
  private fault: string | undefined;

  constructor(options: RecordsOptions) {
    this.options = options;
  }

  /** Nothing older is shown, although its table may still be there. */
  get keptSince(): number {
    return Date.now() - this.options.keepMs();
  }

  /** Rows that are not pressing wait for others, for a reading or for a stop. */
  add(rows: readonly Row[], isPressing = true): void {
    this.isPressing ||= isPressing;
    this.pending.push(...rows);
    this.dropped += this.pending.splice(0, this.pending.length - PENDING_MAX).length;
  }

  flushIfDue(store: Store): void {
    if (this.isPressing || this.prunes) void this.flush(store);
  }

  /** Never rejects: what could not be written waits for the next call. */
  flush(store: Store): Promise<void> {
    this.next ??= this.writing.then(() => {
      this.next = undefined;
      this.writing = this.write(store);
      return this.writing;
    });
    return this.next;
  }

  /**
   * Runs the query that `textOver` makes of one for all rows from `since` on, and some older. Readings take turns, as
   * each has a connection, and the node must still get its own.
   */
  async read<Result extends object>(
    store: Store,
    since: number,
    textOver: (rows: string) => string,
    values: unknown[],
  ): Promise<Result[]> {
    if (this.readings >= READINGS_MAX) {
      const { prefix } = this.options;
      throw new Refusal('limit-exceeded', `${READINGS_MAX} readings of the ${prefix} are waiting; try again later`);
    }
    this.readings++;
    const found = Promise.all([this.reading, this.flush(store)]).then(() =>
      aside(store, async (client) => client.query<Result>(textOver(await this.union(client, since)), values)),
    );
    this.reading = Promise.allSettled([found]).then(() => this.readings--);
    return (await found).rows;
  }

  private get prunes(): boolean {
    return performance.now() - this.prunedAt >= PRUNE_EVERY_MS;
  }

  private async union(client: pg.Client, since: number): Promise<string> {
    const tables = await this.load(client);
    const first = tables.periodOf(Math.max(since, this.keptSince));
    const names = [...tables.periods].filter((period) => period >= first).map((period) => tables.table(period));
    return [`${this.options.prefix}_template`, ...names].map((name) => `SELECT * FROM ${name}`).join(' UNION ALL ');
  }

  private async write(store: Store): Promise<void> {
    const { prefix, log } = this.options;
    const { prunes } = this;
    if (this.pending.length === 0 && !prunes) return;
    try {
      await aside(store, async (client) => {
        // First, as the rows may find no room until it is done.
        if (prunes) await this.prune(client, await this.load(client));
        const tables = await this.load(client);
        while (this.pending.length > 0) await this.insertSome(client, tables);
        this.isPressing = false;
      });
      this.fault = undefined;
    } catch (error) {
      const cause = (error as Error).message;
      if (cause !== this.fault) log.warn({ cause }, `the monitor could not write its ${prefix}, and will try again`);
      this.fault = cause;
      this.failures++;
    }
  }

  private async insertSome(client: pg.Client, tables: PeriodTables): Promise<void> {
    const time = (this.pending[0] as Row).at.getTime();
    const isOfPeriod = ({ at }: Row): boolean => tables.periodOf(at.getTime()) === tables.periodOf(time);
    const rows = new Set(this.pending.slice(0, ROWS_PER_INSERT).filter(isOfPeriod));
    const table = await tables.tableFor(client, time);
    await client.query(
      `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1) ON CONFLICT DO NOTHING`,
      [JSON.stringify([...rows].map(toColumns), wellFormed)],
    );
    this.pending = this.pending.filter((row) => !rows.has(row));
  }

  /** Unlike the store's own drops, these take no lock that a checkpoint needs. A backup only delays its own. */
  private async prune(client: pg.Client, tables: PeriodTables): Promise<void> {
    const { keptSince } = this;
    this.prunedAt = performance.now();
    await this.options.alsoPrune?.(client, new Date(keptSince));
    for (const period of tables.periods) {
      if (period >= tables.periodOf(keptSince)) continue;
      await client.query(
        `DO $$ BEGIN DROP TABLE ${tables.table(period)}; EXCEPTION WHEN lock_not_available THEN END $$`,
      );
    }
  }

  private async load(client: pg.Client): Promise<PeriodTables> {
    const tables = new PeriodTables(this.options.prefix, this.options.periodMs);
    await tables.load(client);
    return tables;
  }
}

function toColumns(row: object): object {
  const column = (key: string): string => key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return Object.fromEntries(Object.entries(row).map(([key, value]) => [column(key), value]));
}

/** A zero byte or half of a surrogate pair would have PostgreSQL refuse the row, and all that wait behind it. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? Buffer.from(storable(value)).toString() : value;
}
