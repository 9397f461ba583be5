import { type Content, readHead, SELECTOR_WORK_MAX } from '../message/index.ts';
import { type Entry, SCHEDULED_LANE } from '../store/index.ts';
import type { Broker } from './broker.ts';
import type { Consumer } from './consumer.ts';
import { Groups } from './groups.ts';
import type { ProtocolMeter } from './meters/meters.ts';
import type { Queue } from './queue.ts';
import { Scan } from './scan.ts';

const READ_AHEAD_MIN = 32;
const SCAN_READ_AHEAD = 512;

/** Hands a queue's messages to its consumers in turn. Each gets the first waiting message that it may take. */
export class Dispatcher {
  private readonly broker: Broker;
  private readonly queue: Queue;
  private groups: Groups | undefined;
  private turn = 0;
  private waking = false;
  private running = false;
  /** The clock is read once in a run, and only if something is delivered. */
  private now = 0;

  constructor(broker: Broker, queue: Queue) {
    this.broker = broker;
    this.queue = queue;
  }

  /** Runs after the current read, so that messages handed back together leave again in order. */
  wake(): void {
    if (this.waking) return;
    this.waking = true;
    queueMicrotask(() => {
      this.waking = false;
      this.run();
    });
  }

  run(): void {
    if (this.running) {
      this.wake();
      return;
    }
    const { consumers } = this.queue;
    this.running = true;
    this.now = 0;
    for (let idle = 0; idle < consumers.length; ) {
      const place = this.turn % consumers.length;
      this.turn = (place + 1) % consumers.length;
      idle = this.serve(consumers[place] as Consumer) ? 0 : idle + 1;
    }
    this.running = false;
  }

  /** An entry is waiting again. A browser has either shown it or missed it. */
  returned(entry: Entry): void {
    for (const { scan, browses } of this.queue.consumers) if (!browses) scan?.revisit(entry);
    this.wake();
  }

  scanOf(consumer: Consumer): Scan {
    consumer.scan ??= new Scan(() => this.run());
    return consumer.scan;
  }

  detached(consumer: Consumer): void {
    this.groups?.freeAllOf(consumer);
    if (this.queue.consumers.length === 0) this.groups = undefined;
  }

  /** Returns whether the consumer got a message. */
  private serve(consumer: Consumer): boolean {
    const { queue } = this;
    const { heads } = this.broker.store;
    const appetite = consumer.appetite();
    while (appetite > 0 && !consumer.scan?.paused) {
      const { scan } = consumer;
      const readAhead = scan ? SCAN_READ_AHEAD : Math.max(2 * appetite, READ_AHEAD_MIN);
      const isShut = (queue.stalled && !consumer.operates) || ((queue.paused || queue.held) && !consumer.ignoresPause);
      const entry = isShut ? undefined : heads.next(queue.stored, readAhead, scan, consumer.browses, consumer.operates);
      if (entry === undefined) consumer.sink.exhausted();
      if (entry === undefined || entry === 'pending') break;
      if (this.offer(consumer, entry, entry.content as Content)) return true;
    }
    return false;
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
      for (const { scan, browses } of this.queue.consumers) if (!browses) scan?.rewind();
      this.wake();
    });
    return this.groups.claim(consumer, entry, content);
  }
}
