import type { Queue } from '../broker/index.ts';
import { SCHEDULED_LANE, type Stay } from '../store/index.ts';
import type { Copy } from './shapes.ts';
import { nodeName, type Tree } from './tree.ts';

export type Wait = Required<Pick<Copy, 'reason'>> & Pick<Copy, 'detail' | 'redeliveries'>;

/** Why a copy with no recorded fate is still in its queue. Nothing if it is not: its fate has then left the journal. */
export function waitOf(tree: Tree, stay: Stay): Wait | undefined {
  const queue = tree.broker.queues.get(stay.queue ?? '');
  const lane = queue?.stored.lanes.find(({ number }) => number === stay.lane);
  const entry = lane?.entryAt(stay.seq);
  if (!queue || !lane || (entry ? entry.state === 'gone' : lane.cold === 0)) return undefined;
  const redeliveries = entry?.deliveries || undefined;
  if (lane.number === SCHEDULED_LANE) return { reason: 'scheduled', detail: `until ${timeOf(stay.timer)}` };
  if (entry?.state === 'held') {
    const until = queue.backsOffUntil(entry);
    if (!until) return { reason: queue.kind === 'link' ? 'on the link' : 'out at a consumer', redeliveries };
    return { reason: 'backing off', detail: `it is tried again at ${timeOf(until)}`, redeliveries };
  }
  const { reason, detail } = hindranceOf(tree, queue) ?? lineOf(queue);
  return { reason, detail, redeliveries };
}

/** What stops all of a queue's messages, if anything does. */
export function hindranceOf(tree: Tree, queue: Queue): Wait | undefined {
  const { broker } = tree;
  const { kind, name } = queue;
  // No address has a slash, so such a queue stands beside a subscriber's own.
  if ((kind === 'link' && name.includes('/')) || (kind === 'subscriber' && broker.moves.carries(name))) {
    return { reason: 'withheld for a move' };
  }
  if (queue.held)
    return { reason: broker.directory.statesOf(broker.addressOf(queue)).suspended ? 'suspended' : 'held' };
  if (queue.paused) return { reason: 'paused' };
  if (queue.stalled) return { reason: 'backing off', detail: 'too many messages before it have failed' };
  const isServed = readersOf(queue).length > 0;
  const link = kind === 'link' || (kind === 'subscriber' && !isServed) ? tree.link(name) : undefined;
  const way = queue.leadsOut ? tree.outlet?.(queue) : link;
  if (way?.state === 'down') return { reason: 'link down', detail: way.cause };
  if (kind === 'link' && !link) {
    return { reason: 'link down', detail: `${nodeName(broker, name)} is no longer a neighbour` };
  }
  return isServed || way ? undefined : { reason: 'no consumer' };
}

export function timeOf(milliseconds: number): string {
  return new Date(Math.min(milliseconds, Date.UTC(9999, 11, 31))).toISOString();
}

function lineOf(queue: Queue): Wait {
  const detail = `the queue holds ${queue.stored.messages}`;
  const hungry = readersOf(queue).filter((consumer) => consumer.appetite() > 0);
  if (hungry.length === 0) return { reason: 'throttled', detail: `its consumers ask for no more; ${detail}` };
  if (hungry.every(({ selector }) => selector)) return { reason: 'not selected', detail };
  return { reason: 'in line', detail };
}

function readersOf({ consumers }: Queue): Queue['consumers'] {
  return consumers.filter(({ browses, operates }) => !browses && !operates);
}
