import type pg from 'pg';
import type { Label } from '../../message/index.ts';
import { Pin, type Recipients } from './pin.ts';
import { FIELDS, Field, fill, type Home } from './run.ts';
import { ID_BLOCK, idFilterOf, idTerm, labelTerms, recipientTerms } from './terms.ts';

export const RUN_MESSAGES_MAX = 32_768;
/** A term is rare if at most one of this many messages has it. */
const RARITY = 4096;
/** If more of a run is rare, a search would gain little from setting that apart. */
const RARE_SHARE_MAX = 1 / 4;

/** Numbers values by their JSON, in the order of their first use. */
class Dictionary<Value extends { readonly json: string }> {
  readonly values: Value[] = [];
  /** How many messages have each. */
  private readonly uses: number[] = [];
  private readonly termsOf: (value: Value) => string[];
  private readonly numbers = new Map<string, number>();
  private last: Value | undefined;
  private lastNumber = 0;

  constructor(termsOf: (value: Value) => string[]) {
    this.termsOf = termsOf;
  }

  get terms(): Set<string> {
    return new Set(this.values.flatMap(this.termsOf));
  }

  get text(): string {
    return [...this.numbers.keys()].join('\n');
  }

  number(value: Value): number {
    if (value !== this.last) {
      this.last = value;
      this.lastNumber = this.numbers.get(value.json) ?? this.values.length;
      if (this.lastNumber === this.values.length) this.numbers.set(value.json, this.values.push(value) - 1);
    }
    this.uses[this.lastNumber] = (this.uses[this.lastNumber] ?? 0) + 1;
    return this.lastNumber;
  }

  /** For each value, whether it has a term that at most so many messages have. */
  rare(usesMax: number): boolean[] {
    const terms = this.values.map(this.termsOf);
    const uses = new Map<string, number>();
    for (const [number, own] of terms.entries())
      for (const term of own) uses.set(term, (uses.get(term) ?? 0) + (this.uses[number] as number));
    return terms.map((own) => own.some((term) => (uses.get(term) as number) <= usesMax));
  }
}

/** Gathers a run in one array of numbers. Pins that lived until the checkpoint would cost more than all the rest. */
export class RunBuilder {
  messages = 0;
  /** When its last message expires. */
  expiresMs = 0;
  private bodyBytes = 0;
  private values = new Float64Array(FIELDS * 64);
  private readonly labels = new Dictionary(labelTerms);
  private readonly lists = new Dictionary(recipientTerms);
  private readonly idTerms = new Set<string>();
  /** The latest block of ids of each origin. */
  private readonly blocks = new Map<string, number>();

  static of(pins: readonly Pin[]): RunBuilder {
    const run = new RunBuilder();
    for (const pin of pins) run.add(pin);
    return run;
  }

  /** In the archive's order. */
  add(pin: Pin): void {
    const at = this.messages++ * FIELDS;
    if (at === this.values.length) {
      const full = this.values;
      this.values = new Float64Array(8 * at);
      this.values.set(full);
    }
    const { values } = this;
    values[at + Field.at] = pin.at;
    values[at + Field.number] = pin.number;
    values[at + Field.keepMs] = pin.keepMs;
    values[at + Field.label] = this.labels.number(pin.label);
    values[at + Field.recipients] = this.lists.number(pin.recipients);
    values[at + Field.counter] = pin.counter;
    values[at + Field.offset] = pin.offset;
    values[at + Field.size] = pin.size;
    values[at + Field.blob] = pin.blob;
    values[at + Field.messageHash] = pin.messageHash;
    values[at + Field.correlationHash] = pin.correlationHash;
    this.bodyBytes += pin.size - pin.headBytes;
    this.expiresMs = Math.max(this.expiresMs, pin.at + pin.keepMs);
    const { origin } = pin.label.fields;
    const block = Math.floor(pin.counter / ID_BLOCK);
    if (this.blocks.get(origin) === block) return;
    this.blocks.set(origin, block);
    this.idTerms.add(idTerm(origin, pin.counter));
  }

  /**
   * The places of the messages with a rare sender, recipient or type. They get a run of their own, or a page of them
   * would have to read a whole run for each.
   */
  rarePlaces(): Set<number> {
    const places = new Set<number>();
    if (this.messages < RARITY) return places;
    const [labels, lists] = [this.labels.rare(this.messages / RARITY), this.lists.rare(this.messages / RARITY)];
    for (let place = 0; place < this.messages; place++) {
      if (labels[this.value(place, Field.label)] || lists[this.value(place, Field.recipients)]) places.add(place);
    }
    return places.size > this.messages * RARE_SHARE_MAX ? new Set() : places;
  }

  /** Itself, or its common messages and its rare ones. */
  parted(): RunBuilder[] {
    const places = this.rarePlaces();
    if (places.size === 0) return [this];
    const [common, rare] = [new RunBuilder(), new RunBuilder()];
    for (let place = 0; place < this.messages; place++) (places.has(place) ? rare : common).add(this.pinAt(place));
    // Only the sum over a segment is ever used.
    [common.bodyBytes, rare.bodyBytes] = [this.bodyBytes, 0];
    return [common, rare];
  }

  async insert(client: pg.Client, home: Home): Promise<void> {
    const values = this.values.subarray(0, this.messages * FIELDS);
    const hashes: number[] = [];
    for (let at = 0; at < values.length; at += FIELDS) {
      if (values[at + Field.messageHash]) hashes.push(values[at + Field.messageHash] as number);
      if (values[at + Field.correlationHash]) hashes.push(values[at + Field.correlationHash] as number);
    }
    const row = {
      ...home,
      first_ms: values[Field.at],
      first_number: values[Field.number],
      last_ms: values.at(Field.at - FIELDS),
      last_number: values.at(Field.number - FIELDS),
      expires_ms: this.expiresMs,
      messages: this.messages,
      bytes: this.bodyBytes,
      terms: [...this.labels.terms, ...this.lists.terms, ...this.idTerms],
      ids: idFilterOf(hashes),
      labels: this.labels.text,
      recipients: this.lists.text,
      ...pack(values),
    };
    const names = Object.keys(row);
    const text = `INSERT INTO archive_runs (${names}) VALUES (${names.map((_, place) => `$${place + 1}`)})`;
    await client.query(text, Object.values(row));
  }

  private value(place: number, field: number): number {
    return this.values[place * FIELDS + field] as number;
  }

  private pinAt(place: number): Pin {
    const value = (field: number): number => this.value(place, field);
    const [label, recipients] = [this.labels.values[value(Field.label)], this.lists.values[value(Field.recipients)]];
    const pin = new Pin(label as Label, value(Field.counter), recipients as Recipients, value(Field.keepMs));
    fill(pin, value);
    return pin;
  }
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
