import type { Content, Copy, Label } from '../../message/index.ts';
import type { CacheGroup } from './cache.ts';
import type { Lane } from './lane.ts';
import type { Page } from './page.ts';

/** One copy of a message in one queue. */
export class Entry implements Copy {
  readonly lane: Lane;
  /** Unique in the node and rising, with gaps within a lane. */
  readonly seq: number;
  readonly label: Label;
  readonly counter: number;
  readonly to: string;

  /** Where the stored content lies in its page's segment. */
  offset = 0;
  size = 0;
  /** What it counts against limits. */
  bytes = 0;
  blob = 0;
  /** When it expires or falls due, or 0. */
  timer = 0;
  /** Earlier deliveries that a consumer is told of, and those of them that count towards the attempt limit. */
  deliveries = 0;
  failures = 0;
  /** How long after its page's `queuedAt` it was queued. Not stored, so 0 once it has been read back. */
  queuedAfterMs = 0;

  /** Whoever holds an entry must release or remove it. It is gone once the removal has committed. */
  state: 'waiting' | 'held' | 'gone' = 'waiting';
  /** Set when the entry has committed. */
  page: Page | undefined;
  /** Present while cached. */
  content: Content | undefined;
  group: CacheGroup | undefined;

  constructor(lane: Lane, seq: number, label: Label, counter: number, to: string) {
    this.lane = lane;
    this.seq = seq;
    this.label = label;
    this.counter = counter;
    this.to = to;
    if (label.fields.resent) this.deliveries = 1;
  }
}
