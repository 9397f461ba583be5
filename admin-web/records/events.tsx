import { NativeSelect } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, usePages } from '../api/index.ts';
import { formatDateTime, wordFor } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Page, PagedList, Status, type Tone } from '../ui/index.ts';
import { Filters, useFilters } from './filters.tsx';
import { titles } from './pages.ts';
import { t } from './texts.ts';

function toneOf({ kind, alert }: Schemas['Event']): Tone {
  if (kind === 'alert-raised') return alert?.severity === 'critical' ? 'bad' : 'warning';
  if (/-(down|lost|failed|refused)$/.test(kind)) return 'bad';
  return /(-up|-back|-cleared|^activated)$/.test(kind) ? 'good' : 'neutral';
}

export default function Events(): ReactElement {
  const [kind, setKind] = useQueryParameter('kind');
  const pages = usePages('GET /api/events', { query: { ...useFilters(), kind } }, { live: true });
  const kinds = Object.entries({ [kind]: kind, '': t.all, ...t.groups }).map(([value, label]) => ({ value, label }));
  return (
    <Page title={titles.events}>
      <Filters>
        <NativeSelect
          label={t.kind}
          data={kinds}
          value={kind}
          onChange={(event) => setKind(event.currentTarget.value)}
        />
      </Filters>
      <PagedList
        label={titles.events}
        pages={pages}
        rowKey={({ id }) => id}
        empty={t.noEvents}
        columns={[
          { title: t.time, width: 175, cell: ({ at }) => formatDateTime(at) },
          {
            title: t.kind,
            width: 190,
            cell: (event) => <Status tone={toneOf(event)}>{wordFor(t.kinds, event.kind)}</Status>,
          },
          { title: t.address, width: 190, cell: ({ address }) => address },
          { title: t.details, cell: ({ text }) => <span lang="en">{text}</span> },
        ]}
      />
    </Page>
  );
}
