import type pg from 'pg';
import { Label } from '../../message/index.ts';
import { Pin, Recipients } from './pin.ts';
import { idFilterOf, termsOf } from './terms.ts';

/** The fields of a record, in the order that the views of the schema rely on. */
export const Field = {
  at: 0,
  number: 1,
  keepMs: 2,
  label: 3,
  recipients: 4,
  counter: 5,
  offset: 6,
  size: 7,
  blob: 8,
  messageHash: 9,
  correlationHash: 10,
} as const;
const FIELDS = Object.keys(Field).length;

export const HEAD_COLUMNS = 'id, segment, shelf, messages, gone, bases, starts, labels, recipients';

export interface RunRow {
  readonly id: number;
  readonly segment: number | null;
  readonly shelf: number | null;
  readonly messages: number;
  readonly gone: readonly number[];
  readonly bases: readonly string[];
  readonly starts: readonly number[];
  readonly labels: string;
  readonly recipients: string;
  readonly records: Buffer;
}

/** Where a run's contents are: still in a segment of the log, or on a shelf. */
export type Home = Pick<RunRow, 'id' | 'segment' | 'shelf'>;

/** A message as it is read back. */
export class Archived extends Pin {
  readonly home: Home;
  readonly place: number;

  constructor(run: Run, place: number) {
    const value = (field: number): number => run.value(place, field);
    const [label, recipients] = [run.label(value(Field.label)), run.recipients(value(Field.recipients))];
    super(label, value(Field.counter), recipients, value(Field.keepMs));
    this.home = run.home;
    this.place = place;
    this.at = value(Field.at);
    this.number = value(Field.number);
    this.offset = value(Field.offset);
    this.size = value(Field.size);
    this.blob = value(Field.blob);
    this.messageHash = value(Field.messageHash);
    this.correlationHash = value(Field.correlationHash);
  }
}

/**
 * Messages that share a row. Each has a record of one width, so SQL can read them too: a field holds its excess over
 * the least value in the run, in as few bytes as the greatest needs.
 */
export class Run {
  readonly home: Home;
  private readonly row: RunRow;
  private readonly bases: readonly number[];
  private readonly labels: (string | Label)[];
  private readonly lists: (string | Recipients)[];

  constructor(row: RunRow) {
    this.row = row;
    this.home = { id: row.id, segment: row.segment, shelf: row.shelf };
    this.bases = row.bases.map(Number);
    this.labels = row.labels.split('\n');
    this.lists = row.recipients.split('\n');
  }

  /** By default all, but never those that a later run has taken over. */
  messagesAt(places: readonly number[] = this.where(Field.at, () => true)): Archived[] {
    const gone = new Set(this.row.gone);
    return places.filter((place) => !gone.has(place)).map((place) => new Archived(this, place));
  }

  /** The places, of all or of those given, whose field passes. */
  where(field: number, passes: (value: number) => boolean, among?: readonly number[]): number[] {
    const places: number[] = [];
    const count = among?.length ?? this.row.messages;
    for (let index = 0; index < count; index++) {
      const place = among ? (among[index] as number) : index;
      if (passes(this.value(place, field))) places.push(place);
    }
    return places;
  }

  /** Spares the parsing of a label whose JSON lacks this. */
  labelHas(number: number, json: string): boolean {
    const label = this.labels[number] as string | Label;
    return typeof label !== 'string' || label.includes(json);
  }

  value(place: number, field: number): number {
    const { records, starts } = this.row;
    const record = place * (starts[FIELDS] as number);
    const end = record + (starts[field + 1] as number);
    let excess = 0;
    for (let at = record + (starts[field] as number); at < end; at++) excess = excess * 256 + (records[at] as number);
    return (this.bases[field] as number) + excess;
  }

  label(number: number): Label {
    const label = this.labels[number] as string | Label;
    if (typeof label !== 'string') return label;
    this.labels[number] = Label.parse(label);
    return this.labels[number];
  }

