import { Button } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { type Schemas, useAction, usePages } from '../api/index.ts';
import { formatDateTime } from '../language/index.ts';
import { To, useMay, useQueryParameter } from '../shell/index.ts';
import { type Column, Confirm, Filter, notify, Page, PagedList } from '../ui/index.ts';
import { titles } from './pages.ts';
import { t } from './texts.ts';

type Connection = Schemas['Connection'];

const COLUMNS: Column<Connection>[] = [
  {
    title: t.login,
    width: '28%',
    cell: ({ name, kind }) =>
      kind === 'admin' ? (
        name
      ) : (
        <To path="/search" query={{ text: name }}>
          {name}
        </To>
      ),
  },
  { title: t.kind, cell: ({ kind }) => t.kinds[kind] },
  { title: t.protocol, width: 110, cell: ({ protocol }) => protocol },
  { title: t.peer, cell: ({ peer }) => peer },
  { title: t.since, width: 180, cell: ({ since }) => formatDateTime(since) },
];

export default function Connections(): ReactElement {
  const [search] = useQueryParameter('search');
  const pages = usePages('GET /api/connections', { query: { search } }, { live: true });
  const close = useAction('DELETE /api/connections/{id}');
  const [chosen, choose] = useState<Connection>();
  const may = useMay();
  const action: Column<Connection> = {
    title: t.action,
    width: 120,
    cell: (connection) => (
      <Button size="compact-xs" variant="light" color="red" onClick={() => choose(connection)}>
        {t.disconnect}
      </Button>
    ),
  };
  return (
    <Page title={titles.connections} about={pages.total !== undefined && t.connections(pages.total)}>
      <Filter parameter="search" aria-label={t.search} placeholder={t.search} maw={340} />
      <PagedList
        label={titles.connections}
        pages={pages}
        rowKey={({ id }) => id}
        empty={t.noConnections}
        columns={may('operator') ? [...COLUMNS, action] : COLUMNS}
      />
      {chosen && (
        <Confirm
          title={t.disconnectTitle(chosen.name)}
          loss={t.disconnectLoss}
          action={t.disconnect}
          onConfirm={() =>
            close.mutateAsync({ params: { id: chosen.id } }).then(() => notify(t.disconnected(chosen.name)))
          }
          onClose={() => choose(undefined)}
        />
      )}
    </Page>
  );
}
