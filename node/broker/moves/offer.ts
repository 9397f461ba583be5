import {
  ACCESS_LIFETIME_MS,
  addressHolder,
  branchOf,
  type Change,
  type Directory,
  isUnder,
  putting,
  type Rights,
  removing,
  type SubscriberDefinition,
} from '../../directory/index.ts';
import { addressKey, isAddress, Refusal } from '../../message/index.ts';
import { revived } from '../registry/stored-entries.ts';

/** What the old home tells the new one. */
export interface Offer {
  /** The subscribers, with their states and identity tokens. */
  readonly entries: readonly Change[];
  /** The prefixes below the subscriber that stay on the old home's side. */
  readonly staying: readonly string[];
}

export function membersOf({ routes }: Directory, key: string): string[] {
  const below = [...routes.below(key)].filter(([, { kind }]) => kind === 'subscriber');
  return [key, ...below.map(([member]) => member)];
}

/** The entries that leave with these subscribers. */
export function entriesOf({ entries, tokens }: Directory, members: readonly string[]): Change[] {
  const keys = new Set(members);
  return [
    ...members.flatMap((key) => entries.subscribers.get(key) ?? []).map((entry) => putting('subscribers', entry)),
    ...[...entries.states].flatMap(([key, state]) => (keys.has(key) ? putting('states', state) : [])),
    ...members.flatMap((key) => [...tokens.get(key)]).map((token) => putting('tokens', token)),
  ];
}

/** The first member is the one that the others lie below. */
export function stayingBelow({ routes, node }: Directory, members: readonly string[], next: string): string[] {
  const [key = ''] = members;
  const keys = new Set(members);
  const others = [...routes.below(key)].filter(([prefix, { name }]) => !keys.has(prefix) && name !== next);
  return [...others.map(([prefix]) => prefix), ...(isUnder(node.key, key) ? [node.key] : [])];
}

/** What makes the old home send to `next`. A route is left only where it is needed, or must lie over the config. */
export function departure(directory: Directory, members: readonly string[], next: string): Change[] {
  const { definition, routes } = directory;
  const listed = new Set([
    ...(definition.subscribers ?? []).map(({ address }) => addressKey(address)),
    ...(definition.routes ?? []).map(({ prefix }) => addressKey(prefix)),
  ]);
  const keys = new Set(members);
  const needsRoute = (key: string): boolean => {
    const above = routes.resolve({ key: branchOf(key) });
    const follows = above?.kind === 'link' ? above.name === next : above?.kind === 'subscriber' && keys.has(above.name);
    return !follows || listed.has(key);
  };
  return [
    ...entriesOf(directory, members).map(({ collection, key }) => ({ collection, key })),
    ...members.filter(needsRoute).map((prefix) => putting('routes', { prefix, via: next })),
  ];
}

/** What makes this node the home. Throws a refusal for an offer that reaches beyond the subscriber at `key`. */
export function arrival(
  directory: Directory,
  text: string,
  key: string,
  from: string,
): { changes: Change[]; members: string[] } {
  const { entries, staying } = readOffer(text);
  const members = entries.flatMap(({ collection, key: own }) => (collection === 'subscribers' ? own : []));
  const keys = new Set(members);
  const isInside = (address: string): boolean => isAddress(address) && isUnder(address, key);
  if (
    members[0] !== key ||
    ![...members, ...staying].every(isInside) ||
    !entries.every((change) => belongs(change, keys))
  ) {
    throw unreadable();
  }
  const taken = entries.find(
    ({ collection, key: own }) => collection !== 'states' && directory.entries[collection].has(own),
  );
  if (taken)
    throw new Refusal('in-use', `${directory.node.text} has ${taken.key} among its ${taken.collection} already`);
  // A neighbour can hand over only what it has.
  const isTheirs = (own: string): boolean => directory.routes.leadsTo({ key: own }, { kind: 'link', name: from });
  const foreign = members.find((member) => !isTheirs(member));
  if (foreign) throw new Refusal('in-use', `${foreign} does not lead to ${from} there; mend the route first`);
  const unknown = staying
    .map(addressKey)
    .filter((prefix) => !keys.has(prefix) && isTheirs(prefix) && !addressHolder(directory, prefix));
  const changes = [
    ...members.filter((member) => directory.entries.routes.has(member)).map((member) => removing('routes', member)),
    ...entries.map((change) =>
      change.collection === 'subscribers' && change.entry
        ? putting('subscribers', confined(change.entry, key))
        : change,
    ),
    ...unknown.map((prefix) => putting('routes', { prefix, via: from })),
  ];
  return { changes, members };
}

/** The right to read is given by the node that has the queues, so only that to the subscriber's own comes along. */
function confined(subscriber: SubscriberDefinition, key: string): SubscriberDefinition {
  if (!subscriber.rights) return subscriber;
  const { receive, subscribe: _, ...rights } = subscriber.rights;
  const own = receive?.filter((prefix) => isUnder(prefix, key)) ?? [];
  return { ...subscriber, rights: own.length > 0 ? { ...rights, receive: own } : rights };
}

function readOffer(text: string): Offer {
  try {
    const { entries, staying }: Offer = JSON.parse(text);
    const changes = entries.map(({ collection, entry }) => revived(putting(collection, entry as never)));
    if (isTexts(staying)) return { entries: changes, staying };
  } catch {
    // Reported below.
  }
  throw unreadable();
}

/** A neighbour's entry is stored for good, so one of a wrong shape would break every later start. */
function belongs({ collection, key, entry }: Change, members: ReadonlySet<string>): boolean {
  if (collection === 'states') return members.has(key) && ['held', 'suspended', 'test'].includes(entry?.state ?? '');
  if (collection === 'tokens' && entry) {
    const { id, subject, tokenHash, services = [], accessLifetimeMs = 0, refreshLifetimeMs = 0 } = entry;
    const isSound =
      isTexts([id, subject, tokenHash]) &&
      /^[\w-]{1,100}$/.test(id) &&
      isTexts(services) &&
      Number.isFinite(refreshLifetimeMs);
    return isSound && accessLifetimeMs <= ACCESS_LIFETIME_MS.max && members.has(addressKey(subject));
  }
  if (collection !== 'subscribers' || !entry) return false;
  const { login = '', passwordHash = '', owner = '', contacts = [], createdBy = key, queue = {}, rights = {} } = entry;
  return (
    isAddress(entry.address) &&
    isTexts([login, passwordHash, owner]) &&
    isTexts(contacts) &&
    isTexts(entry.fingerprints ?? []) &&
    members.has(createdBy) &&
    Object.values(queue ?? [null]).every((value) => typeof value === 'number' || typeof value === 'boolean') &&
    Object.values(entry.limits ?? {}).every((value) => Number.isSafeInteger(value) && value > 0) &&
    Object.values((rights ?? [null]) as Rights).every(isTexts) &&
    (entry.password ?? entry.stdp ?? entry.mq) === undefined
  );
}

function isTexts(list: unknown): boolean {
  return Array.isArray(list) && list.every((item) => typeof item === 'string' && item.length <= 1024);
}

function unreadable(): Refusal {
  return new Refusal('malformed', 'The offer holds entries that no node would send');
}
