import { Alert } from '@mantine/core';
import type { ReactElement } from 'react';
import { ApiError, useApi } from '../api/index.ts';
import { formatAge, formatBytes, formatDateTime, formatDuration, formatNumber, formatRate } from '../language/index.ts';
import { pathOf, To, usePathParameter } from '../shell/index.ts';
import { Empty, Facts, List, Loaded, Page, Panel, Status } from '../ui/index.ts';
import { causeOfLink, type LinkVitals, linkOf, type TreeNode, toneOf, useTree } from './health.ts';
import { HistoryCharts, PeriodPicker } from './history.tsx';
import { t } from './texts.ts';

const MESSAGES_SHOWN = 5;

export function LinkState({ link }: { link: LinkVitals }): ReactElement {
  return <Status tone={toneOf(link)}>{link.held ? t.held : t[link.state]}</Status>;
}

export default function LinkPage(): ReactElement {
  const name = usePathParameter('name');
  const query = useTree();
  return (
    <Page
      title={t.linkTo(name)}
      about={query.data && <To path="/node">{`${t.node} ${query.data.node}`}</To>}
      actions={<PeriodPicker />}
    >
      <Loaded query={query}>
        {(tree) => {
          const link = linkOf(tree, name);
          return link ? <Details tree={tree} link={link} /> : <Empty>{t.noSuchLink}</Empty>;
        }}
      </Loaded>
    </Page>
  );
}

function backlogText({ waiting, oldestMs }: LinkVitals): string {
  return waiting > 0 ? `${formatNumber(waiting)} (${t.oldest.toLowerCase()}: ${formatDuration(oldestMs)})` : '0';
}

function Details({ tree, link }: { tree: TreeNode; link: LinkVitals }): ReactElement {
  const child = tree.children.find(({ node }) => node === link.node);
  const far = linkOf(child, tree.node);
  const kind = link.role === 'subscriber' ? 'subscriber' : 'link';
  const cause = link.cause ?? child?.cause;
  return (
    <>
      {link.held && <Alert color="blue">{t.heldHint}</Alert>}
      {link.state === 'down' && !link.held && (
        <Alert color="red" title={t.isDown(link.node, formatAge(link.since))}>
          {t.kept}
        </Alert>
      )}
      <Panel
        title={t.details}
        actions={
          <>
            <To path={pathOf`/queues/${kind}/${link.node}`}>{t.queue}</To>
            <To path="/events" query={{ kind: 'link', search: link.node }} ml="sm">
              {t.events}
            </To>
            {link.role !== 'parent' && (
              <To path="/directory" query={{ address: link.node }} ml="sm">
                {t.entry}
              </To>
            )}
          </>
        }
      >
        <Facts
          of={[
            [t.state, <LinkState key="state" link={link} />],
            [t.since, formatDateTime(link.since)],
            [t.cause, cause && <span lang="en">{cause}</span>],
            [t.role, t.roles[link.role]],
            [t.sent, formatRate(link.sentPerSecond)],
            [t.received, formatRate(link.receivedPerSecond)],
            [t.waitingAt(tree.node), backlogText(link)],
            [t.waitingAt(link.node), far && <To {...causeOfLink(link.node, tree.node)}>{backlogText(far)}</To>],
          ]}
        />
      </Panel>
      <Front kind={kind} name={link.node} />
      <HistoryCharts link={link.node} />
    </>
  );
}

function Front(params: { kind: 'link' | 'subscriber'; name: string }): ReactElement {
  const query = useApi(
    'GET /api/backlogs/{kind}/{name}/messages',
    { params, query: { limit: MESSAGES_SHOWN, content: false } },
    { live: true },
  );
  // A link has no queue until its first message.
  const isUnused = query.error instanceof ApiError && query.error.status === 404;
  return (
    <Panel title={t.front}>
      <Loaded query={isUnused ? { ...query, error: null, data: { items: [] } } : query}>
        {({ items }) => (
          <List
            label={t.message}
            rows={items}
            rowKey={({ id, to }) => `${id} ${to}`}
            empty={t.nothingWaits}
            columns={[
              { title: t.message, cell: ({ id }) => <To path={pathOf`/trace/${id}`}>{id}</To> },
              { title: t.from, cell: ({ from }) => from },
              { title: t.to, cell: ({ to }) => to },
              { title: t.size, width: 110, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
