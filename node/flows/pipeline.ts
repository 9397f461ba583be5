import { setImmediate as breathe } from 'node:timers/promises';
import { RESULTS_MAX, runSteps } from './chain.ts';
import type { Message } from './message.ts';
import type { Compiled } from './program.ts';
import type { Outcome } from './step.ts';

const SLICE_MS = 5;

/** One message on its way through the steps. */
export interface Job {
  outcome: Outcome;
}

type Handler<Item> = (jobs: readonly Item[]) => void;

/** Lets the node's other work in, between slices of a long loop. */
export class Slices {
  private endsAtMs = performance.now() + SLICE_MS;

  get isOver(): boolean {
    return performance.now() > this.endsAtMs;
  }

  async next(): Promise<void> {
    await breathe();
    this.endsAtMs = performance.now() + SLICE_MS;
  }
}

export function goingOn(outcome: Outcome): Message[] {
  return outcome.filter((result) => result.kind === 'next').map(({ message }) => message);
}

/** Puts in the place of each message that went on what has become of it, which `take` gives in their order. */
export function merged(before: Outcome, take: () => Outcome): Outcome {
  const successors = (result: Outcome[number]): Outcome => {
    if (result.kind !== 'next') return [result];
    const made = take();
    // A sandbox that has been ended cannot tell the variables.
    return made[0]?.kind === 'fault' ? [{ variables: result.message.variables, ...made[0] }] : made;
  };
  if (before.length === 1) return successors(before[0] as Outcome[number]);
  const all = before.flatMap(successors);
  const fault = all.find(({ kind }) => kind === 'fault');
  if (fault) return [fault];
  if (all.length <= RESULTS_MAX) return all;
  return [{ kind: 'fault', cause: `a flow may make ${RESULTS_MAX} messages of one`, step: all.at(-1)?.step ?? 0 }];
}

/**
 * Cuts a flow's steps into stages, each a run of steps in one place. Batches follow each other through the stages and
 * never overtake, so the sandbox works on one while the main thread stores the one before.
 */
export class Pipeline<Item extends Job> {
  readonly push: Handler<Item>;
  private readonly compiled: Compiled;
  private readonly signal: AbortSignal;
  private readonly onError: (error: unknown) => void;
  private readonly flushes: (() => void)[] = [];

  constructor(compiled: Compiled, signal: AbortSignal, last: Handler<Item>, onError: (error: unknown) => void) {
    this.compiled = compiled;
    this.signal = signal;
    this.onError = onError;
    const { steps } = compiled.program;
    let onward = last;
    for (let first = steps.length - 1, end = steps.length; first >= 0; first--) {
      const place = steps[first]?.place;
      if (steps[first - 1]?.place === place) continue;
      onward = place === 'main' ? this.onMain(first, end, onward) : this.inSandbox(first, end, onward);
      end = first;
    }
    this.push = onward;
  }

  /** Before a step waits: what it has finished must not wait with it. */
  flush(): void {
    for (const flush of this.flushes) flush();
  }

  private onMain(first: number, end: number, onward: Handler<Item>): Handler<Item> {
    const { steps } = this.compiled;
    let turn = Promise.resolve();
    const finished: Item[] = [];
    const flush = (): void => {
      if (finished.length > 0) onward(finished.splice(0));
    };
    this.flushes.push(flush);
    const work = async (jobs: readonly Item[]): Promise<void> => {
      const slices = new Slices();
      for (const job of jobs) {
        const outcomes: Outcome[] = [];
        for (const message of goingOn(job.outcome)) {
          if (slices.isOver) await slices.next();
          if (this.signal.aborted) return;
          outcomes.push(await runSteps(steps, first, end, message));
        }
        let taken = 0;
        job.outcome = merged(job.outcome, () => outcomes[taken++] as Outcome);
        finished.push(job);
      }
      flush();
    };
    return (jobs) => {
      turn = turn.then(() => work(jobs)).catch(this.onError);
    };
  }

  private inSandbox(first: number, end: number, onward: Handler<Item>): Handler<Item> {
    let turn = Promise.resolve();
    const work = async (jobs: readonly Item[], before: Promise<void>): Promise<void> => {
      const messages = jobs.flatMap(({ outcome }) => goingOn(outcome));
      const outcomes = messages.length > 0 ? await this.compiled.session?.run(first, end, messages) : [];
      await before;
      let taken = 0;
      for (const job of jobs) job.outcome = merged(job.outcome, () => outcomes?.[taken++] as Outcome);
      onward(jobs);
    };
    return (jobs) => {
      if (!this.signal.aborted) turn = work(jobs, turn).catch(this.onError);
    };
  }
}
