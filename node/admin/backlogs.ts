import type { Broker, Queue, QueueKind, Selection } from '../broker/index.ts';
import { DEAD_LETTER_QUEUE, localAddress, type Role } from '../directory/index.ts';
import { addressKey, parseSelector } from '../message/index.ts';
import { Authority } from './authority.ts';
import { commonBranches } from './common-roles.ts';
import { ApiError } from './errors.ts';
import type { ApiRequest } from './route.ts';

/** A queue that may not have been needed yet, and then is not in the broker. */
export interface QueueName {
  readonly kind: QueueKind;
  readonly name: string;
}

/** The messages that a request is about, and that its actor may touch. */
export interface Reach {
  readonly queue: Queue;
  /** For dead letters, unless the actor looks after the whole node. */
  readonly branches: readonly string[] | undefined;
  /** Among those, where it may read bodies. */
  readonly readable: readonly string[] | undefined;
}

/** The address whose admins look after a queue. What waits for the parent is this node's. */
export function addressOfQueue(broker: Broker, { kind, name }: QueueName): string {
  const { node, routes } = broker.directory;
  if (kind === 'subscriber' || kind === 'flow' || kind === 'service') return name;
  if (kind === 'connector') return broker.directory.remoteKey(name);
  if (kind === 'link') return name === routes.parent?.name ? node.key : name;
  if (kind === 'queue') return addressKey(localAddress(name, node));
  const queue = broker.queues.get(`${kind} ${name}`);
  return queue ? broker.addressOf(queue) : node.key;
}

/** Those of the directory, and all others that the broker has. */
export function* queueNames(broker: Broker): Iterable<QueueName> {
  const { subscribers, queues } = broker.directory.entries;
  for (const name of subscribers.keys()) yield { kind: 'subscriber', name };
  for (const name of queues.keys()) yield { kind: 'queue', name };
  yield { kind: 'dead', name: DEAD_LETTER_QUEUE };
  for (const queue of broker.queues.values()) {
    if (queue.kind !== 'dead' && !isListed(broker, queue)) yield queue;
  }
}

/** Whether it is the directory's, or in use. */
export function exists(broker: Broker, { kind, name }: QueueName): boolean {
  if (kind === 'dead' || isListed(broker, { kind, name })) return true;
  const queue = broker.queues.get(`${kind} ${name}`);
  return queue !== undefined && isInUse(broker, queue);
}

/** Throws a 403 or a 404. */
export function reachQueue(request: ApiRequest, role: Role, { kind, name: given }: QueueName): Reach {
  const { broker } = request;
  const authority = Authority.of(request);
  const name = kind === 'queue' || kind === 'subscription' ? given : addressKey(given);
  const address = addressOfQueue(broker, { kind, name });
  authority.require(role, address);
  const queue = isListed(broker, { kind, name }) ? broker.queue(kind, name) : broker.queues.get(`${kind} ${name}`);
  if (!queue || !isInUse(broker, queue))
    throw new ApiError(404, `There is no ${kind} queue ${given}; GET /api/backlogs lists them`);
  return { queue, branches: undefined, readable: authority.over('readBodies', address) ? undefined : [] };
}

export function reachDeadLetters(request: ApiRequest, role: Role): Reach {
  const authority = Authority.of(request);
  const branches = authority.scope(role);
  return {
    queue: request.broker.letters.queue,
    branches,
    readable: commonBranches(branches, authority.scope('readBodies')),
  };
}

/** A selector would tell what the properties hold, so it needs the right to read them, as `withContent` does. */
export function selectionOf(
  { actor }: ApiRequest,
  { branches, readable }: Reach,
  asked: Pick<Selection, 'ids' | 'reason'> & { readonly selector?: string | undefined },
  withContent = false,
): Selection {
  const { ids, reason } = asked;
  const selector = parseSelector(asked.selector ?? '');
  if (!selector && !withContent) return { ids, reason, branches };
  if (readable?.length !== 0) return { ids, reason, selector, branches: readable };
  throw new ApiError(
    403,
    `Bodies, properties and selectors take the right to read bodies, which ${actor.name} lacks here`,
  );
}

function isListed({ directory: { entries } }: Broker, { kind, name }: QueueName): boolean {
  return kind === 'subscriber' ? entries.subscribers.has(name) : kind === 'queue' && entries.queues.has(name);
}

function isInUse(broker: Broker, queue: Queue): boolean {
  return queue.stored.messages > 0 || queue.paused || queue.redirect !== undefined || broker.isConfigured(queue);
}
