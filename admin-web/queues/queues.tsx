import { Checkbox, Group, NativeSelect } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, usePages } from '../api/index.ts';
import { formatBytes, formatNumber, wordFor } from '../language/index.ts';
import { pathOf, To, useQueryParameter } from '../shell/index.ts';
import { type Column, Filter, Page, PagedList, Status } from '../ui/index.ts';
import { titles } from './pages.ts';
import type { QueueName } from './source.ts';
import { t } from './texts.ts';

type Backlog = Schemas['Backlog'];

export function QueueState({ queue: { paused, held, full, configured, redirect } }: { queue: Backlog }): ReactElement {
  return (
    <Group gap={4}>
      {full && <Status tone="bad">{t.full}</Status>}
      {paused && <Status tone="info">{t.paused}</Status>}
      {held && <Status tone="info">{t.held}</Status>}
      {!configured && <Status tone="warning">{t.orphaned}</Status>}
      {redirect && <span>{t.redirected(redirect)}</span>}
    </Group>
  );
}

const COLUMNS: Column<Backlog>[] = [
  { title: t.name, width: '32%', cell: ({ kind, name }) => <To path={pathOf`/queues/${kind}/${name}`}>{name}</To> },
  { title: t.kind, width: 160, cell: ({ kind }) => wordFor(t.kinds, kind) },
  { title: t.waiting, width: 100, numeric: true, cell: ({ messages }) => formatNumber(messages) },
  { title: t.size, width: 100, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
  { title: t.consumers, width: 110, numeric: true, cell: ({ consumers }) => formatNumber(consumers) },
  { title: t.state, cell: (queue) => <QueueState queue={queue} /> },
];

export default function Queues(): ReactElement {
  const [search] = useQueryParameter('search');
  const [kind, setKind] = useQueryParameter('kind');
  const [waiting, setWaiting] = useQueryParameter('waiting');
  const pages = usePages(
    'GET /api/backlogs',
    { query: { search, kind: kind as QueueName['kind'], waiting, sort: 'messages' } },
    { live: true },
  );
  const kinds = Object.entries({ '': t.anyKind, ...t.kinds }).map(([value, label]) => ({ value, label }));
  return (
    <Page title={titles.queues} about={pages.total !== undefined && t.count(pages.total)}>
      <Group gap="sm" align="flex-end">
        <Filter parameter="search" label={t.name} w={280} />
        <NativeSelect
          label={t.kind}
          data={kinds}
          value={kind}
          onChange={(event) => setKind(event.currentTarget.value)}
        />
        <Checkbox
          mb={8}
          label={t.onlyWaiting}
          checked={waiting === 'true'}
          onChange={(event) => setWaiting(event.currentTarget.checked ? 'true' : null)}
        />
      </Group>
      <PagedList
        label={titles.queues}
        pages={pages}
        rowKey={(queue) => `${queue.kind} ${queue.name}`}
        empty={t.noQueues}
        columns={COLUMNS}
      />
    </Page>
  );
}
