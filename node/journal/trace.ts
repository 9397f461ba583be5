import { setImmediate as breathe } from 'node:timers/promises';
import { z } from 'zod';
import { ADDRESS_LENGTH_MAX, addressKey, unlessRefused } from '../message/index.ts';
import { parseMessageId, type Stay } from '../store/index.ts';
import { copyOf, envelopeOf, listOf, queueOf, type Result, recipientsOf, resultsOf } from './copies.ts';
import {
  type Copy,
  envelopeIn,
  type Findings,
  findings,
  foremost,
  type Gap,
  type Hop,
  rankOf,
  shareOf,
  stateOf,
  sum,
  type Trace,
  tally,
  timeoutMs,
} from './shapes.ts';
import {
  childSight,
  common,
  isBare,
  isBeyond,
  isBroadcastInto,
  isInside,
  narrowed,
  nothingOf,
  restrict,
  type Sight,
} from './sight.ts';
import { ANSWER_MS_MAX, type Asker, nodeName, type Tree } from './tree.ts';
import { timeOf } from './waiting.ts';

/** Of the time that is left, for the way to the sender and for the ways on. The rest is for the answer to get back. */
const TIME_SHARES = { before: 0.6, after: 0.9 } as const;
const COPIES_PER_SLICE = 2000;
const LAPSED = 'the journal no longer has its arrival, nor any copy that left as long ago';
const NOTHING: Findings = { hops: [], gaps: [] };

const address = z.string().max(ADDRESS_LENGTH_MAX);
const question = z.object({
  id: z.string(),
  to: address.optional(),
  branches: z.array(address).max(10_000).optional(),
  timeoutMs,
});
const answer = z.union([findings, z.literal('closed')]);

/** `to` leads the way towards a recipient, past the nodes that have no record of having forwarded it. */
export type Sought = Pick<z.output<typeof question>, 'id' | 'to'>;

interface Seen {
  readonly stay: Stay;
  readonly copy: Copy;
  /** The neighbour that it was forwarded to. */
  readonly way: string | undefined;
}

/** Only gaps, if no node that answers has a record that the asker may see. */
export async function trace(
  tree: Tree,
  sought: Sought,
  sight: Sight,
  timeMs = ANSWER_MS_MAX,
): Promise<Trace | Pick<Trace, 'gaps'>> {
  const found = await new Inquiry(tree, sought, sight, timeMs).run();
  const { hops, gaps } = found;
  const [first] = hops;
  if (!first || hops.every(isBare)) return { gaps: nothingOf(found).gaps };
  const counts = sum(hops);
  const told = trimmed(hops).map((hop) => {
    const [{ outcome, queue, reason, detail } = {}] = foremost(hop.copies.toReversed(), 1, rankOf);
    const { node, cameFrom, at, ...rest } = hop;
    return { node, cameFrom, at, outcome, queue, reason, detail, ...rest };
  });
  const complete = gaps.length === 0 && !counts.unknown;
  const state = gaps.length > 0 && Object.keys(counts).length === 0 ? 'waiting' : stateOf(counts);
  return { id: sought.id, state, complete, ...envelopeIn(first), counts, hops: told, gaps };
}

/** A neighbour learns only of messages that concern its side. A child learns of others' copies only if it sent them. */
export async function answerTrace(tree: Tree, json: unknown, asker: Asker): Promise<z.output<typeof answer>> {
  const { broker, openToParent } = tree;
  const asked = question.parse(json);
  if (asker.role === 'parent' && openToParent?.length === 0) return 'closed';
  const isSenders = wayToOrigin(tree, asked.id) === asker.key;
  let sight: Sight = { branches: asked.branches };
  if (asker.role === 'parent') sight = { branches: common(asked.branches, openToParent) };
  else if (!isSenders) sight = childSight(broker, asker.key, asked.branches);
  const found = await new Inquiry(tree, asked, sight, asked.timeoutMs, asker.key).run();
  const isThere = (address: string): boolean => isBeyond(broker, asker.key, address);
  const leadsThere = ({ queueKind, queue, to }: Copy): boolean =>
    (queueKind === 'link' && queue === asker.key) ||
    ((queueKind === 'link' || queueKind === 'dead') && to.some(isThere));
  const concerns = isSenders || found.hops.some((hop) => isThere(hop.from) || hop.copies.some(leadsThere));
  return concerns ? { hops: trimmed(found.hops), gaps: found.gaps } : nothingOf(found);
}

