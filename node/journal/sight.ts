import type { Broker } from '../broker/index.ts';
import { addressKey, branchesOf } from '../message/index.ts';
import { covers } from '../store/index.ts';
import { type Copy, type Findings, type Hop, tally } from './shapes.ts';

/** A child with more routes than this is told only of what concerns the first ones. */
const BRANCHES_MAX = 1000;

/**
 * Whose messages someone may see: all of one whose sender is theirs, and of any other the copies for their recipients.
 * Every node applies the branches. Only the node that knows the asker can tell exactly which addresses are theirs.
 */
export interface Sight {
  /** Their keys, or undefined for every address. */
  readonly branches: readonly string[] | undefined;
  readonly owns?: ((address: string) => boolean) | undefined;
  /** Whether a queue of the asker's own node is theirs to read, by its kind and name. */
  readonly reads?: ((queue: Pick<Copy, 'queue' | 'queueKind'>) => boolean) | undefined;
}

interface BranchIndex {
  readonly keys: ReadonlySet<string>;
  readonly broadcasts: Map<string, boolean>;
}

/** A neighbour may ask with thousands of branches about a broadcast with tens of thousands of copies. */
const indexes = new WeakMap<readonly string[], BranchIndex>();

/** Its own addresses are those that route to it, which leaves out its sub-subscribers. */
export function subscriberSight(broker: Broker, address: string): Sight {
  const { directory, queues } = broker;
  const own = { kind: 'subscriber', name: addressKey(address) } as const;
  return {
    branches: [own.name],
    owns: (other) => directory.routes.leadsTo({ key: addressKey(other) }, own),
    reads({ queueKind, queue: name = '' }) {
      if (queueKind === 'queue') return directory.mayRead(own.name, name);
      const queue = (queueKind === 'subscription' || queueKind === 'temporary') && queues.get(`${queueKind} ${name}`);
      return queue ? broker.addressOf(queue) === own.name : false;
    },
  };
}

export function childSight(broker: Broker, child: string, asked: Sight['branches']): Sight {
  const routed = [...broker.directory.entries.routes].filter(([, { via }]) => addressKey(via) === child);
  const side = [child, ...routed.map(([key]) => key)].slice(0, BRANCHES_MAX);
  return { branches: common(side, asked), owns: (address) => isBeyond(broker, child, address) };
}

export function isBeyond({ directory }: Broker, neighbour: string, address: string): boolean {
  return directory.routes.leadsTo({ key: addressKey(address) }, { kind: 'link', name: neighbour });
}

export function isInside(branches: Sight['branches'], address: string | undefined): boolean {
  if (!branches || address === undefined) return !branches;
  const { keys } = indexOf(branches);
  return branchesOf(addressKey(address)).some((key) => keys.has(key));
}

/** Whether the recipient is a broadcast to one of the branches, or to a branch above one. */
export function isBroadcastInto(branches: readonly string[], recipient: string): boolean {
  if (!recipient.endsWith('*')) return false;
  const index = indexOf(branches);
  const key = addressKey(recipient).slice(0, -2);
  if (!index.broadcasts.has(key))
    index.broadcasts.set(
      key,
      branches.some((branch) => covers(key, branch)),
    );
  return index.broadcasts.get(key) as boolean;
}

export function common(left: Sight['branches'], right: Sight['branches']): Sight['branches'] {
  if (!left || !right) return left ?? right;
  return [...new Set([...left.filter((key) => isInside(right, key)), ...right.filter((key) => isInside(left, key))])];
}

/** Leaves what is the asker's own, and the bare steps of the way there. */
export function restrict({ hops, gaps }: Findings, { owns, reads }: Sight, here: string): Findings {
  if (!owns) return { hops, gaps };
  const own = hops
    .map((hop) => (owns(hop.from) ? hop : ownPartOf(hop, owns, hop.node === here ? reads : undefined)))
    .filter((hop) => hop.copies.length > 0);
  const ways = new Set(own.flatMap((hop) => hop.copies.map(({ queue }) => queue)));
  return { hops: own, gaps: gaps.filter(({ side, node }) => side === 'before' || ways.has(addressKey(node))) };
}

/** The same answer as for an id that was never given out. */
export function nothingOf({ gaps }: Findings): Findings {
  return { hops: [], gaps: gaps.filter(({ side, kind }) => side === 'before' && kind !== 'no record') };
}

/** A copy as someone sees it who may know of only some of its recipients. Texts and ids may name the others. */
export function narrowed(copy: Copy, to: Pick<Copy, 'to' | 'moreRecipients'>): Copy {
  return {
    ...copy,
    ...to,
    via: to.to.length > 0 ? copy.via : undefined,
    detail: copy.reason && copy.detail,
    sequels: undefined,
  };
}

/** Whether the hop is only a step on the way, which names no recipient. */
export function isBare({ copies }: Hop): boolean {
  return copies.every(({ to }) => to.length === 0);
}

function ownPartOf(hop: Hop, owns: (address: string) => boolean, reads: Sight['reads']): Hop {
  const copies = hop.copies.flatMap((copy) => {
    if (reads?.(copy)) return copy;
    const to = copy.to.filter((name) => owns(name) || name.endsWith('*'));
    if ((copy.via && owns(copy.via)) || (to.length > 0 && to.length === copy.to.length)) return copy;
    return to.length > 0 || copy.outcome === 'forwarded' ? narrowed(copy, { to, moreRecipients: undefined }) : [];
  });
  if (copies.length === hop.copies.length) return { ...hop, copies };
  return { ...hop, copies, moreCopies: undefined, counts: tally(copies.map(({ state }) => state)) };
}

function indexOf(branches: readonly string[]): BranchIndex {
  const index = indexes.get(branches) ?? { keys: new Set(branches), broadcasts: new Map() };
  indexes.set(branches, index);
  return index;
}
