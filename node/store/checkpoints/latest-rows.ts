import type pg from 'pg';

/**
 * A table with one row for each key, which checkpoints replace. A row is found by an id that is never used again: while
 * another's transaction stays open, finding it by its key would pass through every version that it has had since.
 */
export class LatestRows<Row extends object> {
  private readonly table: string;
  private readonly keyOf: (row: Row) => string;
  private readonly ids = new Map<string, number>();
  private nextId = 1;

  constructor(table: string, keyOf: (row: Row) => string) {
    this.table = table;
    this.keyOf = keyOf;
  }

  async load(client: pg.Client): Promise<Row[]> {
    const { rows } = await client.query<Row & { id: number }>(`SELECT * FROM ${this.table}`);
    for (const row of rows) {
      this.ids.set(this.keyOf(row), row.id);
      this.nextId = Math.max(this.nextId, row.id + 1);
    }
    return rows;
  }

  /** Removes the rows of the same keys, and stores those that `stay`. `types` are those of the columns. */
  async replace(
    client: pg.Client,
    rows: readonly Row[],
    stays: (row: Row) => boolean,
    types: Readonly<Record<keyof Row, string>>,
  ): Promise<void> {
    const old = rows.flatMap((row) => this.ids.get(this.keyOf(row)) ?? []);
    for (const row of rows) this.ids.delete(this.keyOf(row));
    const kept = rows.filter(stays);
    if (old.length + kept.length === 0) return;
    const ids = kept.map((row) => {
      this.ids.set(this.keyOf(row), this.nextId);
      return this.nextId++;
    });
    const columns = Object.keys(types) as (keyof Row & string)[];
    await client.query(
      `WITH replaced AS (DELETE FROM ${this.table} WHERE id = ANY ($1))
       INSERT INTO ${this.table} (id, ${columns})
       SELECT * FROM unnest($2::bigint[], ${columns.map((column, place) => `$${place + 3}::${types[column]}[]`)})`,
      [old, ids, ...columns.map((column) => kept.map((row) => row[column]))],
    );
  }
}
