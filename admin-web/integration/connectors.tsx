import { Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, useApi, usePages } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { formatDuration, formatNumber, wordFor } from '../language/index.ts';
import { To, useMay, useQueryParameter } from '../shell/index.ts';
import { type Column, List, Loaded, Page, PagedList, Status, TabbedLists } from '../ui/index.ts';
import { ViewButton } from './actions.tsx';
import { Condition, countColumns } from './conditions.tsx';
import { ConnectorEditor, type Dialler, isKind, kindOf } from './connector-editor.tsx';
import { t } from './connector-texts.ts';
import { titles } from './pages.ts';
import { pathOfEntry } from './stored.ts';

type Bridge = Schemas['Status']['links'][number];
type Terminal = Schemas['Status']['terminals'][number];

const addressLink = (address: string): ReactElement => (
  <To path="/directory" query={{ address }}>
    {address}
  </To>
);

const BRIDGE_COLUMNS: Column<Bridge>[] = [
  { title: words.keys.address, cell: ({ node }) => addressLink(node) },
  { title: t.role, width: 120, cell: ({ role }) => wordFor(t.roles, role) },
  { title: t.manager, cell: ({ peer }) => peer },
  { title: words.state, width: '32%', cell: (bridge) => <Condition of={bridge} /> },
  { title: t.counts.waiting, width: 100, numeric: true, cell: ({ waiting }) => formatNumber(waiting) },
  {
    title: t.oldest,
    width: 110,
    numeric: true,
    cell: ({ oldestWaitingMs: age }) => age !== undefined && formatDuration(age),
  },
];

const TERMINAL_COLUMNS: Column<Terminal>[] = [
  { title: words.keys.address, cell: ({ address }) => addressLink(address) },
  { title: t.terminalId, width: 140, cell: ({ id }) => id },
  { title: t.dials, cell: ({ role, peer }) => [wordFor(t.dialling, role), peer].filter(Boolean).join(' · ') },
  {
    title: words.state,
    width: '30%',
    cell: (terminal) => (
      <>
        <Condition of={terminal} />
        {terminal.heldBack && <Status tone="warning">{t.heldBack}</Status>}
      </>
    ),
  },
  { title: t.counts.waiting, width: 100, numeric: true, cell: ({ waiting }) => formatNumber(waiting) },
  { title: t.unacknowledged, width: 140, numeric: true, cell: ({ unacknowledged }) => formatNumber(unacknowledged) },
];

const isEntry = (tab: keyof typeof t.tabs) => tab === 'connectors' || tab === 'services';

export default function Connectors(): ReactElement {
  const [add] = useQueryParameter('add');
  const may = useMay();
  if (isKind(add)) return <ConnectorEditor key={add} kind={add} />;
  return (
    <Page title={titles.connectors} about={t.about}>
      <TabbedLists
        labels={t.tabs}
        action={(tab) =>
          isEntry(tab) &&
          may('administrator') && (
            <ViewButton query={{ add: tab === 'services' ? 'outbound' : 'amqp' }}>{t.add[tab]}</ViewButton>
          )
        }
      >
        {(tab, search) =>
          isEntry(tab) ? <Entries collection={tab} search={search} /> : <Legacy tab={tab} search={search} />
        }
      </TabbedLists>
    </Page>
  );
}

function Entries({ collection, search }: { collection: 'connectors' | 'services'; search: string }): ReactElement {
  const pages = usePages(`GET /api/${collection}`, { query: { search } }, { live: true });
  return (
    <PagedList<Dialler>
      label={t.tabs[collection]}
      pages={pages}
      rowKey={({ name = '' }) => name}
      empty={search ? words.nothingFound : t.none[collection]}
      columns={[
        {
          title: words.keys.name,
          cell: (entry) => (
            <>
              <To path={pathOfEntry(collection, entry.name ?? '')}>{entry.name}</To>
              <Text size="xs" c="dimmed">
                {t.kinds[kindOf(entry)]}
              </Text>
            </>
          ),
        },
        { title: t.leadsTo, cell: (entry) => ('urls' in entry ? entry.urls.join(', ') : (entry.url ?? entry.to)) },
        {
          title: words.state,
          width: '26%',
          cell: ({ status }) => (status ? <Condition of={status} /> : <Status tone="neutral">{t.serving}</Status>),
        },
        ...countColumns<Dialler>(({ status }) => status),
      ]}
    />
  );
}

function Legacy({ tab, search }: { tab: 'bridges' | 'terminals'; search: string }): ReactElement {
  const status = useApi('GET /api/status', {}, { live: true });
  const common = { label: t.tabs[tab], empty: search ? words.nothingFound : t.none[tab] };
  const has = (text: string): boolean => text.toLowerCase().includes(search.toLowerCase());
  const downFirst = <Row extends { state: string }>(rows: Row[]): Row[] =>
    rows.sort((left, right) => left.state.localeCompare(right.state));
  return (
    <Loaded query={status}>
      {({ links, terminals }) =>
        tab === 'bridges' ? (
          <List
            {...common}
            columns={BRIDGE_COLUMNS}
            rowKey={({ node }) => node}
            rows={downFirst(links.filter(({ node, peer }) => peer?.startsWith('MQ ') && has(`${node} ${peer}`)))}
          />
        ) : (
          <List
            {...common}
            columns={TERMINAL_COLUMNS}
            rowKey={({ address }) => address}
            rows={downFirst(terminals.filter(({ address, id }) => has(`${address} ${id}`)))}
          />
        )
      }
    </Loaded>
  );
}
