import { setTimeout as sleep } from 'node:timers/promises';
import { type Broker, firstLabel, LOCAL, LOCAL_TEST, type Outlook, type Queue } from '../broker/index.ts';
import { addressKey, Refusal } from '../message/index.ts';
import type { Mark } from '../store/index.ts';
import type { Archive } from './archive.ts';
import { covers, type Mandate } from './mandate.ts';
import type { Criteria, Found, Reading } from './reading.ts';
import { replayed } from './replayed.ts';

export const MARK = 'replay ';

const TICK_MS = 50;
const RETRY_MS = 1000;
const FAULTS_MAX = 10;

export interface ReplayRecord {
  readonly id: string;
  readonly actor: string;
  /** Absent if the directory does not have the actor's rights. */
  readonly mandate?: Mandate | undefined;
  readonly recipient: string;
  /** The key of the address that the recipient led to when the replay was allowed. */
  readonly address: string;
  readonly criteria: Criteria;
  readonly perSecond: number;
  readonly startedMs: number;
  state: 'running' | 'done' | 'cancelled' | 'failed';
  endedMs?: number;
  cause?: string | undefined;
  /** The messages to examine, once they are counted, and those examined so far. */
  total?: number;
  examined: number;
  sent: number;
  /** It commits with the messages up to it. */
  reached?: Mark | undefined;
  /** What holds it back now. Not stored. */
  readonly waiting?: string | undefined;
}

interface Target {
  readonly queue: Queue;
  readonly address: string;
  readonly outlook: Outlook;
}

/** Throws a refusal unless the name leads to one queue that takes messages now. */
export function targetOf({ router, directory }: Broker, recipient: string): Target {
  const { copies, topics, groups, failures, hasBroadcast, sections } = router.survey(recipient);
  const [copy] = copies;
  if (failures[0]?.isNamed) throw new Refusal(failures[0].code, failures[0].reason);
  if (!copy || hasBroadcast || topics.length + groups.length > 0 || sections[0]?.recipients.length !== 1) {
    throw new Refusal('bad-address', `A replay goes to one subscriber or queue, and ${recipient} stands for many`);
  }
  const { queue, to } = copy;
  const local = queue.kind === 'queue' ? directory.localNames.get(queue.name) : undefined;
  const address = addressKey(local?.address ?? (queue.kind === 'link' ? to.slice(to.indexOf('=') + 1) : queue.name));
  const outlook = directory.statesOf(address).test ? LOCAL_TEST : LOCAL;
  const [failure] = router.plan(recipient, outlook).failures;
  if (failure) throw new Refusal(failure.code, failure.reason);
  return { queue, address, outlook };
}

/** Sends a selection of the archive to one recipient. */
export class Replay {
  waiting: string | undefined;
  private readonly archive: Archive;
  private readonly broker: Broker;
  private readonly progress: ReplayRecord;
  private readonly ended = new AbortController();
  /** When the rate allows the next message. */
  private dueAt = 0;

  constructor(archive: Archive, record: ReplayRecord) {
    this.archive = archive;
    this.broker = archive.broker;
    this.progress = record;
  }

  get isRunning(): boolean {
    return this.progress.state === 'running';
  }

  /** Never rejects. If the store fails it stops as it is, and the next activation goes on. */
  async run(): Promise<void> {
    const { ended, progress } = this;
    void this.broker.store.failed.then(() => ended.abort());
    for (let faults = 1; !ended.signal.aborted; faults++) {
      const { reached } = progress;
      try {
        await this.archive.read('replay', ended.signal, (reading) => this.sendAll(reading));
        this.end('done', progress.actor);
      } catch (error) {
        const { message } = error as Error;
        if (progress.reached !== reached) faults = 1;
        if (error instanceof Refusal && error.code !== 'limit-exceeded') faults = FAULTS_MAX;
        if (faults === FAULTS_MAX) this.end('failed', progress.actor, message);
        else await this.wait(`the archive cannot be read: ${message}`, RETRY_MS).catch(() => {});
      }
    }
  }

  end(state: ReplayRecord['state'], actor: string, cause?: string): void {
    if (this.ended.signal.aborted) return;
    this.ended.abort();
    this.waiting = undefined;
    Object.assign(this.progress, { state, cause, endedMs: Date.now() });
    this.record({ running: 'start', done: 'finish', cancelled: 'cancel', failed: 'fail' }[state], actor);
  }

