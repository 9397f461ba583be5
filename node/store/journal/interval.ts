import type { Copy } from '../../message/index.ts';
import { FATES, type Fate, type Remark } from '../log/events.ts';
import type { Entry } from '../queues/entry.ts';
import { Column, Kind, OpenBlock, ROWS_MAX } from './block.ts';
import type { Retention, Rule } from './retention.ts';

/** The records of what has committed between two checkpoints. */
export class Interval {
  readonly blocks = new Map<Rule, OpenBlock[]>();
  /** A reader that holds this one misses nothing that a checkpoint moves to the database meanwhile. */
  next: Interval | undefined;
  private readonly retention: Retention;
  /** Where each put lies, by its distance from the first, as sequence numbers have no gaps. */
  private firstSeq = Number.POSITIVE_INFINITY;
  private readonly putBlocks: (OpenBlock | undefined)[] = [];
  private readonly putRows: number[] = [];

  constructor(retention: Retention) {
    this.retention = retention;
  }

  put(entry: Entry, at: number): void {
    if (this.putRows.length === 0) this.firstSeq = entry.seq;
    const block = this.blockFor(entry);
    this.putBlocks[entry.seq - this.firstSeq] = block;
    this.putRows[entry.seq - this.firstSeq] = block ? addEntry(block, Kind.put, at, entry) : 0;
  }

  remove(entry: Entry, fate: Fate, at: number): void {
    const place = entry.seq - this.firstSeq;
    const block = place >= 0 ? this.putBlocks[place] : this.blockFor(entry);
    if (!block) return;
    const row = place >= 0 ? (this.putRows[place] as number) : addEntry(block, Kind.end, at, entry);
    block.set(row, Column.fate, FATES.indexOf(fate) + 1);
    block.set(row, Column.tookMs, Math.max(at - block.get(row, Column.at), 0));
    block.set(row, Column.deliveries, entry.deliveries);
  }

  remark(remark: Remark, at: number): void {
    const block = this.blockFor(remark);
    if (!block) return;
    const row = addCopy(block, remark.sequel ? Kind.remark : Kind.drop, at, remark);
    block.set(row, Column.seq, remark.seq);
    block.setText(row, Column.remark, remark.sequel);
  }

  private blockFor(copy: Copy): OpenBlock | undefined {
    const rule = this.retention.ruleOf(copy);
    if (!rule) return undefined;
    const blocks = this.blocks.get(rule) ?? [];
    const last = blocks[blocks.length - 1];
    if (last && !last.isFull) return last;
    const block = new OpenBlock(last?.rows === ROWS_MAX ? ROWS_MAX : undefined);
    blocks.push(block);
    this.blocks.set(rule, blocks);
    return block;
  }
}

function addCopy(block: OpenBlock, kind: number, at: number, { label, counter, to }: Copy): number {
  const row = block.add(kind, at, label);
  block.set(row, Column.counter, counter);
  block.setText(row, Column.to, to);
  return row;
}

export function addEntry(block: OpenBlock, kind: number, at: number, entry: Entry): number {
  const row = addCopy(block, kind, at, entry);
  block.set(row, Column.seq, entry.seq);
  block.set(row, Column.lane, entry.lane.number);
  block.set(row, Column.bytes, entry.bytes);
  block.set(row, Column.timer, entry.timer);
  block.setText(row, Column.queue, entry.lane.queue.name);
  return row;
}
