import { addressKey } from '../message/index.ts';
import { covers, type Fate, type Stay } from '../store/index.ts';
import type { Copy, Envelope } from './shapes.ts';
import type { Tree } from './tree.ts';
import { timeOf, waitOf } from './waiting.ts';

const LISTED_MAX = 10;

export type Result = Pick<Copy, 'outcome' | 'state' | 'reason' | 'detail' | 'redeliveries'>;

const RESULTS: Readonly<Record<Fate, Result>> = {
  delivered: { outcome: 'delivered', state: 'delivered' },
  forwarded: { outcome: 'forwarded' },
  expired: { outcome: 'expired' },
  dead: { outcome: 'dead-lettered' },
  due: { outcome: 'due' },
  moved: { outcome: 'moved' },
  purged: { outcome: 'purged', state: 'dead' },
  unsubscribed: { outcome: 'dropped', state: 'dead', detail: 'its subscription has ended' },
};

/** Tells what became of each of one message's stays at this node. */
export function resultsOf(tree: Tree, stays: readonly Stay[]): Result[] {
  const expiries = new Set(stays.flatMap(({ end, to }) => (end?.fate === 'expired' ? `${end.at} ${to}` : [])));
  return stays.map((stay) => {
    const { end, label, queuedAt, to } = stay;
    const { queueKind, queue } = queueOf(stay);
    // No failure in itself: a group may have had the message already, or a broadcast finds nobody at this node.
    if (queue === undefined) return { outcome: 'dropped' };
    if (queueKind !== 'dead') return end ? endOf(tree, stay, end) : openOf(tree, stay);
    if (end?.fate === 'moved') return { outcome: 'retried', detail: label.reason };
    const outcome = !end ? 'dead' : end.fate === 'purged' ? 'purged' : 'collected';
    return { outcome, state: expiries.has(`${queuedAt} ${to}`) ? 'expired' : 'dead', detail: label.reason };
  });
}

export function copyOf(stay: Stay, recipients: readonly string[], result: Result): Copy {
  const { label, queuedAt, end, sequels } = stay;
  const { to, moreRecipients } = listOf(recipients);
  const { queue, queueKind } = queueOf(stay);
  const { outcome, state, reason, detail, redeliveries } = result;
  // A broadcast has tens of thousands of copies, and spreading objects into each would take much longer.
  return {
    to,
    moreRecipients,
    via: label.via,
    queue,
    queueKind,
    queuedAt: queuedAt === undefined ? undefined : timeOf(queuedAt),
    endedAt: end && timeOf(end.at),
    outcome,
    state,
    reason,
    detail,
    redeliveries,
    sequels:
      sequels.length > 0
        ? sequels.slice(0, LISTED_MAX).map(({ kind, by, id, reason }) => ({ kind, by, id, reason }))
        : undefined,
  };
}

export function envelopeOf({ label, bytes }: Stay): Envelope {
  return { from: label.from, type: label.type, notice: label.notice, ref: label.ref, replayOf: label.replay, bytes };
}

export function listOf(recipients: readonly string[]): Pick<Copy, 'to' | 'moreRecipients'> {
  return {
    to: recipients.slice(0, LISTED_MAX),
    moreRecipients: Math.max(recipients.length - LISTED_MAX, 0) || undefined,
  };
}

/** A list between nodes, and so a dead letter made of one, also names the groups that lead to its recipients. */
export function recipientsOf(to: string, queueKind: string | undefined): string[] {
  if (queueKind !== 'link' && queueKind !== 'dead') return [to];
  return to.split(';').flatMap((section) => section.slice(section.indexOf('=') + 1).split(','));
}

/** Whether the recipient lies in the branch, or is a broadcast that reaches into it. */
export function reaches(recipient: string, branchKey: string): boolean {
  const isBroadcast = recipient.endsWith('*');
  return covers(branchKey, recipient) || (isBroadcast && covers(addressKey(recipient).slice(0, -2), branchKey));
}

export function queueOf({ queue }: Stay): Pick<Copy, 'queue' | 'queueKind'> {
  const space = queue?.indexOf(' ') ?? 0;
  return { queue: queue?.slice(space + 1), queueKind: queue?.slice(0, space) };
}

function openOf(tree: Tree, stay: Stay): Result {
  const wait = waitOf(tree, stay);
  if (wait)
    return {
      outcome: 'waiting',
      state: 'waiting',
      reason: wait.reason,
      detail: wait.detail,
      redeliveries: wait.redeliveries,
    };
  return { outcome: 'unknown', state: 'unknown', detail: 'it has left its queue, and the journal no longer says how' };
}

function endOf({ broker }: Tree, stay: Stay, { fate, deliveries }: NonNullable<Stay['end']>): Result {
  const { queueKind, queue = '' } = queueOf(stay);
  const redeliveries = deliveries || undefined;
  const [sequel] = fate === 'delivered' || fate === 'forwarded' ? stay.sequels : [];
  if (sequel && sequel.kind !== 'handed-over') {
    const output = stay.sequels.find(({ kind }) => kind === 'transformed');
    if (!output) return { outcome: 'dropped', state: 'dead', detail: sequel.reason, redeliveries };
    return { outcome: 'transformed', state: 'delivered', detail: output.reason, redeliveries };
  }
  if (!sequel && fate !== 'forwarded') return { ...RESULTS[fate], redeliveries };
  if (!sequel && (queueKind !== 'link' || queue.includes('/'))) return RESULTS.moved;
  const isLegacy = broker.queues.get(stay.queue as string)?.isLastHop;
  return sequel || isLegacy ? { outcome: 'handed-over', state: 'handed-over' } : RESULTS.forwarded;
}
