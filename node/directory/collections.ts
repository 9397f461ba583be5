import { hash } from 'node:crypto';
import { addressKey } from '../message/index.ts';
import type { ArchiveRule, Collection, Entries } from './definition.ts';

/** For each collection, the field that names an entry, and the word for one. */
export const COLLECTIONS = {
  children: { field: 'node', noun: 'child' },
  routes: { field: 'prefix', noun: 'route' },
  admins: { field: 'name', noun: 'admin' },
  subscribers: { field: 'address', noun: 'subscriber' },
  groups: { field: 'address', noun: 'group' },
  aliases: { field: 'address', noun: 'alias' },
  queues: { field: 'name', noun: 'queue' },
  topics: { field: 'name', noun: 'topic' },
  flows: { field: 'address', noun: 'flow' },
  tables: { field: 'name', noun: 'table' },
  connectors: { field: 'name', noun: 'connector' },
  services: { field: 'name', noun: 'service' },
  states: { field: 'address', noun: 'state' },
  archive: { field: 'name', noun: 'rule' },
  tokens: { field: 'id', noun: 'token' },
} as const satisfies { readonly [Name in Collection]: { readonly field: keyof Entries[Name]; readonly noun: string } };

export const COLLECTION_NAMES = Object.keys(COLLECTIONS) as Collection[];

/** Those whose entries take an address, of which each has one holder. */
export const ADDRESSED = ['children', 'routes', 'subscribers', 'groups', 'aliases', 'flows'] as const;

/** Whether the entries hold secrets that the node presents to another server, and so cannot keep as hashes. */
export function dials(collection: Collection): collection is 'connectors' | 'services' {
  return collection === 'connectors' || collection === 'services';
}

/** Puts an entry under a key, or without one removes what is there. */
export type Change = {
  [Name in Collection]: { readonly collection: Name; readonly key: string; readonly entry?: Entries[Name] | undefined };
}[Collection];

export function nameOf(collection: Collection, entry: Entries[Collection]): string {
  if (collection === 'archive') return ruleName(entry as ArchiveRule);
  if (collection === 'services' && 'address' in entry && entry.address !== undefined) return entry.address;
  return (entry as unknown as Record<string, string>)[COLLECTIONS[collection].field] as string;
}

/** A rule needs no name, and then has one made from what it says. */
function ruleName({ name, from, to, type, selector, keep }: ArchiveRule): string {
  return name ?? `rule-${hash('sha256', JSON.stringify([from, to, type, selector, keep])).slice(0, 8)}`;
}

/** Local names and ids compare exactly, and all others as addresses do. */
export function keyOf(collection: Collection, name: string): string {
  return ['queues', 'topics', 'tokens', 'archive', 'tables', 'connectors'].includes(collection)
    ? name
    : addressKey(name);
}

export function putting<Name extends Collection>(collection: Name, entry: Entries[Name]): Change {
  return { collection, key: keyOf(collection, nameOf(collection, entry)), entry } as Change;
}

export function removing(collection: Collection, name: string): Change {
  return { collection, key: keyOf(collection, name) };
}
