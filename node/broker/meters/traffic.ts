import { type Directory, isUnder } from '../../directory/index.ts';
import { addressKey, type Label } from '../../message/index.ts';
import type { Plan } from '../routing/plan.ts';
import { readSections } from '../routing/sections.ts';

/** Stands for the branches that a bound has left out. No address is spelled so. */
export const OTHER_BRANCHES = '(other)';

const PAIRS_MAX = 2000;

/** What has gone from one branch to another, since the pair was first seen. */
export interface BranchPair {
  readonly from: string;
  readonly to: string;
  messages: number;
  bytes: number;
}

/** The address as far as it agrees with the node's, and one name further. */
export function branchOf(key: string, nodeKey: string): string {
  const [names, own] = [key.split('.'), nodeKey.split('.')];
  const parting = names.findIndex((name, place) => name !== own[place]);
  return parting < 0 ? key : names.slice(0, parting + 1).join('.');
}

/** Counts messages by the branch of their first node and the branches that they go to. */
export class Traffic {
  readonly pairs = new Map<string, BranchPair>();
  private resolved = new WeakMap<Plan, Map<string, readonly BranchPair[]>>();
  /** Messages come in runs that share both of these. */
  private lastPlan: Plan | undefined;
  private lastOrigin = '';
  private lastPairs: readonly BranchPair[] = [];

  get isFull(): boolean {
    return this.pairs.size >= PAIRS_MAX;
  }

  count(directory: Directory, label: Label, plan: Plan, bytes: number): void {
    const origin = label.fields.path[0] as string;
    if (plan !== this.lastPlan || origin !== this.lastOrigin) {
      this.lastPairs = this.resolved.get(plan)?.get(origin) ?? this.resolve(directory, origin, plan);
      this.lastPlan = plan;
      this.lastOrigin = origin;
    }
    for (const pair of this.lastPairs) {
      pair.messages++;
      pair.bytes += bytes;
    }
  }

  /** Makes room for new pairs. */
  keepOnly(kept: ReadonlySet<BranchPair>): void {
    for (const [name, pair] of this.pairs) if (!kept.has(pair)) this.pairs.delete(name);
    this.resolved = new WeakMap();
    this.lastPlan = undefined;
  }

  private resolve(directory: Directory, origin: string, plan: Plan): readonly BranchPair[] {
    const from = branchOf(addressKey(origin), directory.node.key);
    const pairs = [...new Set([...new Set(destinationsOf(directory, plan))].map((to) => this.pair(from, to)))];
    const byOrigin = this.resolved.get(plan) ?? new Map<string, readonly BranchPair[]>();
    if (byOrigin.size >= PAIRS_MAX) byOrigin.clear();
    this.resolved.set(plan, byOrigin.set(origin, pairs));
    return pairs;
  }

  private pair(sending: string, receiving: string): BranchPair {
    const hasRoom = !this.isFull || this.pairs.has(`${sending} ${receiving}`);
    const [from, to] = hasRoom ? [sending, receiving] : [OTHER_BRANCHES, OTHER_BRANCHES];
    const pair = this.pairs.get(`${from} ${to}`) ?? { from, to, messages: 0, bytes: 0 };
    this.pairs.set(`${from} ${to}`, pair);
    return pair;
  }
}

/** Beyond the parent only the address tells where a recipient lives: at the node that its last name follows. */
function* destinationsOf({ node }: Directory, { copies, topics }: Plan): Iterable<string> {
  if (topics.length > 0) yield node.key;
  for (const { queue, to } of copies) {
    if (queue.kind !== 'link') yield node.key;
    else if (isUnder(queue.name, node.key)) yield branchOf(queue.name, node.key);
    else {
      for (const { key } of readSections(to).flatMap(({ recipients }) => recipients)) {
        const branch = branchOf(key.replace(/\.[^.]+$/, ''), node.key);
        yield isUnder(branch, node.key) ? queue.name : branch;
      }
    }
  }
}
