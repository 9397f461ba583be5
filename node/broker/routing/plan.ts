import { isAmongSenders } from '../../directory/index.ts';
import type { Address, Label, RefusalCode } from '../../message/index.ts';
import type { FaultKind } from '../meters/faults.ts';
import type { Queue } from '../queues/queue.ts';
import type { Section } from './sections.ts';

/** A message that has crossed this many links, or been re-addressed this often at one node, is in a loop. */
export const HOPS_MAX = 32;

/** An address that is yet to be placed. */
export interface Recipient {
  readonly address: Address;
  readonly via: string | undefined;
  /** How it came into the plan: named in the message, through aliases alone, or as one of many. */
  readonly by: 'name' | 'alias' | 'group' | 'broadcast';
  readonly hops: number;
}

interface Addressed {
  readonly to: string;
  /** What re-addressed it last, if that is not what the label says. */
  readonly via: string | undefined;
}

export interface PlannedCopy extends Addressed {
  readonly queue: Queue;
  /** The label's `test` from here on. */
  readonly test?: string | undefined;
  /** Whether it is only a subscriber's share of a broadcast that a neighbour forwarded. */
  readonly isFlooded?: boolean;
  /** Whether it would go back to a neighbour that does not take it. */
  readonly isBarred?: boolean;
  /** Who may send there, if not all. */
  readonly senders?: readonly string[] | undefined;
  /** Set if a flow has caught it. Its duplicate key stays that of its recipient, and one behind a link has none. */
  readonly caught?: { readonly keyOwner: string | undefined };
}

export interface Failure extends Addressed {
  readonly code: RefusalCode;
  readonly reason: string;
  /** The alert that it raises even if its sender is refused. */
  readonly fault: FaultKind | undefined;
  /** Whether the sender named it, and so can be refused on the spot. */
  readonly isNamed: boolean;
}

/** Where the recipients of a message are. */
export interface Plan {
  readonly sections: readonly Section[];
  /** A local recipient has a copy of its own; all recipients behind one link share one. */
  readonly copies: readonly PlannedCopy[];
  readonly topics: readonly (Addressed & { readonly topic: string })[];
  readonly failures: readonly Failure[];
  /** The queues whose limits hold the sender back. One full member must not stop a group or a broadcast. */
  readonly limiting: readonly Queue[];
  /** The keys of the groups whose members it covers. */
  readonly groups: readonly string[];
  readonly hasBroadcast: boolean;
  /** The named copies whose recipients take messages from some `senders` only. */
  readonly guarded: readonly PlannedCopy[];
  /** Whether another node may lead a copy to a recipient that a second copy reaches too. */
  readonly splits: boolean;
}

/** A rule that the planner has applied to an address, for a probe to report. */
export interface PlanStep {
  readonly address: string;
  readonly rule: 'link' | 'queue' | 'topic' | 'alias' | 'redirect' | 'group' | 'broadcast' | 'state' | 'flow';
  /** What it leads to, or the states. */
  readonly target: string;
}

export function labelOfCopy({ via, test }: PlannedCopy, shared: Label): Label {
  return labelFor(test === undefined || test === shared.fields.test ? shared : shared.variant({ test }), via);
}

/** Why the copy is a dead letter, if it goes round in a loop. */
export function loopOf({ queue, to, isBarred }: PlannedCopy, { fields: { path } }: Label): string | undefined {
  const isLoop = isBarred || (queue.kind === 'link' && path.length > HOPS_MAX);
  return isLoop ? `the route to ${to} is a loop: ${path.join(',')}` : undefined;
}

/** Why the copy's recipient does not take it from this sender. */
export function barOf({ senders, to, via }: PlannedCopy, { fields }: Label): string | undefined {
  const isAllowed = isAmongSenders(senders, { from: fields.from, via: via ?? fields.via });
  return isAllowed ? undefined : `${fields.from} is not among the senders of ${to}`;
}

export function labelFor(label: Label, via: string | undefined): Label {
  return via === undefined ? label : label.variant({ via });
}
