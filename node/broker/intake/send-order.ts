import type { Refusal } from '../../message/index.ts';
import type { Store } from '../../store/index.ts';
import { NoRoom } from '../capacity.ts';
import type { Queue } from '../queues/queue.ts';
import type { Intake } from './intake.ts';

/** A sender that has nothing else under way is most likely waiting for this answer, and is kept only briefly. */
const PAUSE_MS = { alone: 10, pipelined: 200 } as const;
/** One that goes on sending for this long has had the first refusal, and does not mean to go back to it. */
const RUN_MS_MAX = 5000;

/** A link or a session, as far as the order of its sends depends on it. */
export interface Pipeline {
  /** Whether more than one of its sends is unanswered. */
  isShared(): boolean;
  /** Whether a part of a message has come, and the rest has not. */
  isMidMessage(): boolean;
}

/** The refusals that follow each other for one queue. */
interface Run {
  /** The duplicate key of the first. */
  readonly key: string | undefined;
  readonly endsAt: number;
  readonly cause: string;
  latest: NoRoom;
  /** Tells the sender of the latest. */
  answer: (() => void) | undefined;
  isPipelined: boolean;
  /** Whether the sender may have gone on since the last look. */
  isAlive: boolean;
}

/**
 * Keeps a message that was refused for lack of room from being overtaken by those that were sent behind it. No protocol
 * says which answers a sender had read when it sent. So the latest refusal is kept back until the sender pauses: what
 * comes for that queue meanwhile was surely sent without knowing of it, and is refused too.
 */
export class SendOrder {
  private readonly store: Store;
  private readonly intake: Intake;
  private readonly pipeline: Pipeline;
  /** By queue, or by nothing for the node's storage. */
  private runs: Map<Queue | undefined, Run> | undefined;

  constructor(store: Store, intake: Intake, pipeline: Pipeline) {
    this.store = store;
    this.intake = intake;
    this.pipeline = pipeline;
  }

  /** For a message that has room in these queues. Throws a refusal if it would overtake. */
  check(queues: readonly Queue[], key: string | undefined): void {
    if (!this.runs) return;
    for (const queue of [undefined, ...queues]) {
      const run = this.runBefore(queue, key);
      if (run) throw new NoRoom(`${run.cause}. This message would overtake one that was refused for that`, queue);
    }
  }

  refused(refusal: Refusal, key: string | undefined): void {
    if (!(refusal instanceof NoRoom)) return;
    const run = this.runBefore(refusal.queue, key);
    if (!run) {
      this.start(refusal, key);
      return;
    }
    tell(run);
    run.latest = refusal;
    run.isPipelined = true;
    run.isAlive = true;
  }

  /** Calls `answer` when the sender may learn of the refusal. */
  whenDue(refusal: Refusal, answer: () => void): void {
    const run = refusal instanceof NoRoom ? this.runs?.get(refusal.queue) : undefined;
    if (run?.latest === refusal) run.answer = answer;
    else answer();
  }

  /** For a sender that is leaving. What it has sent already still may not overtake. */
  tellAll(): void {
    for (const run of this.runs?.values() ?? []) tell(run);
  }

  /** A sender that has gone back to the first refused message starts afresh. */
  private runBefore(queue: Queue | undefined, key: string | undefined): Run | undefined {
    const run = this.runs?.get(queue);
    if (!run || key === undefined || key !== run.key) return run;
    this.end(run);
    return undefined;
  }

  private start(latest: NoRoom, key: string | undefined): void {
    const endsAt = performance.now() + RUN_MS_MAX;
    const isPipelined = this.pipeline.isShared();
    const run: Run = { key, endsAt, cause: latest.message, latest, answer: undefined, isPipelined, isAlive: true };
    this.runs ??= new Map();
    this.runs.set(latest.queue, run);
    this.watch(run);
  }

  /**
   * A stall of the node must not be taken for a pause of the sender. So the sockets are read between two looks, and the
   * time starts after a commit, whose confirmations the sender may need before it can go on.
   */
  private watch(run: Run): void {
    const { intake, pipeline } = this;
    const look = (): void => {
      if (this.runs?.get(run.latest.queue) !== run) return;
      const isArriving = pipeline.isMidMessage() || (intake.draining ?? intake.backlog) !== undefined;
      const goesOn = (run.isAlive || isArriving) && performance.now() < run.endsAt;
      run.isAlive = isArriving;
      if (goesOn) this.watch(run);
      else this.end(run);
    };
    this.store.committer.afterCommit(() => setTimeout(look, PAUSE_MS[run.isPipelined ? 'pipelined' : 'alone']).unref());
  }

  private end(run: Run): void {
    this.runs?.delete(run.latest.queue);
    if (this.runs?.size === 0) this.runs = undefined;
    tell(run);
  }
}

function tell(run: Run): void {
  const { answer } = run;
  run.answer = undefined;
  answer?.();
}
