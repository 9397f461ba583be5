import { addressKey, isAddress, isTemporaryAddress } from '../message/index.ts';
import { ADDRESSED, type Change, COLLECTIONS, dials, nameOf } from './collections.ts';
import type { Collection, ConnectorDefinition, QueuePolicy, StateDefinition } from './definition.ts';
import type { Directory } from './directory.ts';
import { isInBranch, type LocalName, localAddress } from './local-names.ts';
import { connectorAddresses, connectorOf } from './remotes.ts';
import { EVERYTHING, isUnder } from './rights.ts';

export const DEAD_LETTER_QUEUE = 'DLQ';
const ARCHIVE_RULES_MAX = 1000;
const FLOWS_MAX = 1000;

/** A fault between an entry and the rest of the directory. */
export interface EntryProblem {
  /** Inside the entry. */
  readonly path: readonly (string | number)[];
  readonly text: string;
}

/** The field of an entry that has taken a name. */
export interface Holder {
  readonly collection: Collection;
  readonly key: string;
  readonly field: string;
}

export function describeHolder({ collection, key }: Holder): string {
  return `the ${COLLECTIONS[collection].noun} ${key}`;
}

/** The entry that a key leads to, if it is the whole of that entry's address. */
export function addressHolder(directory: Directory, key: string): Holder | undefined {
  const collection = ADDRESSED.find((name) => directory.entries[name].has(key));
  if (collection) return { collection, key, field: COLLECTIONS[collection].field };
  const { kind, name = '' } = directory.routes.at(key) ?? {};
  if (kind === 'service') return { collection: 'services', key, field: 'address' };
  if (kind === 'connector') return { collection: 'connectors', key: connectorOf(name), field: 'name' };
  const [spelled] = directory.localSpellings.get(key);
  const routed = directory.localNames.get(directory.routes.resolve({ key })?.name ?? '');
  const local = spelled ?? (routed?.address === key ? routed : undefined);
  return local && localHolder(local);
}

export function loginHolder(directory: Directory, name: string): Holder | undefined {
  const { principal, key } = directory.account(name) ?? {};
  if (!principal) return undefined;
  if (principal.kind === 'admin') return { collection: 'admins', key: key as string, field: 'name' };
  if (principal.kind === 'child') return { collection: 'children', key: principal.address.key, field: 'node' };
  return {
    collection: 'subscribers',
    key: principal.address.key,
    field: key === principal.address.key ? 'address' : 'login',
  };
}

/** Why an entry that is not yet in the directory cannot have its names. */
export function nameProblems(
  directory: Directory,
  { collection, key, entry }: Change,
  describe: (holder: Holder) => string = describeHolder,
): EntryProblem[] {
  if (!entry || collection === 'states' || collection === 'tokens') return [];
  const name = nameOf(collection, entry);
  const taken = (text: string, field: string, holder: Holder | string | undefined): EntryProblem[] => {
    if (holder === undefined) return [];
    const taker = typeof holder === 'string' ? holder : describe(holder);
    return [{ path: [field], text: `${text} is taken by ${taker}, in this or another spelling; rename or remove one` }];
  };
  const isBounded = collection === 'flows' || collection === 'tables' || dials(collection);
  if (isBounded && directory.entries[collection].size >= FLOWS_MAX) {
    return [{ path: [], text: `a node takes at most ${FLOWS_MAX} ${collection}` }];
  }
  if (isBounded && collection !== 'flows' && directory.entries[collection].has(key)) {
    return [{ path: ['name'], text: `${name} stands twice; remove one` }];
  }
  if (collection === 'tables') return [];
  const rival = (address: string): Holder | string | undefined =>
    reserver(directory, address, collection) ?? addressHolder(directory, address);
  if (collection === 'services') return entry.address === undefined ? [] : taken(name, 'address', rival(key));
  if (collection === 'connectors') {
    const addresses = [...connectorAddresses(entry, directory.node)];
    return addresses.flatMap(({ key, path }, place) => {
      const isRepeat = addresses.findIndex((other) => other.key === key) < place;
      return taken(key, '', isRepeat ? 'this connector' : rival(key)).map(({ text }) => ({ path, text }));
    });
  }
  if (collection === 'archive') {
    const rules = directory.entries.archive;
    if (rules.has(key)) return [{ path: [], text: `the rule ${name} stands twice; rename or remove one` }];
    return rules.size < ARCHIVE_RULES_MAX
      ? []
      : [{ path: [], text: `the archive takes at most ${ARCHIVE_RULES_MAX} rules` }];
  }
  if (collection === 'queues' || collection === 'topics') {
    if (!directory.localNames.has(name)) return taken(name, 'name', localNameRival(directory, name));
    return [{ path: ['name'], text: `${name} stands twice among queues and topics; rename or remove one` }];
  }
  const isLogin = collection === 'admins' || collection === 'children' || collection === 'subscribers';
  const holder =
    (collection === 'admins' ? undefined : rival(key)) ?? (isLogin ? loginHolder(directory, key) : undefined);
  const login = collection === 'subscribers' && addressKey(entry.login ?? key) !== key ? entry.login : undefined;
  return [
    ...taken(name, COLLECTIONS[collection].field, holder),
    ...(login === undefined ? [] : taken(login, 'login', loginHolder(directory, login))),
  ];
}

