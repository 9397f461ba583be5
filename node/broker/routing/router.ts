import {
  addressKey,
  type Content,
  type Copy,
  type Label,
  PRIORITIES,
  parseRecipients,
  unlessRefused,
} from '../../message/index.ts';
import { duplicateKey, type Entry, type Lookup, SCHEDULED_LANE } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { firstLabel } from '../intake/labels.ts';
import type { Queue } from '../queues/queue.ts';
import { LOCAL, type Outlook, UNHINDERED } from './outlook.ts';
import { barOf, labelFor, labelOfCopy, loopOf, type Plan, type PlannedCopy } from './plan.ts';
import { Planner } from './planner.ts';
import { readSections } from './sections.ts';
import { isVouchedWithin, lentKey, splitAt } from './vouchers.ts';

/** Of all remembered plans together, counting a character or a part of a copy as one. */
const PLANS_WEIGHT_MAX = 2 ** 23;
const COPY_WEIGHT = 64;

/** How a message came to be accepted. */
export interface Entrance {
  readonly outlook: Outlook;
  /** The identity of the connection that sent it, if it was sent at this node. */
  readonly source?: string | undefined;
  /** What the database says of its `keysOf`, unless its id is new. */
  readonly lookup?: Lookup | undefined;
}

/** How a message would enter this node. */
export interface Passage {
  readonly label: Label;
  readonly outlook: Outlook;
}

/** Told of each message before its copies are queued. One that `isMoved` may have been accepted here before. */
export interface Acceptance {
  accepted(label: Label, counter: number, to: string, content: Content, plan: Plan, isMoved: boolean): void;
  /** Archives a message that was accepted earlier, whatever the rules say. */
  keep(copy: Copy, content: Content, keepMs: number): void;
}

/** Adds the flows that want a message to its outlook. Without the content, no selector is met. */
export interface Interceptor {
  outlookFor(outlook: Outlook, copy: Copy, content: Content | undefined): Outlook;
}

/** Puts every accepted message, wherever it comes from, into the queues of its recipients. */
export class Router {
  acceptance: Acceptance | undefined;
  interceptor: Interceptor | undefined;
  private readonly broker: Broker;
  private readonly plans = new Map<string, Map<string, Plan>>();
  private weight = 0;
  /** A message is planned three times on its way in, and mostly goes where the one before went. */
  private last: { readonly recipients: string; readonly outlook: string; readonly plan: Plan } | undefined;

  constructor(broker: Broker) {
    this.broker = broker;
  }

  /** To be called when routes change. */
  forgetPlans(): void {
    this.plans.clear();
    this.last = undefined;
    this.weight = 0;
  }

  /** Throws a refusal if the list holds a bad address. */
  plan(recipients: string, outlook: Outlook): Plan {
    const { last } = this;
    if (last?.recipients === recipients && last.outlook === outlook.name) return last.plan;
    const plan = this.plans.get(outlook.name)?.get(recipients) ?? this.makePlan(recipients, outlook);
    this.last = { recipients, outlook: outlook.name, plan };
    return plan;
  }

  /** As `plan`, but never remembered. `served` are the groups that have had the message. */
  planAfresh(recipients: string, outlook: Outlook, served?: ReadonlySet<string>, watch?: Planner['watch']): Plan {
    const { broker } = this;
    const sections = outlook.isLocal
      ? [{ via: undefined, recipients: parseRecipients(recipients, (name) => broker.directory.isLocalName(name)) }]
      : readSections(recipients);
    const planner = new Planner(broker, outlook, served);
    planner.watch = watch;
    return planner.plan(sections);
  }

  outlookFor(outlook: Outlook, copy: Copy, content: Content | undefined): Outlook {
    return this.interceptor?.outlookFor(outlook, copy, content) ?? outlook;
  }

  /** Of a message in the node's own name. */
  ownPassage(): Passage {
    return { label: firstLabel(this.broker), outlook: LOCAL };
  }

  /** What a name means to a subscriber of this node, whatever state it is in. */
  survey(recipients: string): Plan {
    return this.plan(recipients, UNHINDERED);
  }

  /** The queues whose limits hold back a local sender. A bad target has none, so that its sends can be refused. */
  queuesOf(target: string): readonly Queue[] {
    return unlessRefused(() => this.survey(target))?.limiting ?? [];
  }

  /** The duplicate keys that tell whether a split message has reached its groups and recipients here by another way. */
  keysOf(id: string, { groups, copies, topics }: Plan): string[] {
    const ends = copies.filter(({ queue }) => queue.isLastHop);
    return [
      ...groups.map((group) => copyKey(group, id, '')),
      ...ends.map(({ queue, to }) => copyKey(queue.name, id, to)),
      ...topics.map(({ topic, to }) => copyKey(topic, id, to)),
    ];
  }

