import { Group } from '@mantine/core';
import { type ReactElement, useMemo } from 'react';
import { words } from '../directory/words.ts';
import { pathOf, To, useQueryParameter } from '../shell/index.ts';
import { type Column, Filter, List, Loaded, Page, UrlTabs } from '../ui/index.ts';
import { ImportButton } from './import.tsx';
import { grouped, isWorking, lanesOf } from './lanes.ts';
import { titles } from './pages.ts';
import { t } from './process-texts.ts';
import { mentions, type Row, type Sheet, useSheet } from './sheet.ts';
import { Rows } from './table.tsx';

const COLUMNS: Column<[string, Row[]]>[] = [
  { title: t.process, width: '28%', cell: ([id]) => <To path={pathOf`/processes/${id}`}>{id}</To> },
  { title: t.systems, cell: ([, rows]) => [...grouped(rows, 'SYS_ID').keys()].join(', ') },
  { title: t.branches, width: 100, numeric: true, cell: ([, rows]) => lanesOf(rows).length },
  {
    title: t.working,
    width: 140,
    numeric: true,
    cell: ([, rows]) => t.share(rows.filter(isWorking).length, rows.length),
  },
];

export default function Processes(): ReactElement {
  return (
    <Page title={titles.processes} about={t.about}>
      <UrlTabs labels={{ overview: t.overview, ...t.tables }}>{(tab) => <Tab tab={tab} />}</UrlTabs>
    </Page>
  );
}

function Tab({ tab }: { tab: string }): ReactElement {
  const query = useSheet(`mars-${tab === 'overview' ? 'processes' : tab}`);
  return (
    <Loaded query={query}>
      {(sheet) => (tab === 'overview' ? <Overview sheet={sheet} /> : <Rows sheet={sheet} />)}
    </Loaded>
  );
}

function Overview({ sheet }: { sheet: Sheet }): ReactElement {
  const [search] = useQueryParameter('search');
  const found = useMemo(() => {
    return [...grouped(sheet.rows, 'BP_ID')].filter(([, rows]) => rows.some((row) => mentions(row, search)));
  }, [sheet.rows, search]);
  return (
    <>
      <Group justify="space-between">
        <Filter parameter="search" aria-label={words.search} placeholder={words.search} w={320} />
        {sheet.mayChange && <ImportButton sheet={sheet} />}
      </Group>
      <List
        label={t.overview}
        rows={found}
        rowKey={([id]) => id}
        columns={COLUMNS}
        empty={search ? words.nothingFound : t.none}
      />
    </>
  );
}
