import { Refusal } from '../message/index.ts';
import type { Store } from '../store/index.ts';
import type { Queue } from './queues/queue.ts';

/** What senders may still bring on credit that they were given before a limit was reached. */
const SLACK_BYTES = 2 ** 27;
/**
 * How far past the storage limit a node goes to exchange backlogs with a neighbour: this share of the limit, and at
 * least this much. It must exceed what senders on credit can add, or they could use it up.
 */
const EXCHANGE_SHARE = 0.1;
const EXCHANGE_BYTES_MIN = 2 * SLACK_BYTES;
/** Nobody is told when pledged bytes are given up. */
const RECHECK_MS = 100;
/** A message is written to the write-ahead log and to a table. */
const DISK_BYTES_PER_BYTE = 2;

interface Wait {
  readonly signal: AbortSignal;
  readonly patienceMs?: number | undefined;
  /** As for `Capacity.room`. */
  readonly back?: Queue | undefined;
}

/** A refusal that a later try may escape. It names no queue if the node's storage is full. */
export class NoRoom extends Refusal {
  readonly queue: Queue | undefined;

  constructor(message: string, queue?: Queue) {
    super('limit-exceeded', message);
    this.queue = queue;
  }
}

/** Applies the limits of queues and of the node's storage to those who bring messages. */
export class Capacity {
  /** The large bodies of open transactions, which are stored and not yet queued. */
  pledgedBytes = 0;
  private readonly store: Store;
  private readonly storageBytesMax: number;
  /** As last read. Only a private cluster's disk is known. */
  private diskFreeBytes = Number.POSITIVE_INFINITY;
  private diskReserveBytes = 0;
  /** Those that wait for storage: neighbours by the queue that leads back to each, and all others together. */
  private readonly storageWaiters = new Map<Queue | undefined, Set<() => void>>();
  /** Where each held-back sender waits. */
  private readonly waiting = new Map<() => void, Set<() => void>>();

  constructor(store: Store, storageBytesMax: number) {
    this.store = store;
    this.storageBytesMax = storageBytesMax;
  }

  /**
   * How many messages of about this size fit. If none does, `wake` is called when that may have changed. A neighbour
   * names the queue that leads `back` to it.
   */
  room(queues: readonly Queue[], messageBytes: number, wake?: () => void, back?: Queue): number {
    let room = Math.ceil(this.roomBytes(back) / messageBytes);
    if (room <= 0) {
      const waiters = this.storageWaiters.get(back) ?? new Set();
      this.storageWaiters.set(back, waiters);
      return this.hold(wake, waiters);
    }
    for (const queue of queues) {
      const { policy, stored } = queue;
      room = Math.min(
        room,
        policy.messagesMax - stored.messages,
        Math.ceil((policy.bytesMax - stored.bytes) / messageBytes),
      );
      if (room > 0) continue;
      queue.waiters ??= new Set();
      return this.hold(wake, queue.waiters);
    }
    return room;
  }

  /** For one that has found no room. Resolves when there may be some, or when the signal or its patience ends the wait. */
  untilRoom(queues: readonly Queue[], { signal, patienceMs, back }: Wait): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        this.forget(wake);
        resolve();
      };
      const waitMs = this.room(queues, 1, wake, back) > 0 ? RECHECK_MS : patienceMs;
      const timer = waitMs === undefined ? undefined : setTimeout(wake, waitMs);
      signal.addEventListener('abort', wake);
    });
  }

  /** For a sender that has gone. */
  forget(wake: () => void): void {
    this.waiting.get(wake)?.delete(wake);
    this.waiting.delete(wake);
  }

  /** Nothing more is stored, not even on credit. */
  get isExhausted(): boolean {
    if (this.diskFreeBytes <= this.diskReserveBytes / 2) return true;
    return this.store.state.bytes + this.pledgedBytes >= this.storageBytesMax + SLACK_BYTES;
  }

  /** Why all senders are held back, if they are. */
  get shortage(): string | undefined {
    if (this.diskFreeBytes > this.diskReserveBytes) return this.roomBytes() > 0 ? undefined : this.storageFull;
    const [free, reserve] = [this.diskFreeBytes, this.diskReserveBytes].map((bytes) => Math.floor(bytes / 2 ** 20));
    return (
      `The node's disk is nearly full: ${free} MiB are free, and limits.diskReserve is ${reserve} MiB. ` +
      'Sending goes on when consumers or an operator have made room'
    );
  }

  /** Why a sender to these queues is held back. */
  reason(queues: readonly Queue[]): string | undefined {
    const full = queues.find((queue) => this.isFull(queue));
    return this.shortage ?? (full && queueFull(full));
  }

  /** Senders are held back once only the reserve is free, and refused when half of that has gone too. */
  seeDisk(freeBytes: number, reserveBytes: number): void {
    this.diskFreeBytes = freeBytes;
    this.diskReserveBytes = reserveBytes;
    this.wakeForStorage();
  }

  isFull({ policy, stored }: Queue): boolean {
    return stored.messages >= policy.messagesMax || stored.bytes >= policy.bytesMax;
  }

  checkStorage(): void {
    if (!this.isExhausted) return;
    throw new NoRoom(this.shortage ?? this.storageFull);
  }

  /** A sender `onCredit` is held back by `room`, and refused only well past a limit. */
  check(queue: Queue, onCredit: boolean): void {
    if (onCredit ? queue.stored.bytes < queue.policy.bytesMax + SLACK_BYTES : !this.isFull(queue)) return;
    throw new NoRoom(queueFull(queue), queue);
  }

  freed(queue: Queue): void {
    if (queue.waiters?.size && !this.isFull(queue)) this.wakeAll(queue.waiters);
    if (this.storageWaiters.size > 0) this.wakeForStorage();
  }

  /** Has every held-back sender ask again, as after a change of limits or routes. */
  wakeAll(waiters: Iterable<() => void> = this.waiting.keys()): void {
    for (const wake of [...waiters]) {
      this.forget(wake);
      wake();
    }
  }

  private wakeForStorage(): void {
    for (const [back, waiters] of this.storageWaiters) {
      if (waiters.size > 0 && this.roomBytes(back) <= 0) continue;
      this.storageWaiters.delete(back);
      this.wakeAll(waiters);
    }
  }

  /**
   * What waits to go `back` to a neighbour does not count against that neighbour, or two that are full for each other
   * would wait for good. All else moves away from it, and in a tree such waits cannot form a circle.
   */
  private roomBytes(back?: Queue): number {
    const { storageBytesMax, diskFreeBytes, diskReserveBytes } = this;
    const owedBytes = back?.stored.bytes ?? 0;
    const exchangeBytes = Math.min(owedBytes, Math.max(EXCHANGE_SHARE * storageBytesMax, EXCHANGE_BYTES_MIN));
    const spareDiskBytes = Math.min(DISK_BYTES_PER_BYTE * owedBytes, diskReserveBytes / 2);
    const onDisk = (diskFreeBytes - diskReserveBytes + spareDiskBytes) / DISK_BYTES_PER_BYTE;
    return Math.min(storageBytesMax + exchangeBytes - this.store.state.bytes, onDisk);
  }

  private get storageFull(): string {
    return `The node's storage limit of ${this.storageBytesMax} bytes is reached`;
  }

  private hold(wake: (() => void) | undefined, waiters: Set<() => void>): 0 {
    if (!wake) return 0;
    this.forget(wake);
    this.waiting.set(wake, waiters.add(wake));
    return 0;
  }
}

function queueFull({ name, stored }: Queue): string {
  return `The queue for ${name} is full: ${stored.messages} messages, ${stored.bytes} bytes`;
}
