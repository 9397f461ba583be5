import { useMemo } from 'react';
import { type Answer, type Request, useApi } from '../api/index.ts';
import { useMay } from '../shell/index.ts';
import { useStored } from './stored.ts';

export type Row = Readonly<Record<string, string>>;
export type MarsName = Request<'PUT /api/mars/tables/{table}'>['params']['table'];
type Layout = Answer<'GET /api/mars/columns'>[string];

/** An import takes an apostrophe off wherever a formula may start. */
const FORMULA = /(?<=^|[;,\t\r\n])([ "]*)(?='*[=+\-@])/g;

/** A table as the pages show and change it. */
export interface Sheet {
  name: string;
  /** Set for a table of MARS, whose import checks each cell. */
  mars: MarsName | undefined;
  key: readonly string[];
  columns: readonly string[];
  required: readonly string[];
  rows: readonly Row[];
  tag: string | undefined;
  fromConfig: boolean;
  mayChange: boolean;
}

export function cellOf(row: Row | undefined, column: string): string {
  return (row && Object.hasOwn(row, column) && row[column]) || '';
}

export function keyOf({ key }: Sheet, row: Row): string[] {
  return key.map((column) => cellOf(row, column).trim());
}

/** MARS spells some titles in several ways, and in any case. */
function spellingOf(layout: Layout | undefined): (title: string) => string {
  const names = new Map(layout?.columns.flatMap(({ name, titles }) => [name, ...titles].map((each) => [each, name])));
  return (title) => names.get(title.toUpperCase()) ?? title;
}

/** A table of MARS that has not been imported yet is empty. */
export function useSheet(name: string): { data: Sheet | undefined; error: Error | null; refetch(): unknown } {
  const layouts = useApi('GET /api/mars/columns');
  const isMars = name.startsWith('mars-');
  const otherwise = isMars ? { name, key: [], fromConfig: false } : undefined;
  const stored = useStored('tables', name, { otherwise });
  const isAdministrator = useMay()('administrator');
  const data = useMemo(() => {
    if (!stored.data || !layouts.data) return undefined;
    const { entry, tag } = stored.data;
    const [mars, layout] = Object.entries(layouts.data).find(([each]) => `mars-${each}` === name) ?? [];
    const spell = spellingOf(layout);
    const rows = (entry.rows ?? []).map((row) =>
      Object.fromEntries(Object.entries(row).map(([title, cell]) => [spell(title), String(cell)])),
    );
    const key = layout?.key ?? entry.key;
    const columns = new Set(layout?.columns.map((column) => column.name) ?? key);
    for (const row of rows) for (const title in row) columns.add(title);
    return {
      name,
      mars: mars as MarsName | undefined,
      key,
      columns: [...columns],
      required: layout?.columns.filter(({ isRequired }) => isRequired).map((column) => column.name) ?? [],
      rows,
      tag,
      fromConfig: entry.fromConfig,
      mayChange: isAdministrator && !entry.fromConfig,
    };
  }, [name, stored.data, layouts.data, isAdministrator]);
  return {
    data,
    error: stored.error ?? layouts.error,
    refetch: () => Promise.all([stored.refetch(), layouts.refetch()]),
  };
}

export function toCsv(columns: readonly string[], rows: readonly Row[]): Blob {
  const line = (cells: readonly string[]): string =>
    `${cells.map((cell) => `"${cell.replace(FORMULA, "$1'").replaceAll('"', '""')}"`)}\n`;
  const lines = rows.map((row) => line(columns.map((column) => cellOf(row, column))));
  return new Blob([line(columns), ...lines], { type: 'text/csv' });
}

export function mentions(row: Row, search: string): boolean {
  return Object.values(row).join('\n').toLowerCase().includes(search.toLowerCase());
}