function wayToOrigin(tree: Tree, id: string): string | undefined {
  return wayTo(tree, parseMessageId(id)?.node);
}

function wayTo({ broker }: Tree, address: string | undefined): string | undefined {
  return address ? unlessRefused(() => broker.moves.toward(address)) : undefined;
}

/**
 * One node's part of a trace. It asks towards the first node, reads its own journal, and asks those that it forwarded
 * to, never the one that asked it. In that order, a message that is on its way cannot slip between two answers.
 */
class Inquiry {
  private readonly tree: Tree;
  private readonly id: string;
  private readonly to: string | undefined;
  private readonly sight: Sight;
  private readonly endsAt: number;
  private readonly asker: string | undefined;

  constructor(tree: Tree, { id, to }: Sought, sight: Sight, timeMs: number, asker?: string) {
    this.tree = tree;
    this.id = id;
    this.to = to;
    this.sight = sight;
    this.endsAt = performance.now() + timeMs;
    this.asker = asker;
  }

  async run(): Promise<Findings> {
    const { tree, asker } = this;
    const { node: here } = tree.broker.directory;
    const id = parseMessageId(this.id);
    if (!id) return NOTHING;
    const above = wayToOrigin(tree, this.id);
    const before = above === undefined || above === asker ? NOTHING : await this.ask(above, 'before');
    const stays = await tree.broker.store.journal.lookUp(id);
    const results = resultsOf(tree, stays);
    const ways = stays.map((stay, place) =>
      results[place]?.outcome === 'forwarded' ? queueOf(stay).queue : undefined,
    );
    const led = wayTo(tree, this.to);
    const onward = [...new Set([...ways, led])].filter(
      (way): way is string => way !== undefined && way !== asker && way !== above,
    );
    const after = new Map(await Promise.all(onward.map(async (way) => [way, await this.ask(way, 'after')] as const)));

    const seen: Seen[] = [];
    for (const [place, stay] of stays.entries()) {
      if (place % COPIES_PER_SLICE === COPIES_PER_SLICE - 1) await breathe();
      const way = ways[place];
      const leadsOn = way !== undefined && (after.get(way)?.hops.length ?? 1) > 0;
      const copy = this.see(stay, results[place] as Result, leadsOn);
      if (copy) seen.push({ stay, copy, way });
    }
    const gaps = [...before.gaps, ...this.lapsesBefore(before, above, stays, seen.length > 0)];
    if (seen.some(({ stay }) => stay.hasLapsed)) gaps.push({ ...this.lapse(here.key, 'before'), detail: LAPSED });
    for (const [way, { hops, gaps: theirs }] of after) {
      const sent = seen.filter((each) => each.way === way);
      if (way === led && sent.length === 0) gaps.push(...this.gapsOfLead(hops.length > 0, theirs));
      if (sent.length === 0) continue;
      gaps.push(...theirs);
      // Of another's broadcast, a node may rightly have nothing to show.
      const isOwed = sent.some(({ stay }) => !stay.to.endsWith('*') || isInside(this.sight.branches, stay.label.from));
      if (hops.length === 0 && theirs.length === 0 && isOwed) gaps.push(this.lapse(way, 'after'));
      if (hops.length === 0 && (theirs.length > 0 || isOwed)) for (const { copy } of sent) copy.state = 'unknown';
    }
    const own = this.hopOf(seen);
    const all = [before.hops, own ?? [], ...[...after.values()].map((each) => each.hops)].flat();
    const found = restrict({ hops: all, gaps }, this.sight, here.text);
    const hasSent = asker !== undefined && seen.some(({ way }) => way === asker);
    return { hops: anchored(found.hops, hasSent ? own : undefined), gaps: found.gaps };
  }

  /** With `leadsOn`, a copy for others may be a step on the way to the asker's own, such as one for a group. */
  private see(stay: Stay, result: Result, leadsOn: boolean): Copy | undefined {
    const { branches, reads } = this.sight;
    const all = recipientsOf(stay.to, queueOf(stay).queueKind);
    const { from, via } = stay.label;
    const isOpen =
      !branches || [from, via, this.tree.broker.directory.node.key].some((name) => isInside(branches, name));
    if (isOpen || reads?.(queueOf(stay))) return copyOf(stay, all, result);
    const own = all.filter((name) => isInside(branches, name) || isBroadcastInto(branches, name));
    if (own.length === 0 && !leadsOn) return undefined;
    const copy = copyOf(stay, own, result);
    return own.length === all.length ? copy : narrowed(copy, listOf(own));
  }