  recipients(number: number): Recipients {
    const list = this.lists[number] as string | Recipients;
    if (typeof list !== 'string') return list;
    this.lists[number] = Recipients.parse(list);
    return this.lists[number];
  }
}

/** Numbers values by their JSON, in the order of their first use. */
class Dictionary<Value extends { readonly json: string }> {
  readonly values: Value[] = [];
  private readonly numbers = new Map<string, number>();
  private last: Value | undefined;
  private lastNumber = 0;

  get text(): string {
    return [...this.numbers.keys()].join('\n');
  }

  number(value: Value): number {
    if (value === this.last) return this.lastNumber;
    this.last = value;
    this.lastNumber = this.numbers.get(value.json) ?? this.values.length;
    if (this.lastNumber === this.values.length) this.numbers.set(value.json, this.values.push(value) - 1);
    return this.lastNumber;
  }
}

/** The pins must be in the archive's order. Returns when the last of them expires. */
export async function insertRun(client: pg.Client, home: Home, pins: readonly Pin[]): Promise<number> {
  const labels = new Dictionary<Label>();
  const lists = new Dictionary<Recipients>();
  const values = new Float64Array(pins.length * FIELDS);
  let at = 0;
  let bytes = 0;
  for (const pin of pins) {
    values[at + Field.at] = pin.at;
    values[at + Field.number] = pin.number;
    values[at + Field.keepMs] = pin.keepMs;
    values[at + Field.label] = labels.number(pin.label);
    values[at + Field.recipients] = lists.number(pin.recipients);
    values[at + Field.counter] = pin.counter;
    values[at + Field.offset] = pin.offset;
    values[at + Field.size] = pin.size;
    values[at + Field.blob] = pin.blob;
    values[at + Field.messageHash] = pin.messageHash;
    values[at + Field.correlationHash] = pin.correlationHash;
    at += FIELDS;
    bytes += pin.size;
  }
  const [first, last] = [pins[0], pins.at(-1)] as [Pin, Pin];
  const expiresMs = expiryOf(pins);
  const row = {
    ...home,
    first_ms: first.at,
    first_number: first.number,
    last_ms: last.at,
    last_number: last.number,
    expires_ms: expiresMs,
    messages: pins.length,
    bytes,
    terms: termsOf(pins, labels.values, lists.values),
    ids: idFilterOf(pins),
    labels: labels.text,
    recipients: lists.text,
    ...pack(values),
  };
  const names = Object.keys(row);
  const text = `INSERT INTO archive_runs (${names}) VALUES (${names.map((_, place) => `$${place + 1}`)})`;
  await client.query(text, Object.values(row));
  return expiresMs;
}

export function expiryOf(pins: readonly Pin[]): number {
  return pins.reduce((latest, { at, keepMs }) => Math.max(latest, at + keepMs), 0);
}

function pack(values: Float64Array): { bases: number[]; starts: number[]; records: Buffer } {
  const bases: number[] = [];
  const starts = [0];
  for (let field = 0; field < FIELDS; field++) {
    let [least, greatest] = [values[field], values[field]] as [number, number];
    for (let at = field; at < values.length; at += FIELDS) {
      const value = values[at] as number;
      if (value < least) least = value;
      else if (value > greatest) greatest = value;
    }
    let width = 0;
    while (256 ** width <= greatest - least) width++;
    bases.push(least);
    starts.push((starts[field] as number) + width);
  }
  const recordBytes = starts[FIELDS] as number;
  const records = Buffer.allocUnsafe((values.length / FIELDS) * recordBytes);
  for (let field = 0; field < FIELDS; field++) {
    const [base, start, end] = [bases[field], starts[field], starts[field + 1]] as [number, number, number];
    for (let from = field, record = 0; start < end && from < values.length; from += FIELDS, record += recordBytes) {
      let excess = (values[from] as number) - base;
      for (let at = record + end - 1; at >= record + start; at--, excess = Math.floor(excess / 256))
        records[at] = excess;
    }
  }
  return { bases, starts, records };
}
