import {
  IconArrowsSplit2,
  IconBroadcast,
  IconRoute,
  IconServer2,
  IconShieldLock,
  IconSignRight,
  IconStack2,
  IconUser,
  IconUsersGroup,
} from '@tabler/icons-react';
import type { Schemas } from '../api/index.ts';
import { pathOf } from '../shell/index.ts';

/** With the key that names an entry of each. */
export const NAME_KEYS = {
  subscribers: 'address',
  groups: 'address',
  aliases: 'address',
  routes: 'prefix',
  children: 'node',
  queues: 'name',
  topics: 'name',
  admins: 'name',
} as const;

export type Collection = keyof typeof NAME_KEYS;

export const ICONS = {
  subscribers: IconUser,
  groups: IconUsersGroup,
  aliases: IconSignRight,
  routes: IconRoute,
  children: IconServer2,
  queues: IconStack2,
  topics: IconBroadcast,
  admins: IconShieldLock,
  flows: IconArrowsSplit2,
};

/** An entry of any collection. */
export type Entry = Partial<
  Schemas['SubscriberInput'] &
    Schemas['Group'] &
    Schemas['Alias'] &
    Schemas['Route'] &
    Schemas['Child'] &
    Schemas['Queue'] &
    Schemas['Admin']
>;

export interface Named {
  readonly collection: Collection;
  readonly name: string;
}

export function isCollection(text: string): text is Collection {
  return Object.hasOwn(NAME_KEYS, text);
}

export function nameOf(collection: Collection, entry: Entry): string {
  return String(entry[NAME_KEYS[collection]] ?? '');
}

export function hasAddress(collection: string): boolean {
  return collection !== 'queues' && collection !== 'topics' && collection !== 'admins';
}

/** Where an entry is shown, as `To` takes it. */
export function placeOf({ collection, name }: Named): { path: string; query?: { address: string } } {
  if (hasAddress(collection)) return { path: '/directory', query: { address: name } };
  return { path: collection === 'admins' ? pathOf`/access/${name}` : pathOf`/entries/${collection}/${name}` };
}

/** The queue that an entry has, if any. */
export function backlogOf({ collection, name }: Named) {
  const kinds = { subscribers: 'subscriber', queues: 'queue', children: 'link' } as const;
  const kind = kinds[collection as keyof typeof kinds] as (typeof kinds)[keyof typeof kinds] | undefined;
  return kind && { kind, name };
}

/** Every collection has the same routes, so those of subscribers lend their types to all. */
export function routesOf(collection: Collection) {
  const all = `/api/${collection}` as '/api/subscribers';
  const one = `${all}/{address}` as const;
  return {
    list: `GET ${all}`,
    create: `POST ${all}`,
    read: `GET ${one}`,
    put: `PUT ${one}`,
    remove: `DELETE ${one}`,
  } as const;
}
