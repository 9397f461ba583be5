import { ROWS_MAX, type Row, rowProblems, rowSchema } from '../../flows/index.ts';
import { Refusal } from '../../message/index.ts';
import { typedText, unguardFormulas } from './cells.ts';
import { eachRecord, findHeader, HEADER_ROW_MAX } from './records.ts';

export const NO_ROWS = 'The file has no row below its header; to empty a table, store it with "rows: []"';

/** The rows of a CSV file whose header has the key columns. Throws a refusal that names the first fault. */
export async function readTable(bytes: Uint8Array, key: readonly string[], encoding = 'utf-8'): Promise<Row[]> {
  const titlesOf = (cells: readonly string[]): string[] => cells.map((cell) => titleOf(cell, key));
  const header = await findHeader(bytes, encoding, (cells) => {
    const titles = titlesOf(cells);
    return key.every((column) => titles.includes(column)) ? titles.length : 0;
  });
  if (!header) {
    throw new Refusal(
      'malformed',
      `None of the first ${HEADER_ROW_MAX} rows has the titles ${key.join(', ')}; add a header`,
    );
  }
  const [headerRow, titles] = [header.row, titlesOf(header.cells)];
  const twice = titles.find((title, place) => title && titles.indexOf(title) < place);
  if (twice) throw faultAt(headerRow, `the column "${twice}" stands twice; keep one`);
  const records: [cells: string[], row: number][] = [];
  const fault = await eachRecord(header, (cells, row) => {
    // Files that were joined repeat their header.
    const isData = cells.some((cell, place) => cell.trim() && titleOf(cell, key) !== titles[place]);
    const isFull = cells.filter(Boolean).length >= Math.max(titles.filter(Boolean).length, 2);
    if (isData && (row > headerRow || isFull)) records.push([cells, row]);
    return records.length <= ROWS_MAX;
  });
  if (fault) throw faultAt(fault.row, fault.text);
  if (records.length === 0) throw new Refusal('malformed', NO_ROWS);
  if (records.length > ROWS_MAX) throw new Refusal('too-large', `A table may have ${ROWS_MAX} rows`);
  const keyCells = Math.max(...key.map((column) => titles.indexOf(column))) + 1;
  for (const [cells, row] of records) {
    // A sort that took the header along leaves rows above it.
    if (row < headerRow) throw faultAt(row, 'it stands above the header; move the header to the top');
    if (cells.length < keyCells) throw faultAt(row, 'it ends before its key does; complete or remove it');
  }
  const rows = records.map(([cells, row]) => rowOf(titles, cells, row));
  for (const { path, text } of rowProblems({ key, rows }, (index) => `row ${records[index]?.[1]}`)) {
    if (path.length === 1) throw new Refusal('too-large', text);
    throw faultAt(records[path[1] as number]?.[1], text);
  }
  return rows;
}

function rowOf(titles: readonly string[], cells: readonly string[], row: number): Row {
  if (cells.some((cell, place) => !titles[place] && cell.trim())) {
    throw faultAt(row, 'a value stands in a column with no title; give it one, or put the cell in quotes');
  }
  const pairs = titles.flatMap((title, place) => {
    try {
      return title ? [[title, unguardFormulas(typedText(cells[place] ?? '')).trim()]] : [];
    } catch (error) {
      throw faultAt(row, `${title}: ${(error as Error).message}`);
    }
  });
  const { data, error } = rowSchema.safeParse(Object.fromEntries(pairs));
  if (data) return data;
  throw faultAt(row, [...(error.issues[0]?.path ?? []), error.issues[0]?.message].join(': '));
}

/** In lower case, but for the key columns, which are spelled as the table has them. */
function titleOf(cell: string, key: readonly string[]): string {
  const title = cell.trim().toLowerCase();
  return key.find((column) => column.toLowerCase() === title) ?? title;
}

function faultAt(row: number | undefined, text: string): Refusal {
  return new Refusal('malformed', `row ${row}: ${text}`);
}
