import { randomUUID } from 'node:crypto';
import { Refusal } from '../message/index.ts';
import type { Archive } from './archive.ts';
import type { Mandate } from './mandate.ts';
import type { Criteria } from './reading.ts';
import { MARK, Replay, type ReplayRecord } from './replay.ts';

const RUNNING_MAX = 4;
const ENDED_KEPT = 100;

export interface ReplayOrder {
  readonly recipient: string;
  /** Of its `targetOf`. */
  readonly address: string;
  readonly criteria: Criteria;
  readonly perSecond: number;
  readonly actor: string;
  readonly mandate?: Mandate | undefined;
}

/** The replays of a node. Each is a mark, so those that were running go on after a restart. */
export class Replays {
  private readonly archive: Archive;
  private readonly all = new Map<string, Replay>();

  constructor(archive: Archive) {
    this.archive = archive;
    for (const record of archive.broker.store.marksUnder<ReplayRecord>(MARK).values()) this.add(record);
  }

  /** As they are stored, newest first. */
  list(): ReplayRecord[] {
    const records = [...this.all.keys()].flatMap((id) => this.get(id) ?? []);
    return records.sort((left, right) => right.startedMs - left.startedMs);
  }

  get(id: string): ReplayRecord | undefined {
    const stored = this.archive.broker.store.mark<ReplayRecord>(MARK + id);
    return stored && { ...stored, waiting: this.all.get(id)?.waiting };
  }

  /** It covers what has been archived by now. */
  async start({ criteria, ...order }: ReplayOrder): Promise<ReplayRecord> {
    const { store } = this.archive.broker;
    const untilMs = Math.min(criteria.untilMs ?? Number.POSITIVE_INFINITY, Date.now() + 1);
    await store.archived();
    if ([...this.all.values()].filter((replay) => replay.isRunning).length >= RUNNING_MAX) {
      throw new Refusal('limit-exceeded', `${RUNNING_MAX} replays are running; wait for one, or cancel it`);
    }
    const start = { id: randomUUID(), state: 'running', startedMs: Date.now(), examined: 0, sent: 0 } as const;
    const replay = this.add({ ...order, ...start, criteria: { ...criteria, untilMs } });
    replay.record('start', order.actor);
    const ended = this.list().filter(({ state }) => state !== 'running');
    for (const { id } of ended.slice(ENDED_KEPT)) {
      this.all.delete(id);
      store.committer.mark(MARK + id, null);
    }
    await store.guard(store.committer.flushed());
    return this.get(start.id) as ReplayRecord;
  }

  /** What has been sent stays in the recipient's queue. */
  async cancel(id: string, actor: string): Promise<ReplayRecord> {
    const { store } = this.archive.broker;
    const replay = this.all.get(id);
    if (!replay?.isRunning) throw new Refusal('in-use', `The replay ${id} has ended already`);
    replay.end('cancelled', actor);
    await store.guard(store.committer.flushed());
    return this.get(id) as ReplayRecord;
  }

  private add(record: ReplayRecord): Replay {
    const replay = new Replay(this.archive, record);
    this.all.set(record.id, replay);
    if (replay.isRunning) void replay.run();
    return replay;
  }
}
