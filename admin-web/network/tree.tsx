import { VisuallyHidden } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { Link } from 'wouter';
import { formatRate, formatShort } from '../language/index.ts';
import { useHref } from '../shell/index.ts';
import type { Tone } from '../ui/index.ts';
import { causeOfLink, gravest, linkOf, linkTroubles, nodesOf, ownTroubles, type TreeNode, toneOf } from './health.ts';
import classes from './map.module.css';
import { t } from './texts.ts';
import { Mark } from './troubles.tsx';

/** In a larger tree, the nodes that have no children stand side by side. */
const ROOMY_NODES_MAX = 12;

interface Placed {
  node: TreeNode;
  parent?: TreeNode;
}

/** With what waits for its links. */
export function backlogOf({ vitals }: TreeNode): number {
  const links = vitals?.links.filter(({ role }) => role !== 'subscriber') ?? [];
  return links.reduce((sum, { waiting }) => sum + waiting, vitals?.waiting ?? 0);
}

export function Tree({ root }: { root: TreeNode }): ReactElement {
  const isDense = nodesOf(root).length > ROOMY_NODES_MAX;
  return (
    <div className={classes.tree} data-dense={isDense || undefined}>
      <div className={classes.branch}>
        <Subtree node={root} isDense={isDense} />
      </div>
    </div>
  );
}

function Subtree({ node, parent, isDense }: Placed & { isDense: boolean }): ReactElement {
  const children = node.children.toSorted((one, other) => one.node.localeCompare(other.node, 'en', { numeric: true }));
  const isPacked = isDense && children.every((child) => child.children.length === 0);
  return (
    <>
      {parent && <Wire node={node} parent={parent} />}
      <Card node={node} parent={parent} />
      {children.length > 0 && (
        <ul className={isPacked ? classes.packed : classes.children}>
          {children.map((child) => (
            <li key={child.node} className={classes.branch}>
              <Subtree node={child} parent={node} isDense={isDense} />
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

/** Each end knows what waits on its own side. */
function Wire({ node, parent }: Required<Placed>): ReactElement {
  const href = useHref();
  const near = linkOf(parent, node.node);
  const far = linkOf(node, parent.node);
  const ends = [near, far].filter((end) => end !== undefined);
  const tone = gravest(ends.map(toneOf));
  const waiting = ends.reduce((sum, end) => sum + end.waiting, 0);
  const isDown = near ? near.state === 'down' : node.state === 'down';
  const isFarWorse = far && near && toneOf(near) !== tone;
  const { path, query } = isFarWorse ? causeOfLink(node.node, parent.node) : causeOfLink(parent.node, node.node);
  const state = tone === 'info' ? t.held : isDown ? t.down : t.up;
  const isFlowing = near !== undefined && near.sentPerSecond + near.receivedPerSecond > 0;
  const rates = near ? [`${formatShort(near.sentPerSecond)} →`, `← ${formatShort(near.receivedPerSecond)}`] : [];
  const isStill = isDown || tone === 'info';
  const [above, below] = isStill ? [state, undefined] : rates;
  // A few messages are always on their way over a busy link.
  const backlog = waiting > 0 && tone !== 'good' && t.waits(formatShort(waiting));
  return (
    <Link
      href={href(path, query)}
      className={classes.wire}
      data-tone={tone}
      data-down={isDown || undefined}
      data-flowing={(isFlowing && !isStill) || undefined}
      title={[`${t.linkTo(node.node)}: ${state}`, ...rates, t.waits(formatShort(waiting))].join('\n')}
    >
      <VisuallyHidden>{t.linkTo(node.node)}:</VisuallyHidden>
      <span>{above}</span>
      <span>{backlog || below}</span>
    </Link>
  );
}

function Card({ node, parent }: Placed): ReactElement {
  const href = useHref();
  const { vitals, state } = node;
  // Those that no wire shows.
  const others = vitals?.links.filter(({ role }) => role !== 'child' && !(role === 'parent' && parent)) ?? [];
  const troubles = [...linkTroubles(node.node, others), ...ownTroubles(node)];
  const near = linkOf(parent, node.node);
  const unseenTone: Tone = state === 'down' && !near?.held ? 'bad' : 'neutral';
  const tone = vitals ? gravest(troubles.map((trouble) => trouble.tone)) : unseenTone;
  const { path, query } =
    parent && !vitals ? causeOfLink(parent.node, node.node) : { path: '/node', query: { node: node.node } };
  const unseen = { up: t.closed, legacy: t.legacy, down: near?.state === 'up' ? t.silent : t.unreachable }[state];
  const isShortened = parent && node.node.toUpperCase().startsWith(`${parent.node.toUpperCase()}.`);
  const prefix = isShortened ? node.node.slice(0, parent.node.length + 1) : '';
  return (
    <Link
      href={href(path, query)}
      className={classes.card}
      data-tone={tone}
      data-node={node.node}
      title={[node.node, node.cause, ...troubles.map(({ text }) => text)].filter(Boolean).join('\n')}
    >
      <span className={classes.name}>
        <span>
          <span className={classes.prefix}>{prefix}</span>
          {node.node.slice(prefix.length)}
        </span>
        <Mark tone={tone} />
      </span>
      <span className={classes.readings}>{vitals ? <Readings {...vitals} /> : unseen}</span>
    </Link>
  );
}

function Readings({ acceptedPerSecond, waiting }: NonNullable<TreeNode['vitals']>): ReactNode {
  const rate = acceptedPerSecond !== undefined && formatRate(acceptedPerSecond);
  return [rate, (waiting > 0 || !rate) && t.waits(formatShort(waiting))].filter(Boolean).join(' · ');
}
