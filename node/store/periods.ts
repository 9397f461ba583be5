import type pg from 'pg';
import { fencedUnlessBusy } from './database/channel.ts';

/** The numbers of the tables `<prefix>_<number>`. */
export async function numberedTables(client: pg.Client, prefix: string): Promise<number[]> {
  const { rows } = await client.query<{ tablename: string }>(
    'SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename ~ $1',
    [`^${prefix}_[0-9]+$`],
  );
  return rows.map(({ tablename }) => Number(tablename.slice(prefix.length + 1)));
}

/** Tables of one shape, each for a period of time, so that old rows go by dropping a table. */
export class PeriodTables {
  /** The periods that have a table, by their number since 1970. */
  readonly periods = new Set<number>();
  private readonly prefix: string;
  private readonly periodMs: number;

  constructor(prefix: string, periodMs: number) {
    this.prefix = prefix;
    this.periodMs = periodMs;
  }

  async load(client: pg.Client): Promise<void> {
    for (const period of await numberedTables(client, this.prefix)) this.periods.add(period);
  }

  table(period: number): string {
    return `${this.prefix}_${period}`;
  }

  periodOf(time: number): number {
    return Math.floor(time / this.periodMs);
  }

  /** The table for a moment, created if need be. Others may use it once the caller's transaction has committed. */
  async tableFor(client: pg.Client, time: number): Promise<string> {
    const period = this.periodOf(time);
    if (!this.periods.has(period)) {
      await client.query(`CREATE TABLE ${this.table(period)} (LIKE ${this.prefix}_template INCLUDING ALL)`);
      this.periods.add(period);
    }
    return this.table(period);
  }

  /** Drops the tables that hold nothing as new as `time`. */
  async dropBefore(client: pg.Client, epoch: string, time: number): Promise<void> {
    for (const period of this.periods) {
      if (period >= this.periodOf(time)) continue;
      const dropped = await fencedUnlessBusy(client, epoch, () => client.query(`DROP TABLE ${this.table(period)}`));
      if (dropped) this.periods.delete(period);
    }
  }
}