  private hopOf(seen: readonly Seen[]): Hop | undefined {
    const { stay } =
      seen.find(({ copy }) => copy.to.length > 0) ?? seen.find(({ way }) => way === this.asker) ?? seen[0] ?? {};
    if (!stay) return undefined;
    const copies = seen.map(({ copy }) => copy);
    return {
      node: this.tree.broker.directory.node.text,
      cameFrom: stay.label.path.at(-2),
      at: stay.queuedAt === undefined ? undefined : timeOf(stay.queuedAt),
      ...envelopeOf(stay),
      copies,
      counts: tally(copies.map(({ state }) => state)),
    };
  }

  /** Where one end of the link to the sender's side has a record, and the other has none. */
  private lapsesBefore(before: Findings, above: string | undefined, stays: readonly Stay[], isSeen: boolean): Gap[] {
    const { key } = this.tree.broker.directory.node;
    if (above === undefined || above === this.asker) return [];
    const sender = before.hops.find(({ node }) => addressKey(node) === above);
    // What still waited when the others answered may have come here since.
    const isExplained = before.gaps.some(({ node }) => addressKey(node) === above) || sum(before.hops).waiting;
    if (!sender) return isSeen && !isExplained ? [this.lapse(above, 'before')] : [];
    const sent = sender.copies.filter(({ queue, outcome }) => queue === key && outcome === 'forwarded');
    if (stays.length > 0 || sent.length === 0) return [];
    for (const copy of sent) copy.state = 'unknown';
    sender.counts.unknown = (sender.counts.unknown ?? 0) + sent.length;
    return [this.lapse(key, 'after')];
  }

  /** For a way that only the question has named. Its gaps count as `before`, which are told with nothing found too. */
  private gapsOfLead(isFound: boolean, theirs: readonly Gap[]): Gap[] {
    if (isFound) return [...theirs, this.lapse(this.tree.broker.directory.node.key, 'before')];
    return theirs.map((gap) => ({ ...gap, side: 'before' }));
  }

  private lapse(key: string, side: Gap['side']): Gap {
    const { broker } = this.tree;
    const node = key === broker.directory.node.key ? broker.directory.node.text : nodeName(broker, key);
    return { node, side, kind: 'no record', detail: 'its journal does not have the message, or does not show it' };
  }

  private async ask(neighbour: string, side: Gap['side']): Promise<Findings> {
    const { tree, id, to, sight } = this;
    const node = nodeName(tree.broker, neighbour);
    const gapOf = (kind: Gap['kind'], detail: string): Findings => ({ hops: [], gaps: [{ node, side, kind, detail }] });
    const timeoutMs = Math.floor((this.endsAt - performance.now()) * TIME_SHARES[side]);
    if (timeoutMs <= 0) return gapOf('unreachable', 'no time was left to ask it');
    try {
      const { data } = answer.safeParse(
        await tree.ask(neighbour, 'trace', { id, to, branches: sight.branches, timeoutMs }, timeoutMs),
      );
      if (data === 'closed') return gapOf('closed', 'parent.roles in its config lets the nodes above see nothing');
      return data ?? gapOf('unreachable', 'its answer cannot be read');
    } catch (error) {
      return gapOf('unreachable', (error as Error).message);
    }
  }
}

/**
 * A child can send a message of its own under another's id. So a bare step shows the envelope of a copy that the asker
 * may see, or that it was `sent`, and never its own.
 */
function anchored(hops: readonly Hop[], sent: Hop | undefined): Hop[] {
  const anchor = hops.find((hop) => !isBare(hop)) ?? sent;
  if (!anchor) return [];
  return hops.map((hop) => (isBare(hop) ? { ...hop, ...envelopeIn(anchor) } : hop));
}

function trimmed(hops: readonly Hop[]): Hop[] {
  return hops.map((hop) => {
    const copies = foremost(hop.copies, shareOf(hops.length), rankOf);
    return { ...hop, copies, moreCopies: (hop.moreCopies ?? 0) + hop.copies.length - copies.length || undefined };
  });
}
