import { randomUUID } from 'node:crypto';
import { commonBranch } from '../../directory/index.ts';
import { asRefusal, type Content, type Copy, Refusal } from '../../message/index.ts';
import type { Entry } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { Remains } from '../registry/remains.ts';
import { outlookOf } from '../routing/outlook.ts';
import { Batches, type Taken } from './batches.ts';
import type { Outcome } from './consumer.ts';
import type { Queue } from './queue.ts';
import { filterOf, type Selection } from './selection.ts';

const MARK = 'control ';
const ADDRESSED_KINDS = ['subscriber', 'flow', 'connector', 'service', 'queue'] as const;
const EMPTIABLE_KINDS = [...ADDRESSED_KINDS, 'subscription', 'temporary', 'dead'] as const;
const PURGED: Outcome = { kind: 'discarded', fate: 'purged' };
export const RELOCATED: Outcome = { kind: 'discarded', fate: 'moved' };

/** Where a page of browsing ends. */
export interface Place {
  readonly lane: number;
  readonly seq: number;
}

interface Control {
  readonly paused?: boolean | undefined;
  readonly redirect?: string | undefined;
}

/**
 * What an operator does to queues. An operation covers the messages that were waiting when it began, scheduled ones
 * included, and leaves those that are out at consumers. It is audited in the commit of each batch.
 */
export class Operations {
  readonly remains: Remains;
  private readonly broker: Broker;

  constructor(broker: Broker) {
    this.broker = broker;
    this.remains = new Remains(broker);
  }

  restore(): void {
    for (const [name, control] of this.broker.store.marksUnder<Control>(MARK)) {
      this.obey(this.broker.storedQueue(name.slice(MARK.length)), control);
    }
    this.remains.restore();
  }

  /** Those of queues that have left the config, as they would take the messages of the name's next holder. */
  endStrayRedirections(): void {
    for (const queue of this.broker.queues.values()) {
      if (queue.redirect === undefined || this.broker.isConfigured(queue)) continue;
      this.audit(queue, 'control', 'the config', { redirect: null });
      this.markControl(queue, { paused: queue.paused });
      this.obey(queue, { paused: queue.paused });
    }
  }

  /** Stops or resumes its deliveries, or sends its new arrivals to another address; `null` ends a redirection. */
  control(queue: Queue, changes: { paused?: boolean; redirect?: string | null }, actor: string): Promise<void> {
    // In turn, so that another control, a deletion or a move sees what this one sets.
    return this.broker.registry.inTurn(() => {
      const { paused = queue.paused, redirect = queue.redirect } = changes;
      this.checkOperable(queue, 'controlled', [...ADDRESSED_KINDS, 'subscription', 'link']);
      if (changes.redirect) {
        this.checkOperable(queue, 'redirected', ADDRESSED_KINDS);
        this.checkTarget(queue, changes.redirect);
      }
      this.audit(queue, 'control', actor, changes);
      return this.setControl(queue, { paused, redirect: redirect ?? undefined });
    });
  }

  /** Up to `count` messages in the order of their delivery, scheduled ones first. They are left as they are. */
  async browse(queue: Queue, selection: Selection & { readonly count: number }, after?: Place): Promise<Taken[]> {
    const filter = filterOf({ ...selection, only: (entry) => queue.kind !== 'link' || !isMoveStep(entry) });
    const batches = new Batches(queue, { browse: true, operates: true, filter, after });
    const found: Taken[] = [];
    try {
      for (let batch = await this.next(batches); batch.length > 0; batch = await this.next(batches)) {
        if (found.push(...batch) >= selection.count) break;
      }
    } finally {
      batches.consumer.close(false);
    }
    return found.slice(0, selection.count);
  }

  /** Returns how many have gone. The journal records each. */
  purge(queue: Queue, selection: Selection, actor: string): Promise<number> {
    this.checkOperable(queue, 'purged', EMPTIABLE_KINDS);
    return this.take(queue, selection, () => PURGED, this.auditor(queue, selection, 'purge', actor));
  }

  /** Sends them to another address under the node's name. */
  move(queue: Queue, selection: Selection, to: string, actor: string): Promise<number> {
    this.checkOperable(queue, 'moved from', EMPTIABLE_KINDS);
    this.checkTarget(queue, to);
    const round = randomUUID();
    const send = (entry: Entry, content: Content): Outcome => this.resend(entry, to, content, true, round);
    return this.take(queue, selection, send, this.auditor(queue, selection, 'move', actor, { to }));
  }

  /** Puts dead letters back at the tail of the queue that each left, or routes those again that had reached none. */
  retry(selection: Selection, actor: string): Promise<number> {
    const { broker } = this;
    const dead = broker.letters.queue;
    const originOf = ({ label }: Entry): Queue | undefined => {
      const origin = broker.queues.get(label.fields.queue ?? '');
      return origin && origin.kind !== 'link' && broker.isConfigured(origin) ? origin : undefined;
    };
    // Its topic would give the other subscriptions a second copy.
    const only = (entry: Entry): boolean => !entry.label.fields.queue?.startsWith('subscription ') || !!originOf(entry);
    const send = (entry: Entry, content: Content): Outcome => {
      const origin = originOf(entry);
      if (!origin) return this.resend(entry, entry.to, content, broker.directory.isLocalName(entry.to));
      const label = entry.label.with(revival(entry));
      broker.router.enqueue(origin.standIn ?? origin, label, entry.counter, entry.to, unexpired(content));
      return RELOCATED;
    };
    return this.take(dead, { ...selection, only }, send, this.auditor(dead, selection, 'retry', actor));
  }

