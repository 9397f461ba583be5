import type { ReactElement } from 'react';
import { usePages } from '../api/index.ts';
import { formatDateTime, texts } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Filter, Page, PagedList } from '../ui/index.ts';
import { titles } from './pages.ts';

const t = texts({
  en: { search: 'Search', time: 'Time', what: 'What happened' },
  ru: { search: 'Поиск', time: 'Время', what: 'Что произошло' },
});

export default function Events(): ReactElement {
  const [search] = useQueryParameter('search');
  const pages = usePages('GET /api/events', { query: { search } }, { live: true });
  return (
    <Page title={titles.events}>
      <Filter parameter="search" label={t.search} w={260} />
      <PagedList
        label={titles.events}
        pages={pages}
        rowKey={({ id }) => id}
        columns={[
          { title: t.time, width: 180, cell: ({ at }) => formatDateTime(at) },
          { title: t.what, cell: ({ text }) => text },
        ]}
      />
    </Page>
  );
}
