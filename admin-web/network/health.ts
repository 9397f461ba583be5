import type { UseQueryResult } from '@tanstack/react-query';
import { type Schemas, useApi } from '../api/index.ts';
import { formatAge, formatDuration, wordFor } from '../language/index.ts';
import { pathOf } from '../shell/index.ts';
import type { Tone } from '../ui/index.ts';
import { t } from './texts.ts';

export type TreeNode = Schemas['Node'];
export type LinkVitals = Schemas['LinkVitals'];

/** A link, or a queue that is being read, is a bottleneck once a message has waited there this long. */
const BEHIND_MS = 10_000;
const GRAVEST_FIRST: readonly Tone[] = ['bad', 'warning', 'info'];

/** The page that shows why. */
export interface Cause {
  readonly path: string;
  readonly query: { readonly node: string; readonly search?: string };
}

export interface Trouble {
  readonly tone: Tone;
  readonly text: string;
  readonly cause: Cause;
}

/** The picked node and all below it. A silent node holds the answer up, so it gets less time than is usual. */
export function useTree(): UseQueryResult<TreeNode> {
  return useApi('GET /api/nodes', { query: { vitals: true, timeout: '3s' } }, { live: true });
}

export function nodesOf(tree: TreeNode): TreeNode[] {
  return [tree, ...tree.children.flatMap(nodesOf)];
}

export function linkOf(at: TreeNode | undefined, neighbour: string): LinkVitals | undefined {
  return at?.vitals?.links.find(({ node }) => node.toUpperCase() === neighbour.toUpperCase());
}

export function gravest(tones: readonly Tone[]): Tone {
  return GRAVEST_FIRST.find((tone) => tones.includes(tone)) ?? 'good';
}

export function toneOf({ state, held, oldestMs }: LinkVitals): Tone {
  if (held) return 'info';
  if (state === 'down') return 'bad';
  return oldestMs >= BEHIND_MS ? 'warning' : 'good';
}

export function causeOfLink(node: string, neighbour: string): Cause {
  return { path: pathOf`/links/${neighbour}`, query: { node } };
}

export function causeOfAlert(node: string, { kind, subject }: Schemas['Alert']): Cause {
  if (kind === 'dead-letters' || kind === 'loop') return { path: '/dead-letters', query: { node } };
  if (kind === 'stuck-link' && subject !== '*') return causeOfLink(node, subject);
  if (kind === 'stuck-connector') return { path: '/connectors', query: { node } };
  if (kind === 'slow-delivery') return { path: '/queues', query: { node, search: subject === '*' ? '' : subject } };
  // A refused message leaves no dead letter, and only the alert's text names its address.
  return { path: kind === 'unknown-address' ? '/alerts' : '/node', query: { node } };
}

export function linkTroubles(node: string, links: readonly LinkVitals[]): Trouble[] {
  return links.flatMap((link) => {
    const tone = toneOf(link);
    if (tone !== 'bad' && tone !== 'warning') return [];
    const what =
      tone === 'bad' ? t.isDown(link.node, formatAge(link.since)) : t.isSlow(link.node, formatDuration(link.oldestMs));
    const text = link.waiting > 0 ? `${what}; ${t.messages(link.waiting)}` : what;
    return [{ tone, text, cause: causeOfLink(node, link.node) }];
  });
}

/** Links speak for themselves, and sooner than their alerts do. */
export function ownTroubles({ node, vitals }: TreeNode): Trouble[] {
  const { slowest, alerts = [] } = vitals ?? {};
  const troubles = alerts
    .filter(({ kind, state }) => kind !== 'stuck-link' && state === 'raised')
    .map(
      (alert): Trouble => ({
        tone: alert.severity === 'critical' ? 'bad' : 'warning',
        text:
          alert.kind === 'unknown-address'
            ? t.misaddressed(alert.subject)
            : `${wordFor(t.alertKinds, alert.kind)}: ${alert.subject}`,
        cause: causeOfAlert(node, alert),
      }),
    );
  if (!slowest || !(slowest.full || slowest.oldestMs >= BEHIND_MS)) return troubles;
  const { kind, name, full, oldestMs, waiting } = slowest;
  const text = `${full ? t.isFull(name) : t.isBehind(name, formatDuration(oldestMs))}; ${t.messages(waiting)}`;
  const cause = { path: pathOf`/queues/${kind}/${name}`, query: { node } };
  return [{ tone: full ? 'bad' : 'warning', text, cause }, ...troubles];
}

/** Of one node, with its ends of its links. */
export function troublesOf(at: TreeNode): Trouble[] {
  const silent = at.children
    .filter(({ node, state }) => state === 'down' && linkOf(at, node)?.state === 'up')
    .map(({ node }): Trouble => ({ tone: 'bad', text: `${node}: ${t.isSilent}`, cause: causeOfLink(at.node, node) }));
  return [...linkTroubles(at.node, at.vitals?.links ?? []), ...silent, ...ownTroubles(at)];
}

export function inOrderOfGravity(troubles: readonly Trouble[]): Trouble[] {
  return troubles.toSorted((one, other) => GRAVEST_FIRST.indexOf(one.tone) - GRAVEST_FIRST.indexOf(other.tone));
}
