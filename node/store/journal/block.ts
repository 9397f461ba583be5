import { ByteReader, ByteWriter, jsonWithRef, type Label } from '../../message/index.ts';

export const ROWS_MAX = 4096;
const TEXT_LENGTH_MAX = 2 ** 18;

/** The order is stored. From `origin` on, a value is a place in the block's texts, where 0 stands for none. */
export const Column = {
  kind: 0,
  at: 1,
  seq: 2,
  counter: 3,
  lane: 4,
  bytes: 5,
  timer: 6,
  /** 0, or one more than its place in `FATES`. */
  fate: 7,
  /** From `at` to the fate. */
  tookMs: 8,
  deliveries: 9,
  origin: 10,
  from: 11,
  via: 12,
  type: 13,
  /** The label's other fields, as JSON. */
  label: 14,
  to: 15,
  queue: 16,
  remark: 17,
} as const;
const COLUMNS = 18;

/**
 * A `put` has its fate too if that came before the next checkpoint. A later one is an `end`, with the same envelope.
 * `waiting` is never stored: it is read from a page of a queue, and has the time of that page's first entry.
 */
export const Kind = { put: 0, end: 1, remark: 2, drop: 3, waiting: 4 } as const;

/** Journal records, as numbers in rows and columns. */
export interface Block {
  readonly rows: number;
  readonly texts: readonly string[];
  get(row: number, column: number): number;
}

/** A block in memory that takes more rows. */
export class OpenBlock implements Block {
  rows = 0;
  readonly texts = [''];
  textLength = 0;
  started = Number.POSITIVE_INFINITY;
  ended = 0;
  private values: Float64Array;
  private readonly places = new Map([['', 0]]);
  private label: Label | undefined;

  constructor(expectedRows = 16) {
    this.values = new Float64Array(expectedRows * COLUMNS);
  }

  get isFull(): boolean {
    return this.rows >= ROWS_MAX || this.textLength >= TEXT_LENGTH_MAX;
  }

  get(row: number, column: number): number {
    return this.values[row * COLUMNS + column] as number;
  }

  set(row: number, column: number, value: number): void {
    this.values[row * COLUMNS + column] = value;
  }

  setText(row: number, column: number, text = ''): void {
    const above = row > 0 ? this.get(row - 1, column) : 0;
    const place = this.texts[above] === text ? above : this.places.get(text);
    if (place === undefined) this.places.set(text, this.setNewText(row, column, text));
    else this.set(row, column, place);
  }

  /** For a text that names a message, and so is not worth looking up. Returns its place. */
  setNewText(row: number, column: number, text: string): number {
    const place = this.texts.push(text) - 1;
    this.textLength += text.length;
    this.set(row, column, place);
    return place;
  }

  /** Returns the new row. The label is taken apart, as its parts repeat far more often than the whole. */
  add(kind: number, at: number, label: Label): number {
    const row = this.grow(at);
    this.set(row, Column.kind, kind);
    if (label === this.label) {
      for (let column: number = Column.origin; column <= Column.label; column++) {
        this.set(row, column, this.get(row - 1, column));
      }
      return row;
    }
    const { fields } = label;
    this.label = label;
    this.setText(row, Column.origin, fields.origin);
    this.setText(row, Column.from, fields.from);
    this.setText(row, Column.via, fields.via);
    this.setText(row, Column.type, fields.type);
    if (label.stem) this.setNewText(row, Column.label, jsonWithRef(otherFieldsOf(label.stem), fields.ref));
    else this.setText(row, Column.label, otherFieldsOf(label));
    return row;
  }

  append(other: Block): void {
    this.label = undefined;
    for (let source = 0; source < other.rows; source++) {
      const row = this.grow(other.get(source, Column.at));
      for (let column = 0; column < COLUMNS; column++) {
        const value = other.get(source, column);
        if (column < Column.origin) this.set(row, column, value);
        else this.setText(row, column, other.texts[value]);
      }
    }
  }

  /** A column is its least value and each row's distance from that, in as few bytes as the greatest takes. */
  encode(): Buffer {
    const { rows, values } = this;
    const out = new ByteWriter(this.textLength + 16 * rows + 256).varint(rows).text(JSON.stringify(this.texts));
    for (let column = 0; column < COLUMNS; column++) {
      let least = values[column] as number;
      let greatest = least;
      for (let at = column; at < rows * COLUMNS; at += COLUMNS) {
        const value = values[at] as number;
        if (value < least) least = value;
        else if (value > greatest) greatest = value;
      }
      const width = [0, 1, 2, 4].find((bytes) => greatest - least < 256 ** bytes) ?? 8;
      out
        .f64(least)
        .u8(width)
        .reserve(width * rows);
      const view = new DataView(out.bytes.buffer, out.bytes.byteOffset + out.at, width * rows);
      for (let row = 0; width > 0 && row < rows; row++) {
        const distance = (values[row * COLUMNS + column] as number) - least;
        if (width === 1) view.setUint8(row, distance);
        else if (width === 2) view.setUint16(2 * row, distance);
        else if (width === 4) view.setUint32(4 * row, distance);
        else view.setFloat64(8 * row, distance);
      }
      out.at += width * rows;
    }
    return out.view();
  }

  private grow(at: number): number {
    if (this.rows * COLUMNS === this.values.length) {
      const larger = new Float64Array(2 * this.values.length);
      larger.set(this.values);
      this.values = larger;
    }
    this.started = Math.min(this.started, at);
    this.ended = Math.max(this.ended, at);
    this.set(this.rows, Column.at, at);
    return this.rows++;
  }
}

/** Reads the values where they lie, as a search looks at few columns. */
export class StoredBlock implements Block {
  readonly rows: number;
  readonly texts: readonly string[];
  private readonly view: DataView;
  private readonly columns: { readonly least: number; readonly width: number; readonly start: number }[] = [];

  constructor(bytes: Buffer) {
    const input = new ByteReader(bytes);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.rows = input.varint();
    this.texts = JSON.parse(input.text());
    while (input.at < input.end) {
      const least = this.view.getFloat64(input.advance(8));
      const width = input.u8();
      this.columns.push({ least, width, start: input.advance(width * this.rows) });
    }
  }

  get(row: number, column: number): number {
    const { least, width, start } = this.columns[column] as StoredBlock['columns'][number];
    if (width === 0) return least;
    if (width === 1) return least + this.view.getUint8(start + row);
    if (width === 2) return least + this.view.getUint16(start + 2 * row);
    return least + (width === 4 ? this.view.getUint32(start + 4 * row) : this.view.getFloat64(start + 8 * row));
  }
}

function otherFieldsOf(label: Label): string {
  if (label.journalled === undefined) {
    // The seal of a legacy message holds its whole descriptor, which is of no use here.
    const { origin, from, via, type, mq, ...others } = label.fields;
    label.journalled = JSON.stringify(others);
  }
  return label.journalled;
}
