import { setTimeout as sleep } from 'node:timers/promises';
import type { Lookup, Store } from '../../store/index.ts';
import type { Arrival } from './assembly.ts';

const WAITING_BYTES_MAX = 2 ** 23;
const ARRIVAL_OVERHEAD_BYTES = 1024;

export interface KeyedArrival extends Arrival {
  /** The duplicate key, if it has one. */
  readonly key?: string | undefined;
}

export interface Step {
  readonly arrivals: readonly KeyedArrival[];
  /** Further duplicate keys, which may change while the step waits. */
  readonly keys?: (() => readonly string[]) | undefined;
  /** Runs when the arrivals' uploads are stored and `Duplicates.isRepeat` can answer for their keys. */
  run(lookup: Lookup | undefined): void;
  /** Is called in its place after `Intake.cancel`. */
  cancelled?(): void;
}

/** Keeps one connection's messages in order while some of them wait for the database. */
export class Intake {
  /** Resolves when nothing is waiting. */
  draining: Promise<void> | undefined;
  private readonly store: Store;
  private waiting: Step[] = [];
  private waitingBytes = 0;
  private cancelled = false;
  private rest: Promise<void> | undefined;
  private restsUntil = 0;

  constructor(store: Store) {
    this.store = store;
  }

  /** If set, no more should be read from the sender until it resolves. */
  get backlog(): Promise<unknown> | undefined {
    if (this.rest) return this.rest;
    if (this.waitingBytes > WAITING_BYTES_MAX) return this.draining;
    return this.store.committer.congested ? this.store.committer.relieved() : undefined;
  }

  push(step: Step): void {
    if (!this.draining && !this.obstacle(step, undefined)) {
      this.run(step, undefined);
      return;
    }
    this.waiting.push(step);
    for (const { draft } of step.arrivals) this.waitingBytes += draft.content.sections.length + ARRIVAL_OVERHEAD_BYTES;
    this.draining ??= this.drain();
  }

  /** Takes nothing in for this long, which slows a sender down without refusing it. */
  pause(durationMs: number): void {
    if (durationMs <= 0) return;
    this.restsUntil = performance.now() + durationMs;
    this.rest ??= this.sleepOut();
  }

  /** Drops what still waits. */
  cancel(): void {
    this.cancelled = true;
  }

  private async sleepOut(): Promise<void> {
    do await sleep(Math.max(this.restsUntil - performance.now(), 1), undefined, { ref: false });
    while (performance.now() < this.restsUntil);
    this.rest = undefined;
  }

  private async drain(): Promise<void> {
    // Lets the rest of the socket's read queue up, so that one lookup serves it all.
    await undefined;
    while (this.waiting.length > 0) {
      const steps = this.waiting;
      const bytes = this.waitingBytes;
      this.waiting = [];
      let lookup: Lookup | undefined;
      for (const [index, step] of steps.entries()) {
        for (let obstacle = this.obstacle(step, lookup); obstacle; obstacle = this.obstacle(step, lookup)) {
          if (obstacle === 'lookup') lookup = await this.store.duplicates.lookUp(keysOf(steps.slice(index)));
          else await obstacle;
        }
        this.run(step, lookup);
      }
      this.waitingBytes -= bytes;
    }
    this.draining = undefined;
  }

  private obstacle(step: Step, lookup: Lookup | undefined): Promise<unknown> | 'lookup' | undefined {
    if (this.rest) return this.rest;
    if (this.store.lull) return this.store.lull;
    for (const { upload, key } of step.arrivals) {
      if (upload && upload.pending > 0) return upload.stored;
      if (key !== undefined && this.store.duplicates.isRepeat(key, lookup) === undefined) return 'lookup';
    }
    const { duplicates } = this.store;
    return step.keys?.().some((key) => duplicates.isRepeat(key, lookup) === undefined) ? 'lookup' : undefined;
  }

  private run(step: Step, lookup: Lookup | undefined): void {
    if (this.cancelled) step.cancelled?.();
    else step.run(lookup);
    for (const { upload } of step.arrivals) if (upload) this.store.committer.afterCommit(() => upload.release());
    this.store.committer.boundary();
  }
}

function keysOf(steps: readonly Step[]): string[] {
  return steps.flatMap((step) => [...step.arrivals.flatMap((arrival) => arrival.key ?? []), ...(step.keys?.() ?? [])]);
}
