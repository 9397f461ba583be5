import type { ByteWriter, Content } from '../../message/index.ts';
import type { Pin } from '../archive/index.ts';
import type { DatedRecord } from '../audit.ts';
import type { ContentCache } from '../queues/cache.ts';
import type { Entry } from '../queues/entry.ts';
import type { Lane, StoredQueue } from '../queues/lane.ts';
import type { State } from '../queues/state.ts';
import type { Fate, Note, Remark } from './events.ts';
import type { Log, Position, Range } from './log.ts';

const SHARED_BYTES = 2 ** 12;

/** All that one commit changes. */
export class Batch {
  /** When its first change was recorded; 0 while it has none. */
  at = 0;
  readonly events: ByteWriter;
  readonly bodies: ByteWriter;
  readonly puts: Entry[] = [];
  readonly pins: Pin[] = [];
  /** The large bodies that the checkpoint will copy for the pins. */
  pinnedBlobBytes = 0;
  readonly removes: Entry[] = [];
  /** One for each of the removes. */
  readonly fates: Fate[] = [];
  readonly remarks: Remark[] = [];
  readonly leases = new Map<Lane, number>();
  readonly marks = new Map<string, unknown>();
  readonly keys: string[] = [];
  readonly notes: Note[] = [];
  readonly audit: DatedRecord[] = [];
  readonly callbacks: (() => void)[] = [];

  /** Set when it is closed: its place in the log, its bodies if they go ahead, and a checkpoint that follows it. */
  position: Position = { segment: 0, at: 0 };
  staged: Promise<unknown> | undefined;
  cut: { readonly position: Position; readonly nextSeq: number } | undefined;
  /** Where the last content lies, and each large one. */
  private lastContent: Content | undefined;
  private lastRange: Range | undefined;
  private readonly large = new Map<Content, Range>();
  private isStaged = false;
  private frozenMarks: (readonly [name: string, json: string])[] = [];

  constructor(events: ByteWriter, bodies: ByteWriter) {
    this.events = events;
    this.bodies = bodies;
  }

  get bytes(): number {
    return this.events.at + this.bodies.at;
  }

  /** Sets where a content lies. Its uses share one stored form if they are consecutive, or if it is large. */
  store(content: Content, base: number, range: { offset: number; size: number }): void {
    const { bodies } = this;
    const isLarge = content.sections.length > SHARED_BYTES;
    const twin = content === this.lastContent ? this.lastRange : isLarge ? this.large.get(content) : undefined;
    range.offset = twin?.offset ?? base + bodies.at;
    if (!twin) content.store(bodies);
    range.size = twin?.size ?? base + bodies.at - range.offset;
    if (isLarge) this.large.set(content, range);
    this.lastContent = content;
    this.lastRange = range;
  }

  stage(log: Log): Promise<unknown> {
    this.staged = log.stage(this.position, this.bodies.view()).then(() => {
      this.isStaged = true;
    });
    return this.staged;
  }

  /** Whether its events can go into one row with those of the batch before. */
  canJoin(previous: Batch): boolean {
    return this.isStaged && !previous.cut && previous.position.segment === this.position.segment;
  }

  /** The marks as they are now. Their owners may go on changing the values. */
  freezeMarks(): readonly (readonly [name: string, json: string])[] {
    this.frozenMarks = [...this.marks].map(([name, value]) => [name, JSON.stringify(value)]);
    return this.frozenMarks;
  }

  /** Called once it has committed. Adds the queues that it changes to `changed`. */
  applyTo(state: State, cache: ContentCache, changed: Set<StoredQueue>): void {
    const { changes } = state;
    changes.at = this.at || changes.at;
    changes.eventBytes += this.events.at;
    changes.bytes += this.bodies.at + this.pinnedBlobBytes;
    for (const pin of this.pins) state.pin(pin, this.position.segment);
    for (const remark of this.remarks) state.remark(remark);
    for (let place = 0; place < this.removes.length; place++) {
      const entry = this.removes[place] as Entry;
      state.remove(entry, this.fates[place] as Fate);
      changed.add(entry.lane.queue);
    }
    for (const entry of this.puts) {
      state.put(entry, this.position.segment);
      changed.add(entry.lane.queue);
      if (!entry.lane.queue.attended) entry.content = undefined;
    }
    cache.add(this.puts.filter((entry) => entry.content));
    for (const [lane, seq] of this.leases) {
      state.setLease(lane, seq);
      changed.add(lane.queue);
    }
    for (const [name, json] of this.frozenMarks) state.setMark(name, json);
    for (const key of this.keys) changes.keys.push(key);
    for (const note of this.notes) state.addNote(note);
    for (const record of this.audit) changes.audit.push(record);
  }
}
