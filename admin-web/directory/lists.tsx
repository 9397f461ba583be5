import { Group } from '@mantine/core';
import type { ReactElement } from 'react';
import { usePages } from '../api/index.ts';
import { To } from '../shell/index.ts';
import { type Column, PagedList, Status } from '../ui/index.ts';
import { type Collection, type Entry, NAME_KEYS, nameOf, placeOf, routesOf } from './collections.ts';
import type { Key } from './fields.tsx';
import { StateBadge } from './state.tsx';
import { show } from './values.tsx';
import { words } from './words.ts';

const ITEMS_SHOWN_MAX = 3;

const COLUMNS: Readonly<Record<Collection, readonly Key[]>> = {
  subscribers: ['owner', 'login', 'rights.send'],
  groups: ['members', 'owner'],
  aliases: ['to', 'owner'],
  routes: ['via'],
  children: ['owner', 'contacts'],
  queues: ['readers', 'owner'],
  topics: ['readers', 'owner'],
  admins: ['roles'],
};

export function EntryList({ collection, search }: { collection: Collection; search: string }): ReactElement {
  const pages = usePages(routesOf(collection).list, { query: { search } });
  const columns: Column<Entry>[] = [
    {
      title: words.keys[NAME_KEYS[collection]],
      width: '30%',
      cell: (entry) => (
        <To {...placeOf({ collection, name: nameOf(collection, entry) })}>{nameOf(collection, entry)}</To>
      ),
    },
    ...COLUMNS[collection].map((key) => ({
      title: words.keys[key],
      cell: (entry: Entry) => show(entry, key, ITEMS_SHOWN_MAX),
    })),
    {
      title: words.state,
      width: 250,
      cell: ({ effectiveState = 'active', fromConfig }) => (
        <Group gap={6}>
          <StateBadge state={effectiveState} />
          {fromConfig && <Status tone="neutral">{words.fromConfig}</Status>}
        </Group>
      ),
    },
  ];
  return (
    <PagedList<Entry>
      label={words.many[collection]}
      pages={pages}
      columns={columns}
      maxHeight="max(320px, 100dvh - 310px)"
      rowKey={(entry) => nameOf(collection, entry)}
      empty={search ? words.nothingFound : undefined}
    />
  );
}
