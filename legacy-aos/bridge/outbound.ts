import { Batches, type Taken, UNSEEN } from '../../node/broker/index.ts';
import { NO_ID } from '../mq/index.ts';
import { BATCH_BYTES, BATCH_MESSAGES_MAX, type RawMessage } from './calls.ts';
import type { Session } from './client.ts';
import type { Context } from './context.ts';
import { type FaultData, MqFault } from './faults.ts';
import { DEAD, DELIVERED_QUIETLY, type Job, planJobs, type Task } from './jobs.ts';
import { Multiset } from './multiset.ts';
import { Position, type Step } from './position.ts';
import type { Flow } from './supervisor.ts';

/** After any other reason to retry, the puts before it still stand. */
const BACKED_OUT = 2003;

const PROBES_A_TIMEOUT = 4;

/** Puts the node's queue for a peer on the peer's MQ queue. MQ commits first, and then the node. */
export class Outbound implements Flow<Taken> {
  private readonly context: Context;
  private readonly target: string;
  private readonly position: Position;
  private batches: Batches | undefined;
  private handle = 0;

  constructor(context: Context, target: string) {
    this.context = context;
    this.target = target;
    this.position = new Position(context, 'put');
    context.signal.addEventListener('abort', () => this.batches?.interrupt());
  }

  async begin(session: Session): Promise<void> {
    this.handle = await session.open(this.target, 'write');
    await this.position.recover(session);
  }

  async next(session: Session, waits: boolean): Promise<Taken[]> {
    const { client, queue, signal } = this.context;
    if (queue.stored.messages === 0) await this.position.forgetKeys(session);
    if (signal.aborted) return [];
    this.batches ??= new Batches(queue, { protocol: 'mq' }, { messages: BATCH_MESSAGES_MAX, bytes: BATCH_BYTES });
    // An idle connection would show as up whatever became of it, and keep its queue manager from ending.
    const idle = setTimeout(() => this.batches?.interrupt(), client.settings.timeoutMs / PROBES_A_TIMEOUT);
    const batch = await this.batches.next(waits);
    clearTimeout(idle);
    if (waits && batch.length === 0 && !signal.aborted) await this.position.probe(session);
    return batch;
  }

  async transfer(session: Session, batch: Taken[]): Promise<void> {
    const planned = await planJobs(this.context, batch, this.position.keys);
    const messages = planned.flatMap((job) => job.tasks.flatMap((task) => task.message ?? []));
    const outcomes = messages.length > 0 ? await session.put(this.handle, messages) : [];
    const blocked = outcomes.at(-1)?.remedy === 'refuse' ? undefined : outcomes.at(-1);
    if (blocked && (blocked.remedy !== 'retry' || blocked.reason === BACKED_OUT)) throw new MqFault(blocked);
    const jobs = asFarAsTried(planned, blocked ? outcomes.slice(0, -1) : outcomes);
    const step = stepOf(jobs, this.position.keys);
    const mark = await this.position.advance(session, step);
    await session.commit();
    mark();
    for (const job of jobs) this.settle(job);
    for (const { delivery } of batch) delivery.consumer.settle(delivery, UNSEEN);
    await this.context.broker.settled();
    if (blocked) throw new MqFault(blocked, step.moved > 0);
  }

  /** What is unsettled may have reached MQ, and goes back marked so. A link may be waiting to take over. */
  end(): void {
    this.batches?.consumer.close(false);
    this.batches = undefined;
    this.context.queue.dispatcher.wake();
  }

  private settle({ delivery, content, tasks, gone = [], keys, outcome }: Job): void {
    const { broker, peer } = this.context;
    const { label, counter } = delivery.entry;
    const refused = tasks.filter((task) => task.refusal !== undefined);
    for (const { to, refusal } of refused) {
      broker.letters.bury({ label, counter, to }, content, `it cannot go to ${peer.address} by MQ: ${refusal}`);
    }
    for (const { to, message } of [...gone, ...tasks]) {
      if (!message) continue;
      broker.store.committer.sequel(delivery.entry, to, {
        kind: 'handed-over',
        by: peer.address,
        id: this.idOf(message),
      });
    }
    if (!outcome) return;
    const isDead = refused.length > 0 && refused.flatMap((task) => task.keys).length === keys.length;
    if (!isDead && outcome === DELIVERED_QUIETLY) {
      broker.counters.delivered++;
      delivery.consumer.queue.countSent(delivery);
    }
    delivery.consumer.settle(delivery, isDead ? DEAD : outcome);
  }

  /** The MsgId that its recipient sees, which a transmission queue has as the CorrelId. MQ gives a report its own. */
  private idOf(message: RawMessage): string | undefined {
    const { client, peer } = this.context;
    const id = client.decode(message).md[peer.remote ? 'correlId' : 'msgId'];
    return id.equals(NO_ID) ? undefined : id.toString('hex');
  }
}

/** Cuts the jobs off before the first message that has no outcome, and notes MQ's refusals in the tasks. */
function asFarAsTried(jobs: readonly Job[], outcomes: readonly (FaultData | undefined)[]): Job[] {
  const tried: Job[] = [];
  let place = 0;
  for (const job of jobs) {
    const tasks: Task[] = [];
    for (const task of job.tasks) {
      if (task.message && place === outcomes.length) return [...tried, { ...job, tasks, outcome: undefined }];
      const fault = task.message && outcomes[place++];
      tasks.push(fault ? { to: task.to, keys: task.keys, refusal: fault.message } : task);
    }
    tried.push({ ...job, tasks });
  }
  return tried;
}

/** A refusal is not done until the node has committed its dead letter. */
function stepOf(jobs: readonly Job[], earlier: readonly string[]): Step {
  const tasks = jobs.flatMap((job) => job.tasks);
  const sent = tasks.filter((task) => task.message);
  const left = new Multiset([...earlier, ...tasks.flatMap((task) => task.keys)]);
  for (const key of jobs.flatMap((job) => (job.outcome ? job.keys : []))) left.take(key);
  return { moved: sent.length, inDoubt: [...earlier, ...sent.flatMap((task) => task.keys)], left: left.toArray() };
}
