import { addressKey } from '../message/index.ts';
import type { Condition, JournalPlace, Stay } from '../store/index.ts';
import { envelopeOf, listOf, queueOf, reaches, recipientsOf, resultsOf } from './copies.ts';
import { type Listed, stateOf, tally } from './shapes.ts';
import { common, isInside, type Sight } from './sight.ts';
import { trace } from './trace.ts';
import { ANSWER_MS_MAX, type Tree } from './tree.ts';
import { timeOf } from './waiting.ts';

const TRACES_AT_ONCE = 4;

export interface MessageQuery extends Condition {
  readonly since?: number | undefined;
  readonly until?: number | undefined;
  readonly before?: JournalPlace | undefined;
  readonly limit: number;
  /** Traces what this node has forwarded, to give its state in the tree. */
  readonly follow?: boolean | undefined;
}

/** A page of this node's journal, newest first. */
export async function searchMessages(
  tree: Tree,
  { from, to, type, follow, ...range }: MessageQuery,
  sight: Sight,
): Promise<{ items: Listed[]; next: JournalPlace | undefined }> {
  const { store, directory } = tree.broker;
  const { owns, reads } = sight;
  const branches = !owns && isInside(sight.branches, directory.node.key) ? undefined : sight.branches;
  const isOwn = (address: string | undefined): boolean =>
    address !== undefined && isInside(branches, address) && (owns?.(address) ?? true);
  const visible = (stay: Stay): string[] => {
    const all = recipientsOf(stay.to, queueOf(stay).queueKind);
    const fitting = to === undefined ? [] : all.filter((name) => reaches(name, addressKey(to)));
    const named = fitting.length > 0 ? fitting : all;
    const isOpen = !branches || isOwn(stay.label.from) || isOwn(stay.label.via) || reads?.(queueOf(stay));
    return isOpen ? named : named.filter(isOwn);
  };
  const { messages, next } = await store.journal.search({
    ...range,
    conditions: conditionsOf({ from, to, type }, reads && directory.localNames.has(to ?? '') ? undefined : branches),
    accepts: branches && ((stay) => visible(stay).length > 0),
  });
  const items = messages.map((stays) => listed(tree, stays, visible));
  if (follow) await followAll(tree, items, sight);
  return { items, next };
}

/** The question, once for the sender being in sight and once for a recipient. */
function conditionsOf(asked: Condition, branches: Sight['branches']): Condition[] {
  const within = (address: string | undefined): readonly string[] =>
    common(branches, address === undefined ? undefined : [addressKey(address)]) ?? [];
  if ([asked.from, asked.to].some((address) => isInside(branches, address))) return [asked];
  return [
    ...within(asked.from).map((from) => ({ ...asked, from })),
    ...within(asked.to).map((to) => ({ ...asked, to })),
  ];
}

function listed(tree: Tree, stays: readonly Stay[], visible: (stay: Stay) => string[]): Listed {
  const first = stays[0] as Stay;
  const results = resultsOf(tree, stays);
  const counts = tally(results.map(({ state }) => state));
  const state = stateOf(counts);
  const hasLeft = results.some(({ outcome }) => outcome === 'forwarded');
  const isTrouble = Boolean(counts.waiting || counts.unknown || counts.dead || counts.expired);
  // Only the copies that match are at hand, and one that an operator has moved may match no longer.
  const goesOn = hasLeft ? !isTrouble : Object.keys(counts).length === 0 && stays.some(({ queue }) => queue);
  return {
    id: first.id,
    at: timeOf(stays.find(({ queuedAt }) => queuedAt !== undefined)?.queuedAt ?? 0),
    ...envelopeOf(first),
    ...listOf([...new Set(stays.flatMap(visible))]),
    state: goesOn ? 'forwarded' : state,
  };
}

/** One whose trace has gaps stays as this node knows it. */
async function followAll(tree: Tree, items: readonly Listed[], sight: Sight): Promise<void> {
  const forwarded = items.filter(({ state }) => state === 'forwarded').values();
  const endsAt = performance.now() + ANSWER_MS_MAX;
  const work = async (): Promise<void> => {
    for (const item of forwarded) {
      const leftMs = endsAt - performance.now();
      if (leftMs <= 0) return;
      const found = await trace(tree, { id: item.id }, sight, leftMs);
      if ('state' in found && !found.counts.unknown) item.state = found.state;
    }
  };
  await Promise.all(Array.from({ length: TRACES_AT_ONCE }, work));
}
