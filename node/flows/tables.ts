import type { TableDefinition } from '../directory/index.ts';
import type { Row, Table } from './step.ts';

const indexed = new WeakMap<TableDefinition, Table>();
let revision = 0;

/** Keys compare with case, and without the spaces around them. */
function joined(parts: readonly string[]): string {
  return JSON.stringify(parts.map((part) => part.trim()));
}

export function keyOfRow(columns: readonly string[], row: Row): string {
  return joined(columns.map((column) => (Object.hasOwn(row, column) ? (row[column] as string) : '')));
}

/** An entry is replaced and never changed, so its index is made once. */
export function tableOf(definition: TableDefinition | undefined): Table | undefined {
  if (!definition) return undefined;
  const known = indexed.get(definition);
  if (known) return known;
  const { name, key: columns, rows } = definition;
  const index = new Map(rows.map((row) => [keyOfRow(columns, row), row]));
  const table: Table = {
    revision: ++revision,
    get(key) {
      if (key.length === columns.length) return index.get(joined(key));
      throw new Error(`the table ${name} has the key ${columns.join(', ')}; give one value for each of these`);
    },
    rows: () => rows,
  };
  indexed.set(definition, table);
  return table;
}
