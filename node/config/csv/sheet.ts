import { finished } from 'node:stream/promises';
import { type CsvError, parse } from 'csv-parse';
import { Refusal } from '../../message/index.ts';
import { typedText, unguardFormulas } from './cells.ts';
import { type CellValue, type Column, type Layout, SUBSCRIBERS } from './columns.ts';
import { inSlices } from './slices.ts';

export const ROWS_MAX = 200_000;
export const PROBLEMS_MAX = 1000;
const DELIMITERS = [',', ';', '\t'];
const HEADER_ROW_MAX = 50;
const ROW_BYTES_MAX = 2 ** 20;
const CELLS_MAX = 20_000;
const CHUNK_BYTES = 2 ** 14;

export interface SheetProblem {
  /** As a spreadsheet counts them, from 1. */
  readonly row: number;
  /** The spreadsheet's letter, and the column's name. */
  readonly letter?: string | undefined;
  readonly column?: string | undefined;
  readonly text: string;
}

export interface Row {
  readonly row: number;
  /** Those that are not empty. */
  readonly values: ReadonlyMap<Column, CellValue>;
}

/** The rows of a CSV file that could be read, and the faults of the others. */
export class Sheet {
  readonly rows: Row[] = [];
  /** By their places. One without a title must stay empty. */
  readonly columns: (Column | undefined)[] = [];
  readonly problems: SheetProblem[] = [];
  /** Including those past the bound. */
  problemCount = 0;
  private delimiter = ',';
  private layout = SUBSCRIBERS;

  /** Throws a refusal if the bytes are no text, or the text has no header. */
  static async read(bytes: Uint8Array, encoding: string = 'utf-8', layout: Layout = SUBSCRIBERS): Promise<Sheet> {
    const text = decode(bytes, encoding);
    const [sepLine = '', named] = /^"?sep=(.)"?[,;\t]*(?:\r\n|\n|\r)/i.exec(text) ?? [];
    const content = Buffer.from(text.slice(sepLine.length));
    const header = await findHeader(content, named ? [named] : DELIMITERS, layout);
    const sheet = new Sheet();
    sheet.layout = layout;
    sheet.delimiter = header.delimiter;
    sheet.readHeader(header);
    if (sheet.problemCount > 0) return sheet;
    const fault = await eachRecord(content, header.delimiter, (cells, row) => {
      if (row > header.row) sheet.readRow(cells, row);
      else if (row < header.row) sheet.checkTitle(cells, row);
      return sheet.rows.length <= ROWS_MAX && sheet.problemCount <= ROWS_MAX;
    });
    if (sheet.rows.length > ROWS_MAX) throw new Refusal('too-large', `The file has over ${ROWS_MAX} rows; split it`);
    if (fault) sheet.report(fault.row, undefined, fault.text);
    return sheet;
  }

  report(row: number, where: Column | number | undefined, text: string): void {
    if (++this.problemCount > PROBLEMS_MAX) return;
    const place = typeof where === 'object' ? this.columns.indexOf(where) : (where ?? -1);
    const column = typeof where === 'object' ? where : this.columns[place];
    this.problems.push({ row, letter: place < 0 ? undefined : letterOf(place), column: column?.name, text });
  }

  private readHeader({ cells, row }: Header): void {
    for (const [place, title] of cells.entries()) {
      const column = this.layout.titled(title);
      const isRepeat = column && this.columns.includes(column);
      this.columns.push(column);
      if (isRepeat) this.report(row, place, 'this column stands twice; keep one');
      else if (!column && title.trim()) this.report(row, place, this.layout.unknownTitle(title));
    }
  }

  /** A sort that took the header along leaves rows above it. */
  private checkTitle(cells: readonly string[], row: number): void {
    const { first, noun, isRow } = this.layout;
    if (isRow(cells[this.columns.indexOf(first)] ?? '', cells.filter(Boolean).length)) {
      this.report(row, first, `a ${noun} stands above the header; move the header to the top`);
    }
  }