  /** What cannot go on becomes a dead letter. Throws a refusal if the list holds a bad address. */
  accept(sent: Label, counter: number, to: string, content: Content, given: Entrance): void {
    const { letters, topics, store, directory } = this.broker;
    const entrance = this.interceptor
      ? { ...given, outlook: this.outlookFor(given.outlook, { label: sent, counter, to }, content) }
      : given;
    let plan = this.plan(to, entrance.outlook);
    const label = plan.splits && !sent.fields.split ? splitAt(sent, directory.node.key) : sent;
    const id = label.fields.split && label.copyId(counter);
    this.acceptance?.accepted(label, counter, to, content, plan, false);
    if (id) plan = this.withoutServedGroups(id, plan, entrance);
    this.broker.meters.traffic.count(directory, label, plan, content.bytes);
    let last: PlannedCopy | undefined;
    let own = label;
    for (const copy of plan.copies) {
      // A group's members follow each other, and share a label.
      if (copy.via !== last?.via || copy.test !== last?.test) own = labelOfCopy(copy, label);
      last = copy;
      this.place(copy, own, counter, content, entrance);
    }
    for (const { topic, to, via } of plan.topics) {
      if (id && !this.isFirst(copyKey(topic, id, to), entrance.lookup)) continue;
      topics.publish(topic, { label: labelFor(label, via), counter, to }, content, entrance.source);
    }
    for (const { to, via, reason, fault } of plan.failures)
      letters.bury({ label: labelFor(label, via), counter, to }, content, reason, { fault });
    if (plan.copies.length + plan.topics.length + plan.failures.length === 0)
      store.committer.drop({ label, counter, to });
  }

  /** For a message that enters this node straight into one queue. It may have passed the node before. */
  acceptInto(queue: Queue, label: Label, counter: number, to: string, content: Content): Entry {
    const plan = unlessRefused(() => this.survey(to)) ?? this.survey(queue.name);
    this.acceptance?.accepted(label, counter, to, content, plan, true);
    return this.enqueue(queue, label, counter, to, content);
  }

  /** A scheduled message travels at once and waits at its last node; `waitsItsTurn`, even if it is due. */
  enqueue(queue: Queue, label: Label, counter: number, to: string, content: Content, waitsItsTurn = false): Entry {
    const { store, timers } = this.broker;
    const { deliverAt, expiresAt } = content;
    const scheduled = deliverAt > 0 && queue.isLastHop && (waitsItsTurn || deliverAt > Date.now());
    const lane = queue.stored.lane(scheduled ? SCHEDULED_LANE : priorityOf(content));
    const timer = scheduled ? Math.min(deliverAt, expiresAt || deliverAt) : expiresAt;
    const entry = store.committer.put(lane, label, counter, to, content, timer);
    store.heads.added(entry);
    queue.meter.add(content.bytes);
    if (timer > 0) timers.expectAfterCommit(timer);
    return entry;
  }

  /** Records the key, unless it has been recorded before. */
  isFirst(key: string, lookup: Lookup | undefined): boolean {
    const { duplicates, committer } = this.broker.store;
    if (duplicates.isRepeat(key, lookup)) return false;
    committer.key(key);
    return true;
  }

  private place(
    copy: PlannedCopy,
    label: Label,
    counter: number,
    content: Content,
    { outlook, lookup }: Entrance,
  ): void {
    const { letters, moves } = this.broker;
    const { queue, to } = copy;
    const { split } = label.fields;
    const loop = loopOf(copy, label);
    if (loop !== undefined) {
      letters.bury({ label, counter, to }, content, loop, { fault: 'loop' });
      return;
    }
    const bar = copy.senders && barOf(copy, label);
    if (bar) {
      letters.bury({ label, counter, to }, content, bar);
      return;
    }
    if (copy.isFlooded && moves.isServedBeyond(queue, outlook.arrivedBy, priorityOf(content))) return;
    const keyOwner = copy.caught ? copy.caught.keyOwner : queue.name;
    const checksKey = split && keyOwner !== undefined && queue.isLastHop && !moves.awaitsKeys(queue);
    if (checksKey && !this.isFirst(copyKey(keyOwner, label.copyId(counter), to), lookup)) return;
    if (split && queue.kind === 'link') this.lend(queue, label, counter);
    // A flow's delay may be over already, and the message must not overtake those that wait to be released.
    this.enqueue(queue.standIn ?? queue, label, counter, to, content, label.fields.flows !== undefined);
  }

  /** A legacy child counts too, as a node may have replaced it before the copy leaves. */
  private lend({ name }: Queue, label: Label, counter: number): void {
    const { directory, store } = this.broker;
    if (!directory.entries.children.has(name) || isVouchedWithin(label.fields, name)) return;
    store.committer.key(lentKey(name, label.copyId(counter)));
  }

  private withoutServedGroups(id: string, plan: Plan, { outlook, lookup }: Entrance): Plan {
    const served = new Set(plan.groups.filter((group) => !this.isFirst(copyKey(group, id, ''), lookup)));
    return served.size === 0 ? plan : new Planner(this.broker, outlook, served).plan(plan.sections);
  }

  private makePlan(recipients: string, outlook: Outlook): Plan {
    const plan = this.planAfresh(recipients, outlook);
    if (this.weight > PLANS_WEIGHT_MAX) this.forgetPlans();
    this.weight +=
      recipients.length + outlook.name.length + COPY_WEIGHT * (plan.copies.length + plan.failures.length + 4);
    this.plans.set(outlook.name, (this.plans.get(outlook.name) ?? new Map()).set(recipients, plan));
    return plan;
  }
}

export function priorityOf({ priority }: Content): number {
  return Math.min(priority, PRIORITIES - 1);
}

/** A subscriber's keys move with it, so they are made from its own. */
export function copyKey(owner: string, id: string, to: string): string {
  return duplicateKey(owner, `\0${id} ${addressKey(to)}`);
}
