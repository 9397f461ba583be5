import { Group, Stack, Tabs } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { useQueryParameter } from '../shell/place.tsx';
import { Filter } from './filter.tsx';
import { t } from './texts.ts';

interface Props<Tab extends string> {
  /** The first is the usual one. */
  labels: Partial<Record<Tab, string>>;
  children(tab: Tab): ReactNode;
}

/** Tabs whose choice is in the URL. */
export function UrlTabs<Tab extends string>({ labels, children }: Props<Tab>): ReactElement {
  const tabs = Object.keys(labels) as [Tab, ...Tab[]];
  const [asked, setTab] = useQueryParameter('tab', tabs[0]);
  const tab = tabs.find((each) => each === asked) ?? tabs[0];
  return (
    <Tabs value={tab} onChange={setTab}>
      <Tabs.List>
        {tabs.map((each) => (
          <Tabs.Tab key={each} value={each}>
            {labels[each]}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel value={tab} key={tab} pt="md">
        <Stack gap="sm">{children(tab)}</Stack>
      </Tabs.Panel>
    </Tabs>
  );
}

interface ListsProps<Tab extends string> extends Pick<Props<Tab>, 'labels'> {
  action(tab: Tab): ReactNode;
  children(tab: Tab, search: string): ReactNode;
}

/** Lists that share one search field. */
export function TabbedLists<Tab extends string>({ labels, action, children }: ListsProps<Tab>): ReactElement {
  const [search] = useQueryParameter('search');
  return (
    <UrlTabs labels={labels}>
      {(tab) => (
        <>
          <Group justify="space-between">
            <Filter parameter="search" aria-label={t.search} placeholder={t.search} w={320} />
            {action(tab)}
          </Group>
          {children(tab, search)}
        </>
      )}
    </UrlTabs>
  );
}
