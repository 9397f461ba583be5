import type { Collection, Entry } from './collections.ts';
import type { Key } from './fields.tsx';

export type Section = 'main' | 'login' | 'rights' | 'queue' | 'limits' | 'stdp';
export type Layout = Partial<Record<Section, readonly Key[]>>;

const OWNED = ['owner', 'contacts'] as const;
const SECRETS = ['password', 'ldap', 'certificate', 'fingerprints'] as const;
const RIGHTS = ['rights.send', 'rights.broadcast', 'rights.receive', 'rights.subscribe'] as const;
const DELIVERY = ['queue.maxAttempts', 'queue.retryDelay', 'queue.maxRetryDelay'] as const;
const QUEUE = ['queue.maxSize', 'queue.maxMessages', ...DELIVERY] as const;
const LIMITS = [
  'limits.connections',
  'limits.links',
  'limits.rate',
  'limits.messageSize',
  'limits.transactionSize',
] as const;
const TERMINAL = [
  'stdp.id',
  'stdp.from',
  'stdp.connect',
  'stdp.tls',
  'stdp.nodeId',
  'stdp.window',
  'stdp.uniqueIds',
  'stdp.closed',
] as const;

/** The keys of each collection that the console shows and edits, besides the name. Others stay as they are. */
export const LAYOUTS: Readonly<Record<Collection, Layout>> = {
  subscribers: {
    main: OWNED,
    login: ['login', ...SECRETS],
    rights: RIGHTS,
    queue: QUEUE,
    limits: LIMITS,
    stdp: TERMINAL,
  },
  groups: { main: ['members', ...OWNED] },
  aliases: { main: ['to', ...OWNED] },
  routes: { main: ['via'] },
  children: { main: OWNED, login: ['password', 'certificate', 'fingerprints'] },
  queues: { main: ['readers', ...OWNED], queue: QUEUE },
  topics: { main: ['readers', ...OWNED], queue: DELIVERY },
  admins: { login: SECRETS, rights: ['roles'] },
};

/** What a subscriber may choose for one that it makes. */
export const SUB_SUBSCRIBER: Layout = { main: OWNED, login: ['password'], rights: RIGHTS };

type Keyed = Record<string, unknown>;

export function valueAt(entry: Entry, key: Key): unknown {
  return key.split('.').reduce<unknown>((part, name) => (part as Keyed | undefined)?.[name], entry);
}

/** A section that is left empty goes too. */
export function withValue(entry: Entry, key: Key, value: unknown): Entry {
  const [first = key, second] = key.split('.');
  if (second === undefined) return { ...entry, [first]: value };
  const section = { ...((entry as Keyed)[first] as Keyed), [second]: value };
  return { ...entry, [first]: Object.values(section).some((each) => each !== undefined) ? section : undefined };
}

/** What the form sends. A choice that is out of sight is not carried out; keys outside the layout stay. */
export function toSave(draft: Entry, keys: readonly Key[]): Entry {
  const entry = keys.reduce((rest, key) => (isMoot(draft, key) ? withValue(rest, key, undefined) : rest), draft);
  return entry.password === null && !entry.certificate ? withValue(entry, 'password', undefined) : entry;
}

/** Whether another choice leaves the key without a meaning. */
export function isMoot(entry: Entry, key: Key): boolean {
  if (key === 'stdp.tls') return entry.stdp?.connect === undefined;
  return (key === 'password' && entry.ldap === true) || (key === 'fingerprints' && entry.certificate !== true);
}
