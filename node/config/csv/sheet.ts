import { Refusal } from '../../message/index.ts';
import { typedText, unguardFormulas } from './cells.ts';
import { type CellValue, type Column, type Layout, SUBSCRIBERS } from './columns.ts';
import { eachRecord, findHeader, HEADER_ROW_MAX, type Header } from './records.ts';

export const ROWS_MAX = 200_000;
export const PROBLEMS_MAX = 1000;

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
    const header = await findHeader(bytes, encoding, (cells) => {
      const known = new Set(cells.map((cell) => layout.titled(cell)).filter(Boolean));
      return known.has(layout.first) ? known.size : 0;
    });
    if (!header) throw noHeader(layout);
    const sheet = new Sheet();
    sheet.layout = layout;
    sheet.delimiter = header.delimiter;
    sheet.readHeader(header);
    if (sheet.problemCount > 0) return sheet;
    const fault = await eachRecord(header, (cells, row) => {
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

function noHeader(layout: Layout): Refusal {
  const titles = layout === SUBSCRIBERS ? 'address,password' : layout.columns.slice(0, 2).map(({ name }) => name);
  const remedy = `start it with a row of titles, such as ${titles}, parted by commas, semicolons or tabs`;
  return new Refusal(
    'malformed',
    `The first ${HEADER_ROW_MAX} rows of the file have no column "${layout.first.name}"; ${remedy}`,
  );
}

function letterOf(place: number): string {
  return (place >= 26 ? letterOf(Math.floor(place / 26) - 1) : '') + String.fromCharCode(65 + (place % 26));
}
