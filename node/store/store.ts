import type pg from 'pg';
import type { Address } from '../message/index.ts';
import { ArchiveReader, Keeper, type Restored } from './archive/index.ts';
import { type AuditQuery, type AuditRow, readAudit } from './audit.ts';
import { Blobs } from './blobs/index.ts';
import { Checkpointer } from './checkpoints/checkpointer.ts';
import { Reclaimer } from './checkpoints/reclaimer.ts';
import { type Activation, activate, type Epoch, type MarkReader, recordEpoch } from './database/activation.ts';
import { type Channel, fenced } from './database/channel.ts';
import { Connections } from './database/connections.ts';
import { findPrimary } from './database/primary.ts';
import { Duplicates } from './duplicates.ts';
import { Journal, type JournalRule } from './journal/index.ts';
import { Committer } from './log/committer.ts';
import type { Note } from './log/events.ts';
import { Log, SEGMENT_BYTES } from './log/log.ts';
import { recover } from './log/recovery.ts';
import { ContentCache } from './queues/cache.ts';
import { Heads } from './queues/heads.ts';
import { Pager } from './queues/pager.ts';
import { State } from './queues/state.ts';
import { noticeRestoration, restorationOf } from './restoration.ts';

export interface StoreTuning {
  /** Also the heartbeat that keeps the active lock. */
  readonly checkpointMs: number;
  readonly segmentBytes: number;
  /** How long a mostly dead segment is given to empty by itself. */
  readonly sparsePatienceMs: number;
}

export interface StoreOptions {
  /** A server, or the members of a replicated group, of which the primary is used. */
  readonly hosts: readonly pg.ClientConfig[];
  readonly node: Address;
  readonly cacheBytes: number;
  readonly journalKeepMs: number;
  readonly journalRules?: readonly JournalRule[] | undefined;
  readonly tuning?: Partial<StoreTuning> | undefined;
  /** Ends the wait for the active role. */
  readonly signal: AbortSignal;
  readonly onStandby: (marksUnder: MarkReader) => Promise<void> | void;
}

const DEFAULT_TUNING: StoreTuning = { checkpointMs: 2000, segmentBytes: SEGMENT_BYTES, sparsePatienceMs: 30_000 };

/** A plan made for each call would copy its bodies several times. */
const WRITER_SETTINGS = 'SET plan_cache_mode = force_generic_plan';
/** Staged bodies need no flush of their own: the commit that refers to them follows in the same write-ahead log. */
const STAGER_SETTINGS = `${WRITER_SETTINGS}; SET synchronous_commit = off`;

/** A node's queues in PostgreSQL, for as long as this process is the active one and the database answers. */
export class Store {
  readonly epoch: string;
  /** The activations of this database, oldest first. */
  epochs: readonly Epoch[] = [];
  /** Set if this is the first activation after a restore from backup. */
  restored: Note | undefined;
  readonly state: State;
  readonly committer: Committer;
  readonly heads: Heads;
  readonly pager: Pager;
  readonly blobs: Blobs;
  readonly duplicates: Duplicates;
  readonly journal: Journal;
  /** Resolves with the fault that ends the store. Nothing is confirmed after it. */
  readonly failed: Promise<Error>;
  /** While set, no new message is to be taken in. */
  lull: Promise<unknown> | undefined;
  private readonly connections: Connections;
  private readonly log: Log;
  private readonly checkpointer: Checkpointer;
  private readonly keeper: Keeper;
  private readonly upkeep: Channel;
  private readonly timer: NodeJS.Timeout;

  static async open(options: StoreOptions): Promise<Store> {
    const connections = new Connections(await findPrimary(options.hosts), options.hosts);
    const giveUp = (): void => connections.close();
    options.signal.addEventListener('abort', giveUp);
    try {
      options.signal.throwIfAborted();
      return await connections.guard(Store.activate(options, connections));
    } catch (error) {
      connections.fail(error as Error);
      throw error;
    } finally {
      options.signal.removeEventListener('abort', giveUp);
    }
  }

  private static async activate(options: StoreOptions, connections: Connections): Promise<Store> {
    const writer = await connections.open(WRITER_SETTINGS);
    const activation = await activate(writer, options.node, connections.tenure, options.onStandby);
    connections.epoch = activation.epoch;
    const channels = await Promise.all([
      connections.channel(),
      connections.channel(),
      connections.channel(WRITER_SETTINGS),
    ]);
    const stager = await connections.open(STAGER_SETTINGS);
    const store = new Store(options, connections, [writer, stager], activation, channels);
    await store.load(writer, activation);
    return store;
  }

