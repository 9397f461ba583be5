import { addressKey } from '../../message/index.ts';
import type { Context, Row, Table } from '../step.ts';
import { MARS_TABLES, type MarsTableName, storedName } from './columns.ts';

export type Tables = Context['table'];

/** A row under the columns' right names. Tables can be changed by other means than the import, so it may be faulty. */
export class MarsRow {
  readonly problem: string | undefined;
  private readonly cells = new Map<string, string>();

  constructor(table: MarsTableName, row: Row, index: number) {
    const given = new Map(Object.entries(row).map(([title, cell]) => [title.toUpperCase(), cell.trim()]));
    for (const { name, titles, isRequired, read } of MARS_TABLES[table].columns) {
      const cell = [name, ...titles].map((title) => given.get(title)).find(Boolean) ?? '';
      this.cells.set(name, cell);
      try {
        if (cell) this.cells.set(name, read(cell));
        else if (isRequired) throw new Error('it is empty; give it a value');
      } catch (error) {
        this.problem ??= `row ${index + 1} of the table ${storedName(table)}, ${name}: ${(error as Error).message}`;
      }
    }
  }

  cell(column: string): string {
    return this.cells.get(column) ?? '';
  }

  /** A comma-separated cell. */
  list(column: string): string[] {
    return this.cell(column)
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean);
  }

  /** Throws its problem, if it has one. */
  checked(): this {
    if (this.problem) throw new Error(this.problem);
    return this;
  }
}

/** Works something out from a table's rows, once for each revision. A table that is missing is empty. */
export function derived<Value>(name: MarsTableName, derive: (rows: MarsRow[]) => Value): (tables: Tables) => Value {
  const known = new WeakMap<Table, Value>();
  return (tables) => {
    const table = tables(storedName(name));
    if (!table) return derive([]);
    if (!known.has(table))
      known.set(table, derive(Array.from(table.rows(), (row, index) => new MarsRow(name, row, index))));
    return known.get(table) as Value;
  };
}

export function groupedBy(rows: readonly MarsRow[], keyOf: (row: MarsRow) => string): Map<string, MarsRow[]> {
  const groups = new Map<string, MarsRow[]>();
  for (const row of rows) {
    const group = groups.get(keyOf(row));
    if (group) group.push(row);
    else groups.set(keyOf(row), [row]);
  }
  return groups;
}

const bindings = derived('bindings', (rows) => groupedBy(rows, (row) => row.cell('NAME')));
const systems = derived('systems', (rows) => groupedBy(rows, (row) => addressKey(row.cell('ADDRESS'))));

export const propertiesBySystem = derived('properties', (rows) => groupedBy(rows, (row) => row.cell('SYS_ID')));

/** The address that a name of the tables is bound to, or else the name. `broker` is this node's own prefix. */
export function bound(tables: Tables, name: string, broker?: string): string {
  const address = bindings(tables).get(name)?.[0]?.checked().cell('ADDRESS');
  return address ?? (broker && name.startsWith(`${broker}:`) ? bound(tables, name.slice(broker.length + 1)) : name);
}

/** Among an address's systems, it means that its headers are believed. */
export const ANY_SYSTEM = '*';

/** The `SYS_ID`s under which an address may act. */
export function systemsOf(tables: Tables, address: string): string[] {
  return (systems(tables).get(addressKey(address)) ?? []).flatMap((row) => row.list('SYS_ID'));
}

/** The system that a caller is: the one that it claims, or its only one. Undefined if it may not be that. */
export function systemAmong(allowed: readonly string[], claimed: string): string | undefined {
  if (allowed.includes(ANY_SYSTEM) || allowed.includes(claimed)) return claimed;
  return claimed === '' && allowed.length === 1 ? allowed[0] : undefined;
}
