import type { LabelFields } from '../../message/index.ts';
import { FATES, type Fate, type Sequel } from '../log/events.ts';
import { type Block, Column, Kind } from './block.ts';

/** One copy's time in one queue. A copy that no queue was to get has no `queue`, and the `seq` 0. */
export interface Stay {
  readonly id: string;
  readonly counter: number;
  readonly label: LabelFields;
  readonly to: string;
  /** As the store names it. */
  readonly queue: string | undefined;
  readonly lane: number;
  readonly seq: number;
  readonly bytes: number;
  readonly timer: number;
  /** Missing if only its end is still in the journal. */
  queuedAt: number | undefined;
  /** Whether the record of its arrival has gone. Those of the message's other copies may then have gone too. */
  hasLapsed: boolean;
  end: { readonly fate: Fate; readonly at: number; readonly deliveries: number } | undefined;
  sequels: readonly (Sequel & { readonly to: string })[];
}

export interface MessageId {
  readonly origin: string;
  readonly counter: number;
}

const NONE: Stay['sequels'] = [];
const LABEL_COLUMNS = [Column.origin, Column.from, Column.via, Column.type, Column.label];

/** Nothing for a text that no node would have given as an id. */
export function parseMessageId(text: string): (MessageId & { readonly node: string }) | undefined {
  const [, origin, node, counter] = /^(([\w.:-]{1,255})-[\da-f]{12})-([1-9]\d{0,14})$/.exec(text) ?? [];
  return origin && node ? { origin, node, counter: Number(counter) } : undefined;
}

export function idAt(block: Block, row: number): string {
  return `${block.texts[block.get(row, Column.origin)]}-${block.get(row, Column.counter)}`;
}

function textAt(block: Block, row: number, column: number): string | undefined {
  return block.texts[block.get(row, column)] || undefined;
}

/** Joins the records of some messages into stays. A record may be given twice, and in any order. */
export class Stays {
  private readonly stays = new Map<number | string, Stay>();
  private readonly sequels = new Map<number, Map<string, Stay['sequels'][number]>>();
  private readonly origins = new Map<number, Set<string>>();
  private last: { readonly parts: readonly (string | undefined)[]; readonly label: LabelFields } | undefined;

  constructor(ids: readonly MessageId[]) {
    for (const { origin, counter } of ids) {
      this.origins.set(counter, (this.origins.get(counter) ?? new Set()).add(origin));
    }
  }

  take(block: Block, fits: (row: number) => boolean = () => true): void {
    const counters = [...this.origins.keys()];
    const [least, greatest] = [Math.min(...counters), Math.max(...counters)];
    for (let row = 0; row < block.rows; row++) {
      const counter = block.get(row, Column.counter);
      if (counter < least || counter > greatest) continue;
      if (!this.origins.get(counter)?.has(block.texts[block.get(row, Column.origin)] as string)) continue;
      if (block.get(row, Column.kind) === Kind.remark) this.addSequel(block, row);
      else if (fits(row)) this.add(block, row);
    }
  }

  /** Oldest first. */
  all(): Stay[] {
    for (const [seq, sequels] of this.sequels) {
      const stay = this.stays.get(seq);
      if (stay) stay.sequels = [...sequels.values()];
    }
    return [...this.stays.values()].sort((left, right) => left.seq - right.seq);
  }

  stayAt(block: Block, row: number): Stay {
    const fate = FATES[block.get(row, Column.fate) - 1];
    const at = block.get(row, Column.at);
    const kind = block.get(row, Column.kind);
    return {
      id: idAt(block, row),
      counter: block.get(row, Column.counter),
      label: this.labelAt(block, row),
      to: textAt(block, row, Column.to) ?? '',
      queue: textAt(block, row, Column.queue),
      lane: block.get(row, Column.lane),
      seq: block.get(row, Column.seq),
      bytes: block.get(row, Column.bytes),
      timer: block.get(row, Column.timer),
      queuedAt: kind === Kind.end ? undefined : at,
      hasLapsed: kind === Kind.end || kind === Kind.waiting,
      end: fate && { fate, at: at + block.get(row, Column.tookMs), deliveries: block.get(row, Column.deliveries) },
      sequels: NONE,
    };
  }

  /** The copies of a broadcast follow each other, and share one. */
  private labelAt(block: Block, row: number): LabelFields {
    const parts = LABEL_COLUMNS.map((column) => textAt(block, row, column));
    if (this.last?.parts.every((part, place) => part === parts[place])) return this.last.label;
    const [origin, from, via, type, others = ''] = parts;
    const label = Object.assign(JSON.parse(others), { origin, from, via, type });
    this.last = { parts, label };
    return label;
  }

  private add(block: Block, row: number): void {
    const stay = this.stayAt(block, row);
    const key = stay.seq || `${stay.id} ${stay.queuedAt} ${stay.to}`;
    const other = this.stays.get(key);
    if (other?.queuedAt !== undefined && stay.hasLapsed) {
      stay.queuedAt = other.queuedAt;
      stay.hasLapsed = other.hasLapsed;
    }
    stay.end ??= other?.end;
    this.stays.set(key, stay);
  }

  private addSequel(block: Block, row: number): void {
    const seq = block.get(row, Column.seq);
    const [to = '', json = ''] = [Column.to, Column.remark].map((column) => textAt(block, row, column));
    this.sequels.set(seq, (this.sequels.get(seq) ?? new Map()).set(json + to, { ...JSON.parse(json), to }));
  }
}
