import { ByteReader, ByteWriter, Label } from '../../message/index.ts';
import { Entry } from './entry.ts';
import type { Lane } from './lane.ts';

const ENTRIES_MAX = 512;
const BYTES_MAX = 2 ** 21;

export interface PageRow {
  readonly first_seq: number;
  readonly last_seq: number;
  readonly queue: string;
  readonly lane: number;
  readonly segment: number;
  readonly queued_ms: number;
  readonly timer_ms: number | null;
  readonly entries: Buffer;
}

/** A run of a lane's entries whose contents lie in one segment: the unit that is checkpointed and paged in. */
export class Page {
  readonly lane: Lane;
  readonly first: number;
  last: number;
  /** No other page of the lane lies between this number and `first`. */
  follows: number;
  readonly segment: number;
  readonly queuedAt: number;
  entries: Entry[] = [];
  /** Entries that are not gone, and how many of them are held. */
  live = 0;
  held = 0;
  /** No entry's timer is earlier. */
  timer = Number.POSITIVE_INFINITY;
  /** Whether a checkpoint has taken it. It then accepts no more entries. */
  stored = false;
  /** The place of the entry that its lane has found last. Only a hint. */
  found = 0;
  private weight = 0;

  constructor(lane: Lane, first: number, segment: number, queuedAt: number) {
    this.lane = lane;
    this.first = first;
    this.last = first;
    this.follows = first - 1;
    this.segment = segment;
    this.queuedAt = queuedAt;
  }

  hasRoom(segment: number): boolean {
    return !this.stored && segment === this.segment && this.entries.length < ENTRIES_MAX && this.weight < BYTES_MAX;
  }

  add(entry: Entry): void {
    entry.page = this;
    this.entries.push(entry);
    this.live++;
    this.last = entry.seq;
    this.weight += entry.size + entry.to.length;
    if (entry.timer > 0 && entry.timer < this.timer) this.timer = entry.timer;
  }

  /** The place of the first entry after `seq`. */
  indexAfter(seq: number): number {
    const { entries, found } = this;
    // A consumer asks from just before the entry that it was given last.
    if (found < entries.length && (entries[found] as Entry).seq === seq + 1) return found;
    let low = 0;
    for (let high = entries.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((entries[middle] as Entry).seq > seq) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  liveEntries(): Entry[] {
    return this.entries.filter((entry) => entry.state !== 'gone');
  }

  /** Lets go of the entries that are gone, or one that is held for long would keep them all in memory. */
  shed(): void {
    if (this.live < this.entries.length / 2) this.entries = this.liveEntries();
  }

  /** Makes `timer` exact. */
  retime(): void {
    this.timer = Number.POSITIVE_INFINITY;
    for (const { timer, state } of this.entries)
      if (timer > 0 && state !== 'gone') this.timer = Math.min(this.timer, timer);
  }

  /** A label or recipient is written out where it first stands, and by its number after that. */
  encode(): Buffer {
    const out = new ByteWriter(this.live * 20 + 256);
    const texts = new Map<string, number>();
    const text = (value: string): void => {
      const known = texts.get(value);
      out.varint(known ?? texts.size);
      if (known !== undefined) return;
      texts.set(value, texts.size);
      out.text(value);
    };
    for (const entry of this.liveEntries()) {
      out.varint(entry.seq - this.first).varint(entry.counter);
      text(entry.label.json);
      text(entry.to);
      out.varint(entry.offset).varint(entry.size).varint(entry.bytes).varint(entry.blob).varint(entry.timer);
      out.varint(entry.deliveries).varint(entry.failures);
    }
    return out.view();
  }

  static decode(lane: Lane, row: PageRow): Page {
    const page = new Page(lane, row.first_seq, row.segment, row.queued_ms);
    const input = new ByteReader(row.entries);
    const texts: string[] = [];
    const labels: Label[] = [];
    const text = (index: number): string => (texts[index] ??= input.text());
    while (input.at < input.end) {
      const seq = page.first + input.varint();
      const counter = input.varint();
      const labelIndex = input.varint();
      labels[labelIndex] ??= Label.parse(text(labelIndex));
      const entry = new Entry(lane, seq, labels[labelIndex], counter, text(input.varint()));
      entry.offset = input.varint();
      entry.size = input.varint();
      entry.bytes = input.varint();
      entry.blob = input.varint();
      entry.timer = input.varint();
      entry.deliveries = input.varint();
      entry.failures = input.varint();
      page.add(entry);
    }
    page.last = row.last_seq;
    page.stored = true;
    return page;
  }
}