  /** Stores it, with a record in the audit. */
  record(verb: string, actor: string): void {
    const { id, recipient, address, criteria, perSecond, sent, cause } = this.progress;
    // The text is left out, as a hit would tell every auditor what a body holds.
    const selection = { ...criteria, text: criteria.text && '(a text)' };
    const details = { id, selection, perSecond, sent, cause };
    this.broker.store.committer.audit({ actor, action: `replays.${verb}`, target: recipient, address, details });
    this.save();
  }

  private async sendAll(reading: Reading): Promise<void> {
    const { progress } = this;
    const { criteria } = progress;
    this.waiting = undefined;
    progress.total ??= await reading.count(criteria);
    for await (const batch of reading.batches(criteria, { newestFirst: false, after: progress.reached })) {
      for (let start = 0; start < batch.found.length; ) start += await this.sendSome(reading, batch.found.slice(start));
      this.checkAllowed();
      progress.examined += batch.examined - batch.found.length;
      if (batch.reached) progress.reached = { at: batch.reached.at, number: batch.reached.number };
      this.save();
    }
  }

  /** Sends as many as the rate and the recipient's queue allow at once, and returns how many. */
  private async sendSome(reading: Reading, found: readonly Found[]): Promise<number> {
    const { broker, progress } = this;
    const { store } = broker;
    const first = found[0] as Found;
    await sleep(Math.max(this.dueAt - performance.now(), 0), undefined, this.ended);
    const upload = first.content.blob ? store.blobs.upload() : undefined;
    try {
      if (upload) {
        for await (const part of reading.blobParts(first)) {
          upload.write(part, 0, part.length);
          await store.guard(upload.stored);
        }
        upload.flush();
        await store.guard(upload.stored);
      }
      let target = this.openTarget();
      for (; typeof target === 'string'; target = this.openTarget()) await this.wait(target, TICK_MS);
      const allowed = upload ? 1 : Math.ceil((progress.perSecond * TICK_MS) / 1000);
      let count = 0;
      for (const { pin, content } of found.slice(0, allowed)) {
        if (count > 0 && (content.blob || broker.capacity.isFull(target.queue))) break;
        this.send({ pin, content: upload ? content.with({ blob: upload.id }) : content }, target.outlook);
        count++;
      }
      this.dueAt = Math.max(this.dueAt, performance.now() - TICK_MS / 10) + (count * 1000) / progress.perSecond;
      await store.guard(store.committer.flushed());
      return count;
    } finally {
      upload?.release();
    }
  }

  /** The target if it can take a message in this turn of the event loop, or else why not. */
  private openTarget(): Target | string {
    const { broker, progress } = this;
    const { capacity, store } = broker;
    this.checkAllowed();
    if (broker.directory.statesOf(progress.address).suspended) return `${progress.recipient} is suspended`;
    const target = targetOf(broker, progress.recipient);
    if (target.address !== progress.address) {
      throw new Refusal('unauthorized', `${progress.recipient} now leads to ${target.address}; start a new replay`);
    }
    if (capacity.isFull(target.queue)) return `the queue for ${target.queue.name} is full`;
    if (capacity.room([], 1) === 0) return "the node's storage is full";
    if (store.lull || store.committer.congested) return 'the node is busy';
    this.waiting = undefined;
    return target;
  }

  /** Throws once it has ended, or its actor could no longer order it. */
  private checkAllowed(): void {
    const { directory } = this.broker;
    const { actor, mandate, address, criteria } = this.progress;
    this.ended.signal.throwIfAborted();
    if (!mandate || covers(directory, mandate, [address, ...(criteria.branches ?? [directory.node.key])])) return;
    throw new Refusal('unauthorized', `${actor} no longer has the rights that this replay takes`);
  }

  private send({ pin, content }: Found, outlook: Outlook): void {
    const { broker, progress } = this;
    const { from, type, notice, ref, reason, replyBarred } = pin.label.fields;
    const own = { via: broker.directory.node.text, test: outlook.test, replay: pin.id };
    const label = firstLabel(broker, { ...own, from, type, notice, ref, reason, replyBarred });
    broker.router.accept(label, broker.nextCounter(), progress.recipient, replayed(content), { outlook });
    broker.counters.accepted++;
    progress.sent++;
    progress.examined++;
    progress.reached = { at: pin.at, number: pin.number };
    this.save();
  }

  private save(): void {
    this.broker.store.committer.mark(MARK + this.progress.id, { ...this.progress });
  }

  private async wait(reason: string, delayMs: number): Promise<void> {
    if (this.isRunning) this.waiting = reason;
    await sleep(delayMs, undefined, this.ended);
  }
}
