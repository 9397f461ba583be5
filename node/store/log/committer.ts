import { ByteWriter, type Content, type Copy, type Label } from '../../message/index.ts';
import type { Pin } from '../archive/index.ts';
import type { AuditRecord } from '../audit.ts';
import type { Checkpointer } from '../checkpoints/checkpointer.ts';
import type { Tenure } from '../database/tenure.ts';
import { checkKey } from '../database/text.ts';
import type { Duplicates } from '../duplicates.ts';
import type { ContentCache } from '../queues/cache.ts';
import { Entry } from '../queues/entry.ts';
import type { Lane, StoredQueue } from '../queues/lane.ts';
import type { State } from '../queues/state.ts';
import { Batch } from './batch.ts';
import { EventWriter, type Fate, type Remark, type Sequel } from './events.ts';
import type { Log } from './log.ts';
import { Pacer } from './pacer.ts';
import { Poller } from './poller.ts';

/** Senders wait while this much is uncommitted. With more, bodies would live until a full garbage collection. */
const UNCOMMITTED_BYTES_MAX = 2 ** 22;
/** A batch is closed at this size, so that a burst flows through the database in parts that overlap. */
const BATCH_BYTES = 2 ** 19;
/** An idle writer starts on this many messages without waiting for the rest of the sockets' input. */
const EAGER_PUTS = 256;
const SPARE_BATCHES_MAX = 24;
const NO_BYTES = Buffer.alloc(0);

export interface CommitParts {
  readonly state: State;
  readonly log: Log;
  readonly cache: ContentCache;
  readonly checkpointer: Checkpointer;
  readonly duplicates: Duplicates;
  readonly tenure: Tenure;
  readonly fail: (error: Error) => void;
}

/**
 * The one writer. Whatever is recorded during a commit forms the next, and whatever is recorded in one turn of the
 * event loop commits together.
 */
export class Committer {
  /** Commits that wrote a row. */
  commits = 0;
  /** Told how long each commit took, and whether it was only a heartbeat. */
  onCommit: ((durationMs: number, isHeartbeat: boolean) => void) | undefined;
  readonly pacer = new Pacer(() => this.start());
  private readonly parts: CommitParts;
  private readonly poller = new Poller();
  private readonly events = new EventWriter();
  private batch = new Batch(this.events.out, new ByteWriter());
  /** Closed batches that wait their turn, or are being committed. */
  private readonly closed: Batch[] = [];
  private closedBytes = 0;
  /** The buffers of committed batches, to be used again. */
  private readonly spares: Pick<Batch, 'events' | 'bodies'>[] = [];
  /** Whether a closed batch is to end in a checkpoint. */
  private cutting = false;
  private phase: 'idle' | 'committing' | 'closed' = 'idle';

  constructor(parts: CommitParts) {
    this.parts = parts;
  }

  /** Whether senders should wait for `relieved`. */
  get congested(): boolean {
    return this.closedBytes + this.batch.bytes > UNCOMMITTED_BYTES_MAX || this.parts.checkpointer.overdue;
  }

  async relieved(): Promise<void> {
    while (this.congested) {
      if (this.parts.checkpointer.overdue) await this.parts.checkpointer.running;
      await this.flushed();
    }
  }

  put(lane: Lane, label: Label, counter: number, to: string, content: Content, timer: number): Entry {
    const batch = this.open();
    const entry = new Entry(lane, this.parts.state.nextSeq++, label, counter, to);
    batch.store(content, this.parts.log.position.at, entry);
    entry.bytes = content.bytes;
    entry.blob = content.blob;
    entry.timer = timer;
    entry.content = content;
    batch.puts.push(entry);
    this.events.put(entry);
    this.parts.state.count(lane.queue, 1, entry.bytes);
    this.request();
    return entry;
  }

  /** Archives a message. The puts that follow share its stored content. */
  pin(pin: Pin, content: Content): void {
    const batch = this.open();
    pin.describe(content);
    batch.store(content, this.parts.log.position.at, pin);
    pin.headBytes = pin.size - (content.sections.length - content.bodyAt);
    batch.pins.push(pin);
    batch.pinnedBlobBytes += content.blobBytes;
    this.events.pin(pin);
  }

  /** The entry must be held. */
  remove(entry: Entry, fate: Fate): void {
    this.open().removes.push(entry);
    this.batch.fates.push(fate);
    this.events.remove(entry, fate);
  }

  /** Records a change in an entry's `deliveries` or `failures`. */
  attempt(entry: Entry): void {
    this.open();
    this.events.attempt(entry);
    if (entry.page) this.parts.state.touch(entry.page);
    this.request();
  }

  lease(lane: Lane, seq: number): void {
    lane.leaseAsked = seq;
    this.open().leases.set(lane, seq);
    this.request();
  }

  /** Journals a message that no queue was to get. */
  drop({ label, counter, to }: Copy): void {
    this.remark({ label, counter, to, seq: 0 });
  }

  /** Journals what a held entry has become, for all of its recipients or for some. */
  sequel({ label, counter, seq }: Entry, to: string, sequel: Sequel): void {
    this.remark({ label, counter, to, seq, sequel: JSON.stringify(sequel) });
  }

  /** Stores a small value under a name. `null` deletes it. */
  mark(name: string, value: unknown): void {
    const { marks } = this.open();
    if (!marks.has(name)) checkKey(name);
    marks.set(name, value);
  }

