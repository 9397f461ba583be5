import { Group } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { useQueryParameter } from '../shell/index.ts';
import { Filter, TimeFilters, useTimes } from '../ui/index.ts';
import { t } from './texts.ts';

export function useFilters(): Record<'search' | 'branch' | 'since' | 'until', string> {
  // While an address is typed, it ends with a dot now and then.
  const branch = useQueryParameter('branch')[0].replace(/\.$/, '');
  return { search: useQueryParameter('search')[0], branch, ...useTimes() };
}

export function Filters({ children }: { children?: ReactNode }): ReactElement {
  return (
    <Group gap="sm" align="flex-end">
      <Filter parameter="search" label={t.search} w={240} />
      <Filter parameter="branch" label={t.branch} />
      {children}
      <TimeFilters />
    </Group>
  );
}
