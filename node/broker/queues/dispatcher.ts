import { type Content, readHead, SELECTOR_WORK_MAX } from '../../message/index.ts';
import { type Entry, SCHEDULED_LANE } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import type { ProtocolMeter } from '../meters/meters.ts';
import type { Consumer } from './consumer.ts';
import { Groups } from './groups.ts';
import type { Queue } from './queue.ts';
import { Rotation } from './rotation.ts';
import { Scan } from './scan.ts';

const READ_AHEAD_MIN = 32;
const SCAN_READ_AHEAD = 512;

/** What came of a consumer's turn. After `pending` the dispatcher is run again. */
type Turn = 'served' | 'sated' | 'exhausted' | 'pending';

/**
 * Hands a queue's messages to its consumers in turn. Each gets the first waiting message that it may take. A run costs
 * nothing for the consumers that are sated, or that wait at an empty queue.
 */
export class Dispatcher {
  private readonly broker: Broker;
  private readonly queue: Queue;
  /** The consumers that may have an appetite. */
  private readonly rotation = new Rotation<Consumer>();
  /** Those that are to be told when nothing is left. */
  private askers: Consumer[] | undefined;
  /** Those that have passed over messages, and will want any that comes back. */
  private scans: Set<Scan> | undefined;
  /** How many consumers may get a message when the others get none. */
  private privileged = 0;
  private groups: Groups | undefined;
  private waking = false;
  private running = false;
  /** The clock is read once in a run, and only if something is delivered. */
  private now = 0;

  constructor(broker: Broker, queue: Queue) {
    this.broker = broker;
    this.queue = queue;
  }

  /** For a change that may concern any consumer. */
  wake(): void {
    for (const consumer of this.queue.consumers) this.enlist(consumer);
    this.runSoon();
  }

  /** The consumer's appetite may have grown. */
  ask(consumer: Consumer): void {
    this.enlist(consumer);
    this.runSoon();
  }

  run(): void {
    if (this.running) {
      this.runSoon();
      return;
    }
    const { rotation } = this;
    this.running = true;
    this.now = 0;
    let firstIdle: Consumer | undefined;
    for (let idle = 0; idle < rotation.size; ) {
      const consumer = rotation.current as Consumer;
      if (idle === 0) firstIdle = consumer;
      const turn = this.serve(consumer);
      if (turn === 'sated') rotation.remove(consumer);
      else if (turn === 'served' || consumer.scan || this.privileged > 0) {
        rotation.pass(consumer);
        idle = turn === 'served' ? 0 : idle + 1;
      } else {
        // It would have taken any message, so there is none for the others either.
        if (turn === 'exhausted') this.tellAskers();
        break;
      }
    }
    // One that has found nothing keeps its turn, or every new group would go to the same consumer.
    if (firstIdle?.after) rotation.current = firstIdle;
    this.running = false;
  }

  /** An entry is waiting again. */
  returned(entry: Entry): void {
    if (this.scans) for (const scan of this.scans) scan.revisit(entry);
    this.runSoon();
  }

  /** A browser has either shown or missed an entry that comes back. */
  scanOf(consumer: Consumer): Scan {
    if (consumer.scan) return consumer.scan;
    consumer.scan = new Scan(() => this.run());
    if (!consumer.browses) this.scans = (this.scans ?? new Set()).add(consumer.scan);
    return consumer.scan;
  }

  attached(consumer: Consumer): void {
    if (consumer.operates || consumer.ignoresPause) this.privileged++;
    this.rotation.add(consumer);
  }

  detached(consumer: Consumer): void {
    if (consumer.operates || consumer.ignoresPause) this.privileged--;
    this.rotation.remove(consumer);
    if (consumer.isAsking) this.askers?.splice(this.askers.indexOf(consumer), 1);
    if (consumer.scan) this.scans?.delete(consumer.scan);
    this.groups?.freeAllOf(consumer);
    if (this.queue.consumers.length === 0) this.groups = this.askers = this.scans = undefined;
  }

  /** Runs after the current read, so that messages handed back together leave again in order. */
  private runSoon(): void {
    if (this.waking) return;
    this.waking = true;
    queueMicrotask(() => {
      this.waking = false;
      this.run();
    });
  }

  private enlist(consumer: Consumer): void {
    this.rotation.add(consumer);
    if (consumer.isAsking) return;
    consumer.isAsking = true;
    this.askers ??= [];
    this.askers.push(consumer);
  }

  /** Bounded, as a consumer may ask again while it is told. */
  private tellAskers(): void {
    for (let left = this.askers?.length ?? 0; left > 0; left--) {
      const consumer = this.askers?.pop();
      if (!consumer) return;
      consumer.isAsking = false;
      if (consumer.appetite() > 0) consumer.sink.exhausted();
    }
  }

  private serve(consumer: Consumer): Turn {
    const { queue } = this;
    const { heads } = this.broker.store;
    const appetite = consumer.appetite();
    if (appetite <= 0) return 'sated';
    while (!consumer.scan?.paused) {
      const { scan } = consumer;
      const readAhead = scan ? SCAN_READ_AHEAD : Math.max(2 * appetite, READ_AHEAD_MIN);
      const isShut = (queue.stalled && !consumer.operates) || ((queue.paused || queue.held) && !consumer.ignoresPause);
      const entry = isShut ? undefined : heads.next(queue.stored, readAhead, scan, consumer.browses, consumer.operates);
      if (entry === 'pending') break;
      if (entry === undefined) {
        consumer.sink.exhausted();
        return 'exhausted';
      }
      if (this.offer(consumer, entry, entry.content as Content)) return 'served';
    }
    return 'pending';
  }

  private offer(consumer: Consumer, entry: Entry, content: Content): boolean {
    if (
      entry.timer > 0 &&
      entry.timer <= Date.now() &&
      this.queue.kind !== 'link' &&
      entry.lane.number !== SCHEDULED_LANE
    ) {
      entry.lane.hold(entry);
      this.broker.letters.expireHeld([entry]);
      return false;
    }
    const count = entry.deliveries + (entry.seq <= entry.lane.suspect ? 1 : 0);
    const work = consumer.selector?.work(content.bodyAt) ?? 0;
    const takes = work <= SELECTOR_WORK_MAX && this.mayTake(consumer, entry, content, count);
    if (!takes || consumer.browses) {
      this.scanOf(consumer).pass(entry, work);
    } else {
      this.queue.lend(entry, consumer.operates ? 0 : count);
      if (count === 0 && consumer.meter) this.countWait(entry, consumer.meter);
    }
    if (takes) consumer.take(entry, content, count);
    return takes;
  }

  private countWait(entry: Entry, protocol: ProtocolMeter): void {
    const { meter } = this.queue;
    this.now ||= Date.now();
    const waitedMs = Math.max(this.now - (entry.page?.queuedAt ?? this.now) - entry.queuedAfterMs, 0);
    protocol.waits.observe(waitedMs);
    meter.waits++;
    meter.waitedMs += waitedMs;
  }

  private mayTake(consumer: Consumer, entry: Entry, content: Content, count: number): boolean {
    if (consumer.refused?.has(entry.seq)) return false;
    if (consumer.selector && !consumer.selector.matches(readHead(content, entry), count)) return false;
    if (consumer.filter && !consumer.filter(entry, content)) return false;
    if (!content.grouped || consumer.browses || consumer.operates || !this.queue.keepsGroups) return true;
    this.groups ??= new Groups(() => {
      for (const scan of this.scans ?? []) scan.rewind();
      this.runSoon();
    });
    return this.groups.claim(consumer, entry, content);
  }
}