  /** `seen` is for a key that another node saw first. */
  key(key: string, seen?: number): void {
    this.parts.duplicates.remember(key, seen);
    this.open().keys.push(key);
    this.events.key(key, seen);
  }

  note(kind: string, text: string): void {
    const note = { at: Date.now(), kind, text };
    this.open().notes.push(note);
    this.events.note(note);
  }

  audit(undated: AuditRecord): void {
    const record = { ...undated, at: Date.now() };
    this.open().audit.push(record);
    this.events.audit(record);
  }

  /** Calls back, in order, once all that has been recorded is flushed. After a failure it never does. */
  afterCommit(callback: () => void): void {
    this.batch.callbacks.push(callback);
    this.request();
  }

  flushed(): Promise<void> {
    return new Promise((resolve) => this.afterCommit(resolve));
  }

  /** Starts a commit soon. With nothing to write it is a heartbeat. */
  request(): void {
    this.pacer.request();
  }

  /** Pages that have been read in leave memory only after a checkpoint. */
  checkpointIfDue(): void {
    if (this.parts.checkpointer.due) this.request();
  }

  /** Says that what has been recorded so far need not share a commit with what follows. */
  boundary(): void {
    if (this.phase === 'closed') return;
    if (this.batch.bytes >= BATCH_BYTES) this.closeBatch(true);
    if (this.closed.length > 0 || this.batch.puts.length >= EAGER_PUTS) this.start();
  }

  close(): void {
    this.phase = 'closed';
    this.pacer.stop();
  }

  private remark(remark: Remark): void {
    this.open().remarks.push(remark);
    this.events.remark(remark);
  }

  private open(): Batch {
    const { batch } = this;
    if (batch.at === 0) {
      batch.at = Date.now();
      this.events.time(batch.at);
    }
    this.pacer.changed();
    return batch;
  }

  private closeBatch(stage: boolean): void {
    const { state, log, checkpointer, fail } = this.parts;
    const { batch, events } = this;
    for (const [lane, seq] of batch.leases) events.lease(lane, seq);
    for (const [name, json] of batch.freezeMarks()) events.mark(name, json);
    batch.position = log.position;
    if (stage && batch.bodies.at > 0) batch.stage(log).catch(fail);
    log.advance(batch.bytes);
    if (checkpointer.due && !this.cutting) {
      batch.cut = { position: log.position, nextSeq: state.nextSeq };
      this.cutting = true;
      events.forgetNames();
    }
    this.closed.push(batch);
    this.closedBytes += batch.bytes;
    const spare = this.spares.pop();
    events.out = spare?.events.rewind() ?? new ByteWriter();
    this.batch = new Batch(events.out, spare?.bodies.rewind() ?? new ByteWriter());
    this.pacer.batchClosed();
  }

  private start(): void {
    if (this.phase !== 'idle') return;
    if (this.closed.length === 0) this.closeBatch(false);
    this.phase = 'committing';
    this.poller.commitStarted((this.closed[0] as Batch).puts.length);
    const startedAt = performance.now();
    void this.write().then((count) => {
      this.parts.tenure.renew(startedAt);
      this.onCommit?.(performance.now() - startedAt, !this.closed[0]?.at);
      this.committed(this.closed.splice(0, count));
    }, this.parts.fail);
  }

  /** Commits the first closed batch, with all after it whose bodies are staged by then. Returns how many. */
  private async write(): Promise<number> {
    const { log } = this.parts;
    const { at, staged, position, events, bodies } = this.closed[0] as Batch;
    if (!staged) {
      await (at === 0 ? log.heartbeat() : log.append(position, events.view(), bodies.view()));
      return 1;
    }
    await staged;
    const end = this.closed.findIndex((batch, index) => index > 0 && !batch.canJoin(this.closed[index - 1] as Batch));
    const run = this.closed.slice(0, end < 0 ? undefined : end);
    const last = run.at(-1) as Batch;
    const after = { ...last.position, at: last.position.at + last.bodies.at };
    await log.append(after, Buffer.concat(run.map((batch) => batch.events.view())), NO_BYTES);
    return run.length;
  }

  private committed(batches: readonly Batch[]): void {
    if (this.phase === 'closed') return;
    this.poller.commitEnded();
    const changed = new Set<StoredQueue>();
    this.phase = 'idle';
    if (batches[0]?.at) this.commits++;
    for (const batch of batches) this.apply(batch, changed);
    // The database works on the next commit while this one is delivered.
    if (this.closed.length > 0 || this.batch.puts.length >= (this.pacer.wanted ? 1 : EAGER_PUTS)) this.start();
    else if (this.pacer.wanted || this.parts.checkpointer.due) this.request();
    for (const batch of batches) for (const callback of batch.callbacks) callback();
    for (const queue of changed) queue.onChange?.();
  }

  private apply(batch: Batch, changed: Set<StoredQueue>): void {
    const { state, cache, checkpointer } = this.parts;
    this.closedBytes -= batch.bytes;
    batch.applyTo(state, cache, changed);
    if (batch.cut) {
      this.cutting = false;
      void checkpointer.start(batch.cut.position, batch.cut.nextSeq);
    }
    if (this.spares.length < SPARE_BATCHES_MAX && batch.bytes < 4 * BATCH_BYTES) {
      this.spares.push({ events: batch.events, bodies: batch.bodies });
    }
  }
}
