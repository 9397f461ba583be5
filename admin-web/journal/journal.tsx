import { Checkbox, Group } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, usePages } from '../api/index.ts';
import { formatBytes, formatDateTime } from '../language/index.ts';
import { pathOf, To, useQueryParameter } from '../shell/index.ts';
import { type Column, Filter, Page, PagedList, RefreshButton, TimeFilters, useTimes } from '../ui/index.ts';
import { Outcome, recipientsOf } from './outcome.tsx';
import { titles } from './pages.ts';
import { t } from './texts.ts';

type Listed = Schemas['JournalledMessage'];

export function columnsAt(node?: string): Column<Listed>[] {
  return [
    { title: t.time, width: 158, cell: ({ at }) => formatDateTime(at) },
    {
      title: t.message,
      width: '23%',
      cell: ({ id }) => (
        <To path={pathOf`/trace/${id}`} query={node ? { node } : undefined}>
          {id}
        </To>
      ),
    },
    { title: t.from, cell: ({ from }) => from },
    { title: t.to, cell: recipientsOf },
    { title: t.type, width: 90, cell: ({ type, notice }) => notice ?? type },
    { title: t.size, width: 76, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
    { title: t.state, width: 140, cell: ({ state }) => <Outcome of={state} /> },
  ];
}

export default function Journal(): ReactElement {
  const [from] = useQueryParameter('from');
  const [to] = useQueryParameter('to');
  const [type] = useQueryParameter('type');
  const [follow, setFollow] = useQueryParameter('follow');
  // It is not live: on a busy node the rows would run away under the pointer.
  const pages = usePages('GET /api/messages', {
    query: { from: from.replace(/\.$/, ''), to, type, follow, ...useTimes() },
  });
  return (
    <Page title={titles.journal} about={t.journalAbout} actions={<RefreshButton />}>
      <Group gap="sm" align="flex-end">
        <Filter parameter="from" label={t.from} w={180} />
        <Filter parameter="to" label={t.to} w={180} />
        <Filter parameter="type" label={t.type} w={100} />
        <TimeFilters />
        <Checkbox
          mb={8}
          label={t.follow}
          checked={follow === 'true'}
          onChange={(event) => setFollow(event.currentTarget.checked ? 'true' : null)}
        />
      </Group>
      <PagedList
        label={titles.journal}
        pages={pages}
        rowKey={({ id, at }) => `${id} ${at}`}
        empty={t.noMessages}
        columns={columnsAt()}
      />
    </Page>
  );
}
