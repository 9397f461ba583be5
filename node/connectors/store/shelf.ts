import type pg from 'pg';
import type { Broker } from '../../broker/index.ts';
import { addressKey, Refusal } from '../../message/index.ts';
import { fenced } from '../../store/index.ts';
import { hasLeft, isFull, release } from './release.ts';
import * as rows from './rows.ts';

/**
 * The ids of the rows that were sent last. It commits with their messages, so a row that a crash leaves behind is
 * deleted and not sent again.
 */
const SENT_MARK = 'stored messages sent';
/** Checkpoints wait for these transactions, so each is kept short. */
const CHANGES_PER_COMMIT = 64;
const BYTES_PER_COMMIT = 2 ** 22;
const FULL_QUEUE_RETRY_MS = 1000;
/** A sleep is cut short so that a corrected clock is noticed, and a time that an administrator has changed in SQL. */
const SLEEP_MAX_MS = 60_000;

interface Change {
  readonly bytes: number;
  /** Returns how the store grows. */
  readonly make: (client: pg.Client) => Promise<readonly rows.Share[]>;
  readonly committed: () => void;
}

/**
 * The stored messages of one activation. One loop does all the work on them in turn, so no request meets a message
 * that is being sent. After a fault of the database nothing here settles.
 */
export class Shelf {
  private readonly broker: Broker;
  private readonly changes: Change[] = [];
  private readonly bytesByOwner = new Map<string, number>();
  private dueMs = 0;
  /** The queues that were full, and when they are tried again. */
  private readonly full = new Set<string>();
  private retryMs = 0;
  private wake = (): void => {};
  private stopped = false;

  constructor(broker: Broker) {
    this.broker = broker;
    broker.operations.remains.shelf = this;
    this.run().catch((error) => broker.store.fail(error));
  }

  /** Resolves after the commit. Without a limit for each, one subscriber could stop all senders for good. */
  async put(terms: rows.Terms, stored: rows.Stored): Promise<void> {
    const { owner } = stored.head;
    const { bytesMax } = this.broker.directory.policyOf(addressKey(owner));
    let hasRoom = true;
    await this.change(stored.body.length, async (client) => {
      hasRoom = (this.bytesByOwner.get(addressKey(owner)) ?? 0) < bytesMax;
      if (!hasRoom) return [];
      this.dueMs = Math.min(this.dueMs, terms.dueMs, Date.now() + SLEEP_MAX_MS);
      return rows.put(client, terms, stored);
    });
    if (hasRoom) return;
    const remedy = "remove some messages, or raise its queue's maxSize";
    throw new Refusal('limit-exceeded', `${owner} may keep ${bytesMax} bytes in the store; ${remedy}`);
  }

  /** `weigh` is told the size of the body, and may refuse it by throwing; the message then stays. */
  async fetch(key: Buffer, removes: boolean, weigh: (bytes: number) => void): Promise<rows.Stored | undefined> {
    let found: rows.Stored | undefined;
    let refusal: unknown;
    await this.change(0, async (client) => {
      const row = await rows.find(client, key);
      try {
        weigh(row?.body.length ?? 0);
      } catch (error) {
        refusal = error;
        return [];
      }
      found = row;
      return row && removes ? rows.remove(client, [row.id]) : [];
    });
    if (refusal) throw refusal;
    return found;
  }

  holds(ownerKey: string): boolean {
    return this.bytesByOwner.has(ownerKey);
  }

  /** Resolves after the commit, with whether it has any. Sending or deleting them follows. */
  async makeDue(ownerKey: string): Promise<boolean> {
    let hasAny = false;
    await this.change(0, async (client) => {
      hasAny = this.holds(ownerKey) && (await rows.makeDue(client, ownerKey));
      if (hasAny) this.dueMs = 0;
      return [];
    });
    return hasAny;
  }

  /** Sends nothing more. */
  stop(): void {
    this.stopped = true;
    this.wake();
  }

  private change(bytes: number, make: Change['make']): Promise<void> {
    return new Promise((committed) => {
      this.changes.push({ bytes, make, committed });
      this.wake();
    });
  }

  private async run(): Promise<void> {
    const { store } = this.broker;
    this.count(await this.query(rows.shares));
    await this.forget(store.mark<number[]>(SENT_MARK) ?? []);
    while (!this.stopped || this.changes.length > 0) {
      if (this.changes.length > 0) await this.commitChanges();
      if (this.stopped) continue;
      if (Date.now() >= this.dueMs) await this.sweep();
      else if (this.changes.length === 0) await this.sleep();
    }
  }

  private async sleep(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((wake) => {
      this.wake = wake;
      timer = setTimeout(wake, Math.min(this.dueMs - Date.now(), SLEEP_MAX_MS));
    });
    clearTimeout(timer);
  }

  private async commitChanges(): Promise<void> {
    let bytes = 0;
    const end = this.changes.findIndex((change, index) => {
      bytes += change.bytes;
      return index === CHANGES_PER_COMMIT || (index > 0 && bytes > BYTES_PER_COMMIT);
    });
    const changes = this.changes.splice(0, end < 0 ? this.changes.length : end);
    await this.write(changes.map(({ make }) => make));
    for (const { committed } of changes) committed();
  }

  private async sweep(): Promise<void> {
    const { broker, full } = this;
    const startedMs = Date.now();
    if (startedMs >= this.retryMs) {
      // Reading the rows of all of them again could take up each second, and leave none for other queues.
      for (const queue of full) if (!isFull(broker, queue)) full.delete(queue);
      this.retryMs = startedMs + FULL_QUEUE_RETRY_MS;
    }
    const gone = full.size > 0 ? [...this.bytesByOwner.keys()].filter((owner) => hasLeft(broker, owner)) : [];
    const due = await this.query((client) => rows.firstDue(client, [...full], gone));
    if (due.length === 0) {
      const nextMs = await this.query((client) => rows.nextDueMs(client, startedMs));
      const lookMs = full.size > 0 ? this.retryMs : startedMs + SLEEP_MAX_MS;
      this.dueMs = this.bytesByOwner.size > 0 ? Math.min(nextMs, lookMs) : nextMs;
    } else if (!this.stopped) {
      await this.forget(await release(broker, due, full, (ids) => broker.store.committer.mark(SENT_MARK, ids)));
    }
  }

  private async forget(ids: readonly number[]): Promise<void> {
    if (ids.length === 0) return;
    await this.write([(client) => rows.remove(client, ids)]);
  }

  private async write(changes: readonly Change['make'][]): Promise<void> {
    await this.query((client) =>
      fenced(client, this.broker.store.epoch, async () => {
        // A transaction that fails ends the activation, so a count is never to be taken back.
        for (const make of changes) this.count(await make(client));
      }),
    );
  }

  private count(growth: readonly rows.Share[]): void {
    const { bytesByOwner, broker } = this;
    for (const { owner, bytes } of growth) {
      const total = (bytesByOwner.get(owner) ?? 0) + bytes;
      if (total > 0) bytesByOwner.set(owner, total);
      else bytesByOwner.delete(owner);
      broker.store.state.bytes += bytes;
    }
    if (growth.some(({ bytes }) => bytes < 0)) broker.capacity.wakeAll();
  }

  /** On the connection for large bodies, where it holds up no commit of the log. */
  private query<Result>(task: (client: pg.Client) => Promise<Result>): Promise<Result> {
    return this.broker.store.blobs.channel.run(task);
  }
}
