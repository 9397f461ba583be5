import type pg from 'pg';
import type { Keeper } from '../archive/index.ts';
import { writeAudit } from '../audit.ts';
import type { Blobs } from '../blobs/index.ts';
import { type Channel, fenced } from '../database/channel.ts';
import type { Duplicates } from '../duplicates.ts';
import type { Journal } from '../journal/index.ts';
import type { Log, Position } from '../log/log.ts';
import type { State } from '../queues/state.ts';
import type { Reclaimer } from './reclaimer.ts';
import { Snapshot } from './snapshot.ts';

/** These bound both the work of a restart and the entries in memory. */
const ENTRIES_PER_CHECKPOINT = 32_768;
const EVENT_BYTES_PER_CHECKPOINT = 2 ** 21;
const BYTES_PER_CHECKPOINT = 2 ** 25;
/** Senders wait when this many checkpoints' worth of changes has piled up behind a running one. */
const OVERDUE_FACTOR = 3;
/** Below this share of a checkpoint's worth, a checkpoint costs more than the messages did, and waits for more ticks. */
const QUIET_LOAD = 1 / 8;
const QUIET_TICKS = 5;

export interface CheckpointParts {
  readonly epoch: string;
  readonly channel: Channel;
  readonly reader: Channel;
  readonly state: State;
  readonly log: Log;
  readonly journal: Journal;
  readonly duplicates: Duplicates;
  readonly blobs: Blobs;
  readonly keeper: Keeper;
  readonly reclaimer: Reclaimer;
}

/** Folds the log into pages and journal rows beside the writer, then frees memory and disk. */
export class Checkpointer {
  /** Resolves when the checkpoint under way has ended. */
  running: Promise<void> | undefined;
  /** Asks for a checkpoint however little has changed. */
  wanted = false;
  private readonly parts: CheckpointParts;
  private ticks = 0;

  constructor(parts: CheckpointParts) {
    this.parts = parts;
  }

  get due(): boolean {
    return (
      !this.running && (this.wanted || this.load >= 1 || this.parts.state.changes.freedBytes >= BYTES_PER_CHECKPOINT)
    );
  }

  get overdue(): boolean {
    return this.load >= OVERDUE_FACTOR;
  }

  /** To be called at each interval. What others read from the tables is never put off. */
  tick(): void {
    const { eventBytes, notes, audit, archived, blobs } = this.parts.state.changes;
    const isAwaited = notes.length + audit.length + blobs.size > 0 || !archived.isEmpty;
    const isQuiet = eventBytes > 0 && this.load < QUIET_LOAD && !isAwaited;
    if (++this.ticks >= QUIET_TICKS || !isQuiet) this.wanted = true;
  }

  /** To be called when all before `position` has committed, and nothing after it. */
  start(position: Position, nextSeq: number): Promise<void> {
    const { state, channel } = this.parts;
    const snapshot = new Snapshot(state, position, nextSeq);
    this.parts.journal.cut();
    this.wanted = false;
    this.ticks = 0;
    this.running = channel.run(async (client) => {
      await this.write(client, snapshot);
      await this.tidy(client, snapshot);
      this.running = undefined;
    });
    return this.running;
  }

  private get load(): number {
    const { entries, eventBytes, bytes } = this.parts.state.changes;
    return Math.max(
      entries / ENTRIES_PER_CHECKPOINT,
      eventBytes / EVENT_BYTES_PER_CHECKPOINT,
      bytes / BYTES_PER_CHECKPOINT,
    );
  }

  private async write(client: pg.Client, snapshot: Snapshot): Promise<void> {
    const { epoch, journal, duplicates, blobs, keeper } = this.parts;
    const { changes } = snapshot;
    if (changes.eventBytes + changes.lanes.size + changes.marks.size + changes.blobs.size === 0) return;
    await fenced(client, epoch, async () => {
      await snapshot.write(client);
      await writeAudit(client, changes.audit);
      await journal.write(client);
      await duplicates.write(client, changes.keys, changes.at);
      await keeper.write(client, changes.archived);
      await blobs.sweep(client, changes.blobs);
    });
  }

  private async tidy(client: pg.Client, { changes, position }: Snapshot): Promise<void> {
    const { epoch, reader, state, log, journal, duplicates, blobs, keeper, reclaimer } = this.parts;
    await reader.run(() => {
      state.unload();
      duplicates.written(changes.keys, changes.at);
    });
    await log.extend(client, epoch);
    await keeper.tidy(client, position.segment);
    await reclaimer.reclaim(client, position.segment, changes.pages);
    await blobs.stacks.reclaim(client, epoch);
    await journal.tidy(client, epoch);
    await duplicates.dropOld(client, epoch);
  }
}