  private constructor(
    options: StoreOptions,
    connections: Connections,
    [writer, stager]: readonly [pg.Client, pg.Client],
    activation: Activation,
    [reader, upkeep, bulk]: readonly [Channel, Channel, Channel],
  ) {
    const tuning = { ...DEFAULT_TUNING, ...options.tuning };
    const cache = new ContentCache(options.cacheBytes);
    this.epoch = activation.epoch;
    this.connections = connections;
    this.failed = connections.failed;
    this.journal = new Journal(connections.database, options.journalKeepMs, options.journalRules);
    this.state = new State(activation.nextSeq, cache, this.journal);
    this.log = new Log(writer, stager, tuning.segmentBytes);
    this.duplicates = new Duplicates(reader);
    this.blobs = new Blobs(bulk, this.state, tuning.segmentBytes, tuning.sparsePatienceMs);
    const { epoch, state, log, journal, duplicates, blobs } = this;
    const reclaimer = new Reclaimer(log, reader, epoch, tuning.sparsePatienceMs);
    this.keeper = new Keeper(epoch, reclaimer, state.archiveOrder);
    this.upkeep = upkeep;
    const checkpointer = new Checkpointer({
      epoch,
      channel: upkeep,
      reader,
      state,
      log,
      journal,
      duplicates,
      blobs,
      keeper: this.keeper,
      reclaimer,
    });
    this.checkpointer = checkpointer;
    const { fail, tenure } = connections;
    this.committer = new Committer({ state, log, cache, checkpointer, duplicates, tenure, fail });
    this.pager = new Pager(reader, state, log, cache);
    this.heads = new Heads(this.committer, this.pager, tenure);
    this.timer = setInterval(() => {
      // A long recovery leaves the writer idle.
      if (this.epochs.length === 0) return void log.heartbeat().catch(fail);
      cache.age();
      blobs.recent.age();
      checkpointer.tick();
      this.committer.request();
    }, tuning.checkpointMs);
    void this.failed.then(() => this.close());
  }

  /** False from the moment at which another process could be active. */
  get isActive(): boolean {
    return this.connections.tenure.lasts() && !this.connections.fault;
  }

  /** When the backup was taken that `aos2 restore` has last put in place, if it ever has. */
  get backupTakenAtMs(): number | undefined {
    return restorationOf(this.state)?.takenAtMs;
  }

  /** A value set by `Committer.mark`, as last committed. */
  mark<Value>(name: string): Value | undefined {
    const json = this.state.marks.get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** The marks whose names start so, by their whole names. */
  marksUnder<Value>(prefix: string): Map<string, Value> {
    const found = [...this.state.marks].filter(([name]) => name.startsWith(prefix));
    return new Map(found.map(([name, json]) => [name, JSON.parse(json)]));
  }

  /** Commits and checkpoints all that has been recorded, so that the next start has no log to replay. */
  async checkpoint(): Promise<void> {
    await this.checkpointer.running;
    await this.committer.flushed();
    await this.checkpointer.running;
    this.checkpointer.wanted = true;
    await this.committer.flushed();
    await this.checkpointer.running;
  }

  /** For whoever must answer even if the store fails: rejects with its fault then, as `work` would never settle. */
  guard<Result>(work: Promise<Result>): Promise<Result> {
    return this.connections.guard(work);
  }

  /** Ends the activation, after which the node starts afresh from what has committed. */
  fail(error: Error): void {
    this.connections.fail(error);
  }

  /** Keeps new messages waiting while `work` runs, which must be short. */
  async duringLull(work: () => Promise<void>): Promise<void> {
    while (this.lull) await this.lull;
    const done = work().finally(() => {
      this.lull = undefined;
    });
    this.lull = done.catch(() => {});
    await done;
  }

  /** A search may be slow, so it has a connection of its own, and its failure ends nothing else. */
  search<Result>(work: (client: pg.Client) => Promise<Result>): Promise<Result> {
    return this.connections.aside(work);
  }

  async audit(query: AuditQuery): Promise<AuditRow[]> {
    await this.guard(
      Promise.resolve(this.state.changes.audit.length > 0 ? this.checkpoint() : this.checkpointer.running),
    );
    return this.search((client) => readAudit(client, query));
  }

  /** Resolves when a reader of the archive will find every message that has been confirmed. */
  async archived(): Promise<void> {
    await this.guard(
      Promise.resolve(this.state.changes.archived.isEmpty ? this.checkpointer.running : this.checkpoint()),
    );
  }

  archiveReader(): Promise<ArchiveReader> {
    return ArchiveReader.open(this.connections.database);
  }

  /** Adds those messages to the archive that it lacks, and returns how many. */
  restore(messages: readonly Restored[]): Promise<number> {
    return this.guard(this.upkeep.run((client) => this.keeper.restore(client, messages)));
  }

  close(): void {
    clearInterval(this.timer);
    this.committer.close();
    this.journal.close();
    this.connections.close();
  }

  private async load(writer: pg.Client, activation: Activation): Promise<void> {
    await this.state.load(writer);
    await fenced(writer, this.epoch, () => this.journal.load(writer));
    await this.duplicates.load(writer);
    await this.keeper.load(writer);
    await recover(this.state, this.log, this.pager, this.duplicates, activation);
    this.restored = noticeRestoration(this.state);
    await this.blobs.reviewAll(writer);
    // The suspects must be stored before any new lease replaces the one that made them.
    await this.checkpointer.start(this.log.position, this.state.nextSeq);
    this.epochs = await recordEpoch(writer, { id: this.epoch, firstSeq: this.state.nextSeq });
    void this.duplicates.fillFilters(this.upkeep);
  }
}
