import { ByteReader, ByteWriter, type Copy, Label } from '../../message/index.ts';
import { Pin, Recipients } from '../archive/index.ts';
import type { DatedRecord } from '../audit.ts';
import type { Entry } from '../queues/entry.ts';
import type { Lane } from '../queues/lane.ts';

/** Why an entry left its queue. The place in this list is stored. */
export const FATES = ['delivered', 'forwarded', 'expired', 'dead', 'due', 'unsubscribed', 'purged', 'moved'] as const;
export type Fate = (typeof FATES)[number];

export interface Note {
  readonly at: number;
  readonly kind: string;
  readonly text: string;
}

/** What a copy has become outside the queues: a message of another system, or the output of a flow. */
export interface Sequel {
  readonly kind: 'handed-over' | 'transformed' | 'dropped';
  /** The system that took it, or the flow. */
  readonly by: string;
  /** Its id in that system, if it has one, or the output's `stmq_id`. */
  readonly id?: string | undefined;
  /** Why a flow has dropped it, or sent it to its fault address. */
  readonly reason?: string | undefined;
}

/** For the journal alone: the sequel of the entry `seq`, or else a copy that no queue was to get. */
export interface Remark extends Copy {
  readonly seq: number;
  /** A `Sequel` as JSON, which is how the log and the journal both keep it. */
  readonly sequel?: string | undefined;
}

interface Place {
  readonly queue: string;
  readonly lane: number;
  readonly seq: number;
}

/** What the log holds. */
export type LogEvent =
  | { readonly kind: 'time'; readonly at: number }
  | ({ readonly kind: 'put' } & Place &
      Pick<Entry, 'label' | 'counter' | 'to' | 'offset' | 'size' | 'bytes' | 'blob' | 'timer'>)
  | ({ readonly kind: 'remove'; readonly fate: Fate } & Place)
  | ({ readonly kind: 'attempt'; readonly deliveries: number; readonly failures: number } & Place)
  | ({ readonly kind: 'lease' } & Place)
  | ({ readonly kind: 'remark' } & Remark)
  | { readonly kind: 'pin'; readonly pin: Pin }
  | { readonly kind: 'mark'; readonly name: string; readonly json: string }
  | { readonly kind: 'key'; readonly key: string; readonly seen?: number }
  | { readonly kind: 'audit'; readonly record: DatedRecord }
  | { readonly kind: 'note'; readonly note: Note };

/** A log that an earlier release left must stay readable, so an event never changes its form. */
const Tag = {
  text: 1,
  time: 2,
  put: 3,
  remove: 4,
  attempt: 5,
  lease: 6,
  mark: 7,
  key: 8,
  note: 9,
  drop: 10,
  audit: 11,
  datedKey: 12,
  pin: 13,
  sequel: 14,
} as const;
const KEY_BYTES = 16;
/** The number that is defined anew for each label that serves one message. */
const PASSING = 0;
/** Which of its rarer fields a pin has. */
const Has = { repeat: 1, blob: 2, messageId: 4, correlationId: 8 } as const;

/** Encodes events. A name is defined once and then referred to by number, until the next checkpoint. */
export class EventWriter {
  out = new ByteWriter(4096);
  private readonly names = new Map<string, number>();
  private passing: Label | undefined;

  /** Makes what follows readable without what came before. */
  forgetNames(): void {
    this.names.clear();
    this.passing = undefined;
  }

  time(at: number): void {
    this.out.u8(Tag.time).varint(at);
  }

  put(entry: Entry): void {
    const label = this.label(entry.label);
    const to = this.name(entry.to);
    this.place(Tag.put, entry.lane, entry.seq).varint(label).varint(entry.counter).varint(to);
    this.out.varint(entry.offset).varint(entry.size).varint(entry.bytes).varint(entry.blob).varint(entry.timer);
  }

  remark(remark: Remark): void {
    const label = this.label(remark.label);
    const to = this.name(remark.to);
    const tag = remark.seq > 0 ? Tag.sequel : Tag.drop;
    this.out.u8(tag).varint(label).varint(remark.counter).varint(to);
    if (tag === Tag.sequel) this.out.varint(remark.seq).text(remark.sequel as string);
  }

  /** The keep is in whole seconds. */
  pin(pin: Pin): void {
    const { blob, messageHash, correlationHash } = pin;
    const label = this.label(pin.label);
    const recipients = this.name(pin.recipients.json);
    const ids = (messageHash && Has.messageId) | (correlationHash && Has.correlationId);
    const out = this.out
      .u8(Tag.pin)
      .varint(label)
      .varint(pin.counter)
      .varint(recipients)
      .varint(pin.keepMs / 1000);
    out
      .varint(pin.offset)
      .varint(pin.size)
      .varint(pin.headBytes)
      .u8((pin.mayRepeat ? Has.repeat : 0) | (blob && Has.blob) | ids);
    if (blob) out.varint(blob);
    if (messageHash) out.u32(messageHash);
    if (correlationHash) out.u32(correlationHash);
  }

  remove(entry: Entry, fate: Fate): void {
    this.place(Tag.remove, entry.lane, entry.seq).u8(FATES.indexOf(fate));
  }

