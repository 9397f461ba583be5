import type { Content } from '../../message/index.ts';
import { type Entry, SCHEDULED_LANE } from '../../store/index.ts';
import type { Broker } from '../broker.ts';

/** Timers that run out close together are served by one sweep. */
const SWEEP_GAP_MS = 10;
/** A sleep is cut short so that a corrected clock is noticed. */
const SLEEP_MAX_MS = 60_000;
const PAUSE_MS = 20;
const READ_BYTES_MAX = 2 ** 23;

/** Expires messages and releases scheduled ones, wherever in a backlog they lie, with one timer for the node. */
export class Timers {
  private readonly broker: Broker;
  private next = Number.POSITIVE_INFINITY;
  private timer: NodeJS.Timeout | undefined;
  private readonly delays = new Set<NodeJS.Timeout>();
  private phase: 'sleeping' | 'sweeping' | 'stopped' = 'sleeping';

  constructor(broker: Broker) {
    this.broker = broker;
  }

  /** Some waiting entry's timer runs out at this time. */
  expect(time: number): void {
    if (time >= this.next) return;
    this.next = time;
    if (this.phase === 'sleeping') this.sleep(0);
  }

  /** As `expect`, for an entry that a sweep cannot see yet. */
  expectAfterCommit(time: number): void {
    this.broker.store.committer.afterCommit(() => this.expect(time));
  }

  after(delayMs: number, callback: () => void): void {
    if (this.phase === 'stopped') return;
    const timer = setTimeout(() => {
      this.delays.delete(timer);
      callback();
    }, delayMs);
    this.delays.add(timer);
  }

  /** For work that must look again soon. It never resolves after `stop`. */
  pause(): Promise<void> {
    return new Promise((resolve) => this.after(PAUSE_MS, resolve));
  }

  stop(): void {
    this.phase = 'stopped';
    clearTimeout(this.timer);
    for (const timer of this.delays) clearTimeout(timer);
  }

  private sleep(atLeastMs: number): void {
    clearTimeout(this.timer);
    if (this.next === Number.POSITIVE_INFINITY) return;
    const delayMs = Math.min(Math.max(this.next - Date.now(), atLeastMs), SLEEP_MAX_MS);
    this.timer = setTimeout(() => void this.sweep(), delayMs);
  }

  private async sweep(): Promise<void> {
    const { store } = this.broker;
    this.phase = 'sweeping';
    this.next = Number.POSITIVE_INFINITY;
    await store.committer.relieved();
    const due = await store.pager.takeDue((entry) => this.spare(entry));
    for (const part of partsOf(due.entries)) await this.runOutAll(part);
    if (this.phase !== 'sweeping') return;
    this.phase = 'sleeping';
    this.next = Math.min(this.next, due.next);
    this.sleep(due.next <= Date.now() - SWEEP_GAP_MS ? 0 : SWEEP_GAP_MS);
  }

  /** The order of timers leaps between segments, and a read serves one. So all are read first, in the pages' order. */
  private async runOutAll(entries: readonly Entry[]): Promise<void> {
    const contents = new Map<Entry, Content>();
    const byPage = entries.toSorted((left, right) => (left.page?.first ?? 0) - (right.page?.first ?? 0));
    await this.broker.store.pager.withContents(byPage, (entry, content) => contents.set(entry, content));
    for (const entry of entries) this.runOut(entry, contents.get(entry) as Content);
  }

  /** A message that may have crossed its link must not also expire here. The next node decides. */
  private spare(entry: Entry): boolean {
    const queue = this.broker.queueOf(entry);
    if (queue.kind !== 'link' || (entry.deliveries === 0 && entry.seq > entry.lane.suspect)) return false;
    entry.timer = 0;
    this.broker.store.committer.attempt(entry);
    return true;
  }

  private runOut(entry: Entry, content: Content): void {
    const { store, router, letters } = this.broker;
    if (entry.lane.number !== SCHEDULED_LANE || entry.timer === content.expiresAt) letters.expire(entry, content);
    else {
      store.committer.remove(entry, 'due');
      const queue = this.broker.queueOf(entry);
      router.enqueue(queue, entry.label, entry.counter, entry.to, content);
      // It was counted when it was scheduled.
      queue.meter.added--;
      queue.meter.addedBytes -= content.bytes;
    }
    store.committer.boundary();
  }
}

function* partsOf(entries: readonly Entry[]): Iterable<Entry[]> {
  let part: Entry[] = [];
  let bytes = 0;
  for (const entry of entries) {
    part.push(entry);
    bytes += entry.size;
    if (bytes < READ_BYTES_MAX) continue;
    yield part;
    [part, bytes] = [[], 0];
  }
  if (part.length > 0) yield part;
}
