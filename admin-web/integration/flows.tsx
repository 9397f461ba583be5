import { Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Item, useApi, usePages } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { formatNumber } from '../language/index.ts';
import { To, useMay, useQueryParameter } from '../shell/index.ts';
import { type Column, Filter, Loaded, Page, PagedList, Status } from '../ui/index.ts';
import { Badges, ViewButton } from './actions.tsx';
import { FlowEditor } from './flow-editor.tsx';
import { t } from './flow-texts.ts';
import { titles } from './pages.ts';
import { pathOfEntry } from './stored.ts';

type Summary = Item<'GET /api/flow-summaries'>;

const COLUMNS: Column<Summary>[] = [
  {
    title: words.keys.address,
    cell: ({ address, steps }) => (
      <>
        <To path={pathOfEntry('flows', address)}>{address}</To>
        <Text size="xs" c="dimmed" truncate>
          {steps.join(' → ')}
        </Text>
      </>
    ),
  },
  {
    title: words.state,
    width: 240,
    cell: (flow) => (
      <Badges of={flow}>
        <Status tone={flow.hindrance ? 'warning' : 'good'}>{flow.hindrance ? t.hindered : t.running}</Status>
      </Badges>
    ),
  },
  ...(Object.keys(t.counts) as (keyof typeof t.counts)[]).map((count) => ({
    title: t.counts[count],
    width: 105,
    numeric: true,
    cell: (flow: Summary) => (
      <Text span inherit c={count === 'failed' && flow.failed > 0 ? 'var(--bad)' : undefined}>
        {formatNumber(flow[count])}
      </Text>
    ),
  })),
];

export default function Flows(): ReactElement {
  const [add] = useQueryParameter('add');
  const who = useApi('GET /api/whoami');
  if (!add) return <FlowList />;
  return (
    <Loaded query={who}>
      {({ node }) => <FlowEditor template={`address: ${node}.NEW\nsteps:\n  - to: ${node}.RECIPIENT\n`} />}
    </Loaded>
  );
}

function FlowList(): ReactElement {
  const [search] = useQueryParameter('search');
  const pages = usePages('GET /api/flow-summaries', { query: { search } }, { live: true });
  const add = useMay()('administrator') && <ViewButton query={{ add: 'flow' }}>{t.add}</ViewButton>;
  return (
    <Page title={titles.flows} about={t.about} actions={add}>
      <Filter parameter="search" aria-label={words.search} placeholder={words.search} w={320} />
      <PagedList
        label={titles.flows}
        pages={pages}
        columns={COLUMNS}
        rowKey={({ address }) => address}
        empty={search ? words.nothingFound : t.none}
      />
    </Page>
  );
}