  attempt(entry: Entry): void {
    this.place(Tag.attempt, entry.lane, entry.seq).varint(entry.deliveries).varint(entry.failures);
  }

  lease(lane: Lane, seq: number): void {
    this.place(Tag.lease, lane, seq);
  }

  mark(name: string, json: string): void {
    const number = this.name(name);
    this.out.u8(Tag.mark).varint(number).text(json);
  }

  key(hex: string, seen: number | undefined): void {
    if (seen === undefined) this.out.u8(Tag.key);
    else this.out.u8(Tag.datedKey).varint(seen);
    this.out.reserve(KEY_BYTES);
    this.out.at += this.out.bytes.write(hex, this.out.at, 'hex');
  }

  note(note: Note): void {
    this.out.u8(Tag.note).varint(note.at).text(note.kind).text(note.text);
  }

  audit(record: DatedRecord): void {
    this.out.u8(Tag.audit).text(JSON.stringify(record));
  }

  private place(tag: number, lane: Lane, seq: number): ByteWriter {
    const queue = this.name(lane.queue.name);
    return this.out.u8(tag).varint(queue).u8(lane.number).varint(seq);
  }

  private label(label: Label): number {
    if (!label.stem) return this.name(label.json);
    if (label !== this.passing) this.define(PASSING, label.json);
    this.passing = label;
    return PASSING;
  }

  private name(text: string): number {
    let number = this.names.get(text);
    if (number === undefined) {
      number = PASSING + 1 + this.names.size;
      this.names.set(text, number);
      this.define(number, text);
    }
    return number;
  }

  private define(number: number, text: string): void {
    this.out.u8(Tag.text).varint(number).text(text);
  }
}

/** Decodes consecutive commits, starting at a checkpoint. */
export class EventReader {
  private readonly names: string[] = [];
  private readonly labels: (Label | undefined)[] = [];
  private readonly recipients = new Map<string, Recipients>();

  *read(bytes: Buffer): Generator<LogEvent> {
    for (const input = new ByteReader(bytes); input.at < input.end; ) {
      const tag = input.u8();
      if (tag !== Tag.text) yield this.event(tag, input);
      else {
        const number = input.varint();
        this.names[number] = input.text();
        this.labels[number] = undefined;
      }
    }
  }

  private event(tag: number, input: ByteReader): LogEvent {
    if (tag === Tag.time) return { kind: 'time', at: input.varint() };
    if (tag === Tag.mark) return { kind: 'mark', name: this.name(input), json: input.text() };
    if (tag === Tag.key) return { kind: 'key', key: input.raw(KEY_BYTES).toString('hex') };
    if (tag === Tag.datedKey) return { kind: 'key', seen: input.varint(), key: input.raw(KEY_BYTES).toString('hex') };
    if (tag === Tag.note) return { kind: 'note', note: { at: input.varint(), kind: input.text(), text: input.text() } };
    if (tag === Tag.audit) return { kind: 'audit', record: JSON.parse(input.text()) };
    if (tag === Tag.pin) return { kind: 'pin', pin: this.pin(input) };
    if (tag === Tag.drop || tag === Tag.sequel) {
      const copy = { label: this.label(input), counter: input.varint(), to: this.name(input) };
      if (tag === Tag.drop) return { kind: 'remark', ...copy, seq: 0 };
      return { kind: 'remark', ...copy, seq: input.varint(), sequel: input.text() };
    }
    const queue = this.name(input);
    const lane = input.u8();
    const seq = input.varint();
    if (tag === Tag.lease) return { kind: 'lease', queue, lane, seq };
    if (tag === Tag.remove) return { kind: 'remove', queue, lane, seq, fate: FATES[input.u8()] as Fate };
    if (tag === Tag.attempt) {
      return { kind: 'attempt', queue, lane, seq, deliveries: input.varint(), failures: input.varint() };
    }
    if (tag !== Tag.put) throw new Error(`The log holds an event of the unknown kind ${tag}`);
    return {
      kind: 'put',
      queue,
      lane,
      seq,
      label: this.label(input),
      counter: input.varint(),
      to: this.name(input),
      offset: input.varint(),
      size: input.varint(),
      bytes: input.varint(),
      blob: input.varint(),
      timer: input.varint(),
    };
  }

  private pin(input: ByteReader): Pin {
    const [label, counter, json] = [this.label(input), input.varint(), this.name(input)];
    const recipients = this.recipients.get(json) ?? Recipients.parse(json);
    this.recipients.set(json, recipients);
    const pin = new Pin(label, counter, recipients, input.varint() * 1000);
    pin.offset = input.varint();
    pin.size = input.varint();
    pin.headBytes = input.varint();
    const has = input.u8();
    pin.mayRepeat = (has & Has.repeat) !== 0;
    if (has & Has.blob) pin.blob = input.varint();
    if (has & Has.messageId) pin.messageHash = input.u32();
    if (has & Has.correlationId) pin.correlationHash = input.u32();
    return pin;
  }

  private label(input: ByteReader): Label {
    const number = input.varint();
    this.labels[number] ??= Label.parse(this.names[number] as string);
    return this.labels[number];
  }

  private name(input: ByteReader): string {
    return this.names[input.varint()] as string;
  }
}