/** The faults in what an entry refers to, once all entries are in. */
export function* referenceProblems(directory: Directory, { collection, key, entry }: Change): Iterable<EntryProblem> {
  const { node, entries } = directory;
  if (!entry) return;
  if ('queue' in entry && (entry.queue?.retryDelayMs ?? entry.queue?.retryDelayMaxMs) !== undefined) {
    const text = policyProblem({ ...directory.queueDefaults, ...entry.queue });
    if (text) yield { path: ['queue'], text };
  }
  if (collection === 'children' && (key === node.key || !isUnder(key, node.key))) {
    yield { path: ['node'], text: `${entry.node} does not lie below ${node.text}; name it ${node.text}.NAME` };
  } else if ((collection === 'flows' || collection === 'services') && entry.address && !isUnder(key, node.key)) {
    // The parent takes a flow's outputs only from the branch that its address names.
    yield { path: ['address'], text: `${entry.address} does not lie below ${node.text}; name it ${node.text}.NAME` };
  } else if (collection === 'connectors') yield* connectorProblems(directory, entry);
  else if (collection === 'routes' && !isNeighbour(directory, addressKey(entry.via))) {
    yield { path: ['via'], text: `${entry.via} is not a neighbour; name the parent or one of the children` };
  } else if (collection === 'queues' || collection === 'topics') {
    for (const [place, reader] of entry.readers.entries()) {
      if (reader === EVERYTHING || entries.subscribers.has(addressKey(reader))) continue;
      const text = `${reader} is not among the subscribers; give a subscriber's address, or "*" for all`;
      yield { path: ['readers', place], text };
    }
  } else if (
    collection === 'aliases' &&
    directory.routes.leadsTo({ key: addressKey(entry.to) }, { kind: 'alias', name: key })
  ) {
    yield { path: ['to'], text: `${entry.to} leads back to this alias; name another address` };
  } else if (collection === 'states') yield* stateProblems(directory, key, entry);
  else if (collection === 'tokens') {
    const subject = addressKey(entry.subject);
    if (
      entries.subscribers.has(subject)
        ? entry.kind !== 'admin'
        : entries.admins.has(subject) && entry.kind !== 'subscriber'
    )
      return;
    yield { path: ['subject'], text: `${entry.subject} is neither a subscriber's address nor an admin's name` };
  }
}

function* connectorProblems({ node }: Directory, connector: ConnectorDefinition): Iterable<EntryProblem> {
  const { name } = connector;
  if (isUnder(node.key, name)) {
    yield { path: ['name'], text: `${name}:NAME is a spelling of addresses in this tree; choose another name` };
  }
  for (const { key, path } of connectorAddresses(connector, node)) {
    if (!isAddress(key)) yield { path, text: `${key} is too long for an address; give a shorter "address"` };
    else if (!isUnder(key, node.key))
      yield { path, text: `${key} does not lie below ${node.text}; name it ${node.text}.NAME` };
  }
}

export function policyProblem({ retryDelayMs, retryDelayMaxMs }: QueuePolicy): string | undefined {
  if (retryDelayMs <= retryDelayMaxMs) return undefined;
  return `retryDelay exceeds maxRetryDelay (${retryDelayMaxMs / 1000}s); raise the latter`;
}

function isNeighbour({ definition, routes, entries, node }: Directory, key: string): boolean {
  return routes.parent?.name === key || entries.children.has(key) || (key === node.key && !!definition.legacy?.twin);
}

/** All that goes to a neighbour shares one queue, so a node can hold a whole child, but no part of one. */
function* stateProblems(directory: Directory, key: string, { address }: StateDefinition): Iterable<EntryProblem> {
  const { routes, entries, node } = directory;
  const destination = routes.resolve({ key });
  if (key === node.key || entries.children.has(key)) return;
  if (destination?.kind === 'link' && destination.name !== node.key) {
    yield { path: ['address'], text: `${address} lies beyond ${destination.name}; set its state at its own node` };
  } else if (!addressHolder(directory, key) && !routes.hasBelow(key)) {
    yield { path: ['address'], text: `${node.text} has nothing at or below ${address}; check the spelling` };
  }
}

/** A route may name this node or its parent; nothing else may. */
function reserver({ node, routes, legacyNodes }: Directory, key: string, collection: Collection): string | undefined {
  if (key === DEAD_LETTER_QUEUE) return 'the dead-letter queue';
  if (isTemporaryAddress(key)) return 'temporary queues';
  if (collection === 'routes' || collection === 'children') return undefined;
  // The legacy side tells the subscriber `A:B` from the node `A.B`. Here they are one address.
  if (collection === 'subscribers' && legacyNodes.has(key)) return `the legacy node ${key}`;
  return key === node.key ? 'this node' : key === routes.parent?.name ? 'the parent' : undefined;
}

/** A local name comes before every address, so it must not hide one of the node's own. */
function localNameRival(directory: Directory, name: string): Holder | string | undefined {
  const key = addressKey(name);
  const holder = reserver(directory, key, 'queues') ?? addressHolder(directory, key);
  const isSibling = typeof holder === 'object' && (holder.collection === 'queues' || holder.collection === 'topics');
  if (holder && (!isSibling || isInBranch(name, directory.node))) return holder;
  return addressHolder(directory, addressKey(localAddress(name, directory.node)));
}

function localHolder({ kind, name }: LocalName): Holder {
  return { collection: kind === 'queue' ? 'queues' : 'topics', key: name, field: 'name' };
}
