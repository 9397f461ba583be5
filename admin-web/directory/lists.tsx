import { Group, Stack, Tabs } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { usePages } from '../api/index.ts';
import { To, useQueryParameter } from '../shell/index.ts';
import { type Column, Filter, PagedList, Status } from '../ui/index.ts';
import { type Collection, type Entry, NAME_KEYS, nameOf, placeOf, routesOf } from './collections.ts';
import type { Key } from './fields.tsx';
import { StateBadge } from './state.tsx';
import { show } from './values.tsx';
import { words } from './words.ts';

type Tab = keyof typeof words.many;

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

interface TabbedProps<Each extends Tab> {
  tabs: readonly [Each, ...Each[]];
  action(tab: Each): ReactNode;
  children(tab: Each, search: string): ReactNode;
}

/** Lists that share one search field. */
export function TabbedLists<Each extends Tab>({ tabs, action, children }: TabbedProps<Each>): ReactElement {
  const [asked, setTab] = useQueryParameter('tab', tabs[0]);
  const [search] = useQueryParameter('search');
  const tab = tabs.find((each) => each === asked) ?? tabs[0];
  return (
    <Tabs value={tab} onChange={setTab}>
      <Tabs.List>
        {tabs.map((each) => (
          <Tabs.Tab key={each} value={each}>
            {words.many[each]}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel value={tab} key={tab} pt="md">
        <Stack gap="sm">
          <Group justify="space-between">
            <Filter parameter="search" aria-label={words.search} placeholder={words.search} w={320} />
            {action(tab)}
          </Group>
          {children(tab, search)}
        </Stack>
      </Tabs.Panel>
    </Tabs>
  );
}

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