  private readRow(cells: readonly string[], row: number): void {
    const stray = cells.findIndex((cell, place) => !this.columns[place] && cell.trim());
    if (stray >= 0) {
      const remedy = `give it one, or put quotes around a cell that holds ${JSON.stringify(this.delimiter)}`;
      this.report(row, stray, `a value stands in a column with no title; ${remedy}`);
      return;
    }
    // Files that were joined repeat their header.
    if (cells.every((cell, place) => !cell || this.layout.titled(cell) === this.columns[place])) return;
    const values = new Map<Column, CellValue>();
    const faults = this.problemCount;
    for (const [place, column] of this.columns.entries()) {
      const cell = cells[place]?.replace(/\r\n?/g, '\n');
      if (!column || !cell?.trim()) continue;
      try {
        const text = typedText(cell);
        if (text) values.set(column, column.read(column.isSecret ? text : unguardFormulas(text), this.delimiter));
      } catch (error) {
        this.report(row, place, (error as Error).message);
      }
    }
    if (values.size > 0 && this.problemCount === faults) this.rows.push({ row, values });
  }
}

export function decode(bytes: Uint8Array, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    const fault = error instanceof RangeError ? `${encoding} is no known encoding` : `The file is not ${encoding} text`;
    const remedy = 'save it as "CSV UTF-8", or give the option "encoding", such as windows-1251 or utf-16le';
    throw new Refusal('malformed', `${fault}; ${remedy}`);
  }
}

interface Header {
  readonly delimiter: string;
  readonly row: number;
  readonly cells: readonly string[];
}

/** The row with the most known titles, under the delimiter that shows the most. */
async function findHeader(content: Buffer, delimiters: readonly string[], layout: Layout): Promise<Header> {
  let best: Header | undefined;
  let titlesMax = 0;
  for (const delimiter of delimiters) {
    await eachRecord(content, delimiter, (cells, row) => {
      const known = new Set(cells.map((cell) => layout.titled(cell)).filter(Boolean));
      if (known.has(layout.first) && known.size > titlesMax)
        [best, titlesMax] = [{ delimiter, row, cells }, known.size];
      return row < HEADER_ROW_MAX;
    });
  }
  if (best) return best;
  const titles = layout === SUBSCRIBERS ? 'address,password' : layout.columns.slice(0, 2).map(({ name }) => name);
  const remedy = `start it with a row of titles, such as ${titles}, parted by commas, semicolons or tabs`;
  throw new Refusal(
    'malformed',
    `The first ${HEADER_ROW_MAX} rows of the file have no column "${layout.first.name}"; ${remedy}`,
  );
}

/** Goes on while `visit` returns true. Gives the fault that ended the reading, in words that quote no cell. */
export async function eachRecord(
  content: Buffer,
  delimiter: string,
  visit: (cells: string[], row: number) => boolean,
): Promise<SheetProblem | undefined> {
  let row = 0;
  let isWanted = true;
  const parser = parse({
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: ROW_BYTES_MAX,
    ignore_last_delimiters: CELLS_MAX,
    on_record: (cells: string[]) => {
      isWanted &&= visit(cells, ++row);
      return null;
    },
  });
  const outcome = finished(parser.resume()).catch((error: CsvError) => error);
  function* chunks(): Iterable<Buffer> {
    for (let at = 0; at < content.length && isWanted && !parser.errored; at += CHUNK_BYTES) {
      yield content.subarray(at, at + CHUNK_BYTES);
    }
  }
  await inSlices(chunks(), (chunk) => parser.write(chunk));
  parser.end();
  const error = await outcome;
  if (!error || !isWanted) return undefined;
  const isLong = error.code === 'CSV_MAX_RECORD_SIZE';
  const fault = isLong
    ? 'the row is over 1 MiB long, or a quote is not closed'
    : 'a quote is not closed, or text follows a closing one';
  return { row: row + 1, text: `${fault}; put the whole cell in quotes, and double each quote inside it` };
}

function letterOf(place: number): string {
  return (place >= 26 ? letterOf(Math.floor(place / 26) - 1) : '') + String.fromCharCode(65 + (place % 26));
}