  /** Makes dead letters of what waits in a queue whose entry has been deleted. Returns how many. */
  async abandon(queue: Queue, reason: string): Promise<number> {
    if (queue.paused || queue.redirect !== undefined) await this.setControl(queue, {});
    const isStep = (entry: Entry): boolean => queue.kind === 'link' && isMoveStep(entry);
    return this.take(queue, {}, (entry) => (isStep(entry) ? PURGED : { kind: 'rejected', reason }));
  }

  /** Gives each selected message the outcome that `use` returns. What `use` records shares the commit of that. */
  async take(
    queue: Queue,
    selection: Selection,
    use: (entry: Entry, content: Content, deliveries: number) => Outcome,
    onBatch?: (count: number) => void,
  ): Promise<number> {
    const { broker } = this;
    const { nextSeq } = broker.store.state;
    const selects = filterOf(selection);
    const filter = (entry: Entry, content: Content): boolean => entry.seq < nextSeq && selects(entry, content);
    const batches = new Batches(queue, { operates: true, filter });
    const { count = Number.POSITIVE_INFINITY } = selection;
    let taken = 0;
    try {
      while (taken < count) {
        const batch = await this.next(batches, count - taken);
        if (batch.length === 0) break;
        for (const { delivery, content } of batch)
          batches.consumer.settle(delivery, use(delivery.entry, content, delivery.count));
        taken += batch.length;
        onBatch?.(batch.length);
        await broker.store.guard(broker.settled());
      }
    } finally {
      batches.consumer.close(false);
    }
    return taken;
  }

  private next(batches: Batches, countMax?: number): Promise<Taken[]> {
    return this.broker.store.guard(batches.next(false, countMax));
  }

  private resend(
    entry: Entry,
    to: string,
    content: Content,
    isLocal: boolean,
    round = entry.label.fields.round,
  ): Outcome {
    const { router, directory } = this.broker;
    const { path, test, notice } = entry.label.fields;
    const node = directory.node.text;
    const isDead = this.broker.queueOf(entry).kind === 'dead';
    // A letter that died in a loop has used up its hops.
    const changes = isDead
      ? { ...revival(entry), path: [...new Set([path[0] as string, node])] }
      : { split: undefined };
    const label = entry.label.with({ ...changes, via: node, round, resent: undefined });
    const outlook = outlookOf({ test, isNotice: notice !== undefined }, isLocal);
    try {
      router.accept(label, entry.counter, to, isDead ? unexpired(content) : content, { outlook });
    } catch (error) {
      this.broker.letters.keep({ label: entry.label, counter: entry.counter, to }, content, asRefusal(error).message);
    }
    return RELOCATED;
  }

  private async setControl(queue: Queue, control: Control): Promise<void> {
    const { store } = this.broker;
    this.markControl(queue, control);
    await store.guard(store.committer.flushed());
    this.obey(queue, control);
  }

  private markControl(queue: Queue, control: Control): void {
    this.broker.store.committer.mark(MARK + queue.stored.name, control.paused || control.redirect ? control : null);
  }

  private obey(queue: Queue, { paused = false, redirect }: Control): void {
    queue.paused = paused;
    queue.redirect = redirect;
    this.broker.router.forgetPlans();
    this.broker.capacity.wakeAll();
    queue.dispatcher.wake();
  }

  /** What waits for a link may have crossed it already, so it can only be looked at. */
  private checkOperable(queue: Queue, done: string, kinds: readonly Queue['kind'][]): void {
    if (!kinds.includes(queue.kind))
      throw new Refusal('not-supported', `A queue of the kind ${queue.kind} cannot be ${done}`);
    if (queue.standIn || this.broker.moves.locks(queue.name)) {
      throw new Refusal('in-use', `${queue.name} is being moved; wait until it has arrived`);
    }
  }

  private checkTarget(queue: Queue, to: string): void {
    const { failures, copies, sections, hasBroadcast } = this.broker.router.survey(to);
    const failure = failures.find(({ isNamed }) => isNamed);
    if (failure) throw new Refusal(failure.code, failure.reason);
    if (
      hasBroadcast ||
      sections[0]?.recipients.length !== 1 ||
      to !== to.trim() ||
      (to.includes(',') && !this.broker.directory.isLocalName(to))
    ) {
      throw new Refusal('bad-address', `Name one address, and not ${to}; a group can stand for many`);
    }
    if (copies.some((copy) => copy.queue === queue))
      throw new Refusal('bad-address', `${to} leads back to ${queue.name}`);
  }

  private auditor(
    queue: Queue,
    { branches }: Selection,
    verb: string,
    actor: string,
    details: object = {},
  ): (count: number) => void {
    return (count) => this.audit(queue, verb, actor, { ...details, count }, commonBranch(branches ?? []));
  }

  private audit(queue: Queue, verb: string, actor: string, details: object, branch?: string): void {
    const { node, routes } = this.broker.directory;
    const isParents = queue.kind === 'link' && queue.name === routes.parent?.name;
    const address = branch ?? (isParents ? node.key : this.broker.addressOf(queue));
    this.broker.store.committer.audit({
      actor,
      action: `messages.${verb}`,
      target: queue.name,
      address,
      details: { ...details },
    });
  }
}

function isMoveStep({ label: { fields } }: Entry): boolean {
  return !!fields.move && fields.move.step !== 'backlog';
}

/** What makes a message of a dead letter again. Its recipient's key is recorded already, and would stop it. */
function revival({ label: { fields } }: Copy): object {
  const reasons = { reason: fields.notice && fields.reason, fullReason: fields.notice && fields.fullReason };
  return { ...reasons, queue: undefined, split: undefined, move: undefined };
}

function unexpired(content: Content): Content {
  return content.expiresAt > 0 && content.expiresAt <= Date.now()
    ? content.with({ expiresAt: 0, hasTtl: false })
    : content;
}
