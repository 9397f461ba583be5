import { Label } from '../../message/index.ts';
import { Pin, Recipients } from './pin.ts';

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
export const FIELDS = Object.keys(Field).length;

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

/** Gives a new pin the rest of its record. */
export function fill(pin: Pin, value: (field: number) => number): void {
  pin.at = value(Field.at);
  pin.number = value(Field.number);
  pin.offset = value(Field.offset);
  pin.size = value(Field.size);
  pin.blob = value(Field.blob);
  pin.messageHash = value(Field.messageHash);
  pin.correlationHash = value(Field.correlationHash);
}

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
    fill(this, value);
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
