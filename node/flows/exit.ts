import {
  type Arrival,
  type Broker,
  INLINE_BYTES_MAX,
  Intake,
  type Outcome,
  type Queue,
  type Taken,
} from '../broker/index.ts';
import type { FlowDefinition } from '../directory/index.ts';
import { addressKey, type Content, encodeContent } from '../message/index.ts';
import { answer } from './answer.ts';
import { type Ending, endingOf, type Output } from './ending.ts';
import { type Job, Slices } from './pipeline.ts';
import { ARCHIVE_MS, type Program } from './step.ts';

/** It is no delivery, so it gives no receipt. The outputs ask for their own. */
const PROCESSED: Outcome = { kind: 'discarded', fate: 'delivered' };
const DEAD: Outcome = { kind: 'discarded', fate: 'dead' };

/** The full queues that each flow is waiting for now, by its own queue. */
const awaited = new WeakMap<Queue, readonly Queue[]>();

export interface Passing extends Job {
  readonly taken: Taken;
  /** The content as the steps got it, which may have had its large body read in. */
  readonly whole: Content;
}

/** What a flow has done since the node became active. */
export interface Tally {
  taken: number;
  sent: number;
  dropped: number;
  failed: number;
  lastFault?: { readonly at: string; readonly reason: string };
  /** Why its messages do not move. */
  hindrance?: string | undefined;
}

/** Where messages leave a flow: each one's removal and all that it has become are recorded at once, in one commit. */
export class Exit {
  private readonly broker: Broker;
  private readonly flow: FlowDefinition;
  private readonly tally: Tally;
  private readonly signal: AbortSignal;
  private readonly onLeft: (taken: Taken) => void;

  constructor(broker: Broker, flow: FlowDefinition, tally: Tally, signal: AbortSignal, onLeft: Exit['onLeft']) {
    this.broker = broker;
    this.flow = flow;
    this.tally = tally;
    this.signal = signal;
    this.onLeft = onLeft;
  }

  /** Calls must not overlap. */
  async leave(jobs: readonly Passing[], program: Program): Promise<void> {
    const { broker, signal } = this;
    const { store } = broker;
    const slices = new Slices();
    for (let index = 0; index < jobs.length; ) {
      if (slices.isOver) await slices.next();
      if (store.committer.congested) await store.guard(store.committer.relieved());
      if (signal.aborted) return;
      const job = jobs[index] as Passing;
      const ending = endingOf(broker, this.flow, program, job);
      const full = this.fullQueues(ending);
      if (full.length > 0 || broker.capacity.isExhausted) {
        // The routes may have changed by then, so the ending is made anew.
        await this.room(full);
        continue;
      }
      if (!ending.outputs.some(isOversized)) this.record(job, ending);
      else if (!(await this.recordLarge(job, ending))) continue;
      index++;
    }
  }

  private get queue(): Queue {
    return this.broker.queue('flow', addressKey(this.flow.address));
  }

  /** Flows that waited for each other would never go on, so the one that closes the circle passes the limit. */
  private fullQueues({ outputs }: Ending): Queue[] {
    const full: Queue[] = [];
    for (const { plan } of outputs) {
      for (const queue of plan.limiting) {
        if (this.broker.capacity.isFull(queue) && !waitsFor(queue, this.queue)) full.push(queue);
      }
    }
    return full;
  }

  private async room(full: readonly Queue[]): Promise<void> {
    const { broker, signal, tally } = this;
    tally.hindrance = full[0] ? `the queue for ${full[0].name} is full` : "the node's storage is full";
    const { queue } = this;
    awaited.set(queue, full);
    await broker.capacity.untilRoom(full, { signal });
    if (awaited.get(queue) === full) awaited.delete(queue);
    tally.hindrance = undefined;
  }

  /** Large bodies go into the database first, as those of any sender do. Gives up if the routes change meanwhile. */
  private async recordLarge(job: Passing, ending: Ending): Promise<boolean> {
    const { broker } = this;
    const { revision } = broker;
    const arrivals: Arrival[] = [];
    const outputs = ending.outputs.map((output) => {
      if (!isOversized(output)) return output;
      const arrival = broker.arriveWhole(encodeContent(output.content));
      arrivals.push(arrival);
      return { ...output, content: arrival.draft.content };
    });
    return broker.store.guard(
      new Promise<boolean>((resolve) => {
        const run = (): void => {
          const holds = !this.signal.aborted && broker.revision === revision;
          if (holds) this.record(job, { ...ending, outputs });
          resolve(holds);
        };
        new Intake(broker.store).push({ arrivals, run });
      }),
    );
  }

  private record({ taken, outcome }: Passing, { outputs, drops, failure }: Ending): void {
    const { broker, tally } = this;
    const { letters, router, store } = broker;
    const { delivery, content } = taken;
    const { entry, consumer, receipt } = delivery;
    const by = this.flow.address;
    const keepMs = outcome.reduce((most, result) => Math.max(most, keepMsOf(result)), 0);
    if (keepMs > 0) router.acceptance?.keep(entry, content, keepMs);
    for (const { label, to, content, outlook } of outputs) {
      const counter = broker.nextCounter();
      store.committer.sequel(entry, entry.to, {
        kind: 'transformed',
        by,
        id: label.id(counter),
        reason: failure?.reason,
      });
      router.accept(label, counter, to, content, { outlook });
    }
    for (const reason of drops) store.committer.sequel(entry, entry.to, { kind: 'dropped', by, reason });
    const isDead = failure !== undefined && outputs.length === 0;
    const answers = failure !== undefined && this.flow.fault?.answer === true;
    const burial = { fault: failure?.code === 'loop' ? 'loop' : undefined, fullReason: failure?.fullReason } as const;
    if (!isDead) consumer.queue.countSent(delivery);
    else if (answers) letters.keep(entry, content, failure.reason, burial);
    else letters.bury(entry, content, failure.reason, burial);
    if (answers) answer(broker, by, taken, failure);
    else if (receipt && failure && !isDead) {
      const { reason, fullReason } = failure;
      letters.notify(entry, { kind: 'undeliverable', reason, fullReason, ...receipt });
    } else if (receipt && !failure && outputs.length === 0) {
      letters.notify(entry, { kind: 'undeliverable', reason: `the flow ${by} dropped it at ${drops[0]}`, ...receipt });
    }
    consumer.settle(delivery, isDead ? DEAD : PROCESSED);
    tally.taken++;
    tally.dropped += drops.length;
    if (!failure) tally.sent += outputs.length;
    else {
      tally.failed++;
      tally.lastFault = { at: new Date().toISOString(), reason: failure.reason };
    }
    this.onLeft(taken);
  }
}

function waitsFor(first: Queue, wanted: Queue): boolean {
  const reached = new Set([first]);
  for (const queue of reached) for (const each of awaited.get(queue) ?? []) reached.add(each);
  return reached.has(wanted);
}

function keepMsOf(result: Job['outcome'][number]): number {
  return Number(('message' in result ? result.message : result).variables?.[ARCHIVE_MS] ?? 0);
}

function isOversized({ content }: Output): boolean {
  return content.blob === 0 && content.sections.length > INLINE_BYTES_MAX;
}
