import type { ReactElement } from 'react';
import { useApi } from '../api/index.ts';
import { formatBytes, formatDuration, formatNumber, formatRate } from '../language/index.ts';
import { pathOf, To, useNode, useWho } from '../shell/index.ts';
import { Columns, Figure, List, Loaded, Page, Panel } from '../ui/index.ts';
import { causeOfLink, type LinkVitals, type TreeNode, troublesOf, useTree } from './health.ts';
import { HistoryCharts, PeriodPicker, useSince } from './history.tsx';
import { LinkState } from './link.tsx';
import { t } from './texts.ts';
import { backlogOf } from './tree.tsx';
import { Troubles } from './troubles.tsx';

const QUEUES_SHOWN = 10;

const age = (oldestMs: number): string => (oldestMs > 0 ? formatDuration(oldestMs) : '');

export default function NodePage(): ReactElement {
  const own = useWho().node;
  const name = useNode() ?? own;
  return (
    <Page title={`${t.node} ${name}`} actions={<PeriodPicker />}>
      <Loaded query={useTree()}>{(tree) => <Details tree={tree} />}</Loaded>
    </Page>
  );
}

function Details({ tree }: { tree: TreeNode }): ReactElement {
  const { acceptedPerSecond, deadLetters, links = [] } = tree.vitals ?? {};
  return (
    <>
      <Troubles troubles={troublesOf(tree)} />
      <Columns minWidth={150}>
        {acceptedPerSecond !== undefined && <Figure label={t.accepted}>{formatRate(acceptedPerSecond)}</Figure>}
        <Figure label={t.waiting}>
          <To path="/queues">{formatNumber(backlogOf(tree))}</To>
        </Figure>
        {deadLetters !== undefined && (
          <Figure label={t.deadLetters}>
            <To path="/dead-letters">{formatNumber(deadLetters)}</To>
          </Figure>
        )}
        <Figure label={t.links}>{t.of(links.filter(({ state }) => state === 'up').length, links.length)}</Figure>
      </Columns>
      {acceptedPerSecond !== undefined && <HistoryCharts />}
      <Links node={tree.node} links={links} />
      <Columns minWidth={480}>
        <Queues />
        <Traffic />
      </Columns>
    </>
  );
}

function Links({ node, links }: { node: string; links: readonly LinkVitals[] }): ReactElement {
  return (
    <Panel title={t.links}>
      <List
        label={t.neighbour}
        rows={links}
        rowKey={(link) => `${link.role} ${link.node}`}
        empty={t.noLinks}
        maxHeight={420}
        columns={[
          { title: t.neighbour, width: '26%', cell: (link) => <To {...causeOfLink(node, link.node)}>{link.node}</To> },
          { title: t.role, cell: ({ role }) => t.roles[role] },
          { title: t.state, cell: (link) => <LinkState link={link} /> },
          { title: t.sent, numeric: true, cell: ({ sentPerSecond }) => formatRate(sentPerSecond) },
          { title: t.received, numeric: true, cell: ({ receivedPerSecond }) => formatRate(receivedPerSecond) },
          { title: t.waiting, numeric: true, cell: ({ waiting }) => formatNumber(waiting) },
          { title: t.oldest, numeric: true, cell: ({ oldestMs }) => age(oldestMs) },
        ]}
      />
    </Panel>
  );
}

function Queues(): ReactElement {
  const query = useApi('GET /api/overview', { query: { limit: QUEUES_SHOWN } }, { live: true });
  return (
    <Panel title={t.queues}>
      <Loaded query={query}>
        {({ queues, since, until }) => (
          <List
            label={t.queue}
            rows={queues}
            rowKey={({ qualifier, name }) => `${qualifier} ${name}`}
            empty={t.noQueues}
            columns={[
              {
                title: t.queue,
                width: '40%',
                cell: ({ qualifier, name }) => (
                  <To path={qualifier === 'dead' ? '/dead-letters' : pathOf`/queues/${qualifier}/${name}`}>{name}</To>
                ),
              },
              {
                title: t.received,
                numeric: true,
                cell: ({ received }) =>
                  formatRate((1000 * received) / Math.max(Date.parse(until) - Date.parse(since), 1)),
              },
              { title: t.waiting, numeric: true, cell: ({ waiting }) => formatNumber(waiting) },
              { title: t.oldest, numeric: true, cell: ({ oldestMs }) => age(oldestMs) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Traffic(): ReactElement {
  const query = useApi('GET /api/traffic', { query: { since: useSince() } }, { keep: true });
  return (
    <Panel title={t.traffic}>
      <Loaded query={query}>
        {({ items }) => (
          <List
            label={t.count}
            rows={items}
            rowKey={({ from, to }) => `${from} ${to}`}
            empty={t.noTraffic}
            maxHeight={420}
            columns={[
              { title: t.from, cell: ({ from }) => from },
              { title: t.to, cell: ({ to }) => to },
              { title: t.count, width: 110, numeric: true, cell: ({ messages }) => formatNumber(messages) },
              { title: t.size, width: 100, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
