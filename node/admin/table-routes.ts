import { z } from 'zod';
import type { TableDefinition } from '../directory/index.ts';
import { keyOfRow, ROWS_MAX, type Row, rowProblems, rowSchema } from '../flows/index.ts';
import { section } from '../notation/shapes.ts';
import { EntryStore } from './entries.ts';
import { ApiError } from './errors.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const CSV_BYTES_MAX = 2 ** 23;

const ofTable = section({ name: z.string() });
const rowCount = z.object({ rows: z.int().describe('How many the table has now') });
const givenRows = z.array(rowSchema).max(ROWS_MAX).default([]);

async function changeRows(
  request: ApiRequest,
  name: string,
  successor: (before: TableDefinition | undefined) => TableDefinition,
): Promise<z.output<typeof rowCount>> {
  const { after } = await new EntryStore(request, 'tables').change(name, (before) => {
    const table = successor(before as TableDefinition | undefined);
    for (const { text } of rowProblems(table)) throw new ApiError(400, text);
    return table;
  });
  return { rows: (after as TableDefinition).rows.length };
}

function edited(table: TableDefinition, put: readonly Row[], remove: readonly Row[]): TableDefinition {
  const { key, name } = table;
  const rows = new Map(table.rows.map((row) => [keyOfRow(key, row), row]));
  for (const [verb, given] of Object.entries({ remove, put })) {
    for (const { path, text } of rowProblems({ key, rows: given }, (index) => `${verb}[${index}]`)) {
      throw ApiError.of(400, [{ path: [verb, ...path.slice(1)], text }]);
    }
  }
  for (const row of remove) {
    if (!rows.delete(keyOfRow(key, row))) throw new ApiError(404, `The table ${name} has no row ${keyOfRow(key, row)}`);
  }
  for (const row of put) rows.set(keyOfRow(key, row), row);
  return { ...table, rows: [...rows.values()] };
}

export const tableRoutes: readonly Route[] = [
  route({
    method: 'PATCH',
    path: '/api/tables/{name}/rows',
    summary: 'Put and remove rows of a table by their keys, and leave the others',
    access: ['administrator'],
    params: ofTable,
    body: section({ put: givenRows, remove: givenRows.describe('Only their key columns count') }),
    answer: rowCount,
    handle(request) {
      const { params, body } = request;
      const store = new EntryStore(request, 'tables');
      return changeRows(request, params.name, (before) =>
        edited(store.existing(params.name, before) as TableDefinition, body.put, body.remove),
      );
    },
  }),
  route({
    method: 'PUT',
    path: '/api/tables/{name}/rows',
    summary: "Replace a table's rows with those of a CSV file",
    access: ['administrator'],
    params: ofTable,
    query: section({
      key: z.string().optional().describe('The key columns, comma-separated. With it, a new table is made'),
      encoding: z.string().max(40, 'name an encoding, such as windows-1251').optional(),
    }),
    rawBody: ['text/csv'],
    bodyBytesMax: CSV_BYTES_MAX,
    answer: rowCount,
    async handle(request) {
      const { params, query } = request;
      const store = new EntryStore(request, 'tables');
      const named = query.key?.split(',').map((column) => column.trim());
      const { key } = (
        named ? store.read({ key: named }, params.name) : store.existing(params.name)
      ) as TableDefinition;
      const { readTable } = await import('../config/csv/index.ts');
      const rows = await readTable(request.bytes, key, query.encoding);
      return changeRows(request, params.name, (before) => ({ ...before, name: params.name, key, rows }));
    },
  }),
];
