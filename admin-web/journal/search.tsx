import { useQuery } from '@tanstack/react-query';
import type { ReactElement, ReactNode } from 'react';
import { Redirect } from 'wouter';
import { api, type Schemas, useApi } from '../api/index.ts';
import { formatDateTime, formatNumber } from '../language/index.ts';
import { isUnder, pathOf, To, useHref, useNode, useQueryParameter, useWho } from '../shell/index.ts';
import { Columns, Empty, List, Loaded, Page, Panel } from '../ui/index.ts';
import { columnsAt } from './journal.tsx';
import { titles } from './pages.ts';
import { t } from './texts.ts';

const MESSAGE_ID = /^[\w.:-]+-[\da-f]{12}-[1-9]\d*$/;
const ADDRESS = /^[\w:-]+(\.[\w:-]+)*$/;
const COLLECTIONS = ['subscribers', 'children', 'groups', 'aliases', 'flows', 'queues', 'topics'] as const;
const SHOWN = 8;

interface Sought {
  text: string;
  node: string;
}

export default function Search(): ReactElement {
  const [text] = useQueryParameter('text');
  const { kind, node } = useWho();
  const href = useHref();
  if (MESSAGE_ID.test(text)) return <Redirect to={href(pathOf`/trace/${text}`)} replace />;
  if (text === '')
    return (
      <Page title={t.search}>
        <Empty>{t.searchHint}</Empty>
      </Page>
    );
  if (kind === 'admin') return <Everything text={text} />;
  return (
    <Page title={`${t.search}: ${text}`}>
      <Messages text={text} node={node} />
    </Page>
  );
}

/** The lowest node that answers on the way to an address, as an entry lives at its own node. */
function homeOf(address: string, tree: Schemas['Node']): string | undefined {
  const child = tree.children.find(
    ({ node, state, roles }) => state === 'up' && roles.length > 0 && isUnder(address, node),
  );
  return child ? homeOf(address, child) : isUnder(address, tree.node) ? tree.node : undefined;
}

function Everything({ text }: { text: string }): ReactElement {
  const picked = useNode();
  const tree = useApi('GET /api/nodes', { node: null, query: { timeout: '1s' } });
  const node = tree.data && (homeOf(text, tree.data) ?? picked ?? tree.data.node);
  return (
    <Page
      title={`${t.search}: ${text}`}
      about={node && t.atNode(node)}
      actions={
        <To path="/probe" query={{ to: text }}>
          {titles.probe}
        </To>
      }
    >
      <Loaded query={{ ...tree, data: node }}>
        {(home) => (
          <>
            <ByOwnId text={text} node={home} />
            <Columns minWidth={440}>
              <Entries text={text} node={home} />
              <Queues text={text} node={home} />
            </Columns>
            <Messages text={text} node={home} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Entries({ text, node }: Sought): ReactElement {
  const query = useQuery({
    queryKey: ['entries', node, text],
    async queryFn({ signal }) {
      const lists = COLLECTIONS.map(async (collection) => {
        const { items } = await api(`GET /api/${collection}`, { node, signal, query: { search: text, limit: SHOWN } });
        return items.map((item) => ({
          collection,
          owner: item.owner,
          name: 'address' in item ? item.address : 'node' in item ? item.node : item.name,
        }));
      });
      return (await Promise.all(lists)).flat();
    },
  });
  const link = ({ collection, name }: NonNullable<typeof query.data>[number]): ReactNode => {
    if (collection === 'topics')
      return (
        <To path="/queues" query={{ node, kind: 'subscription' }}>
          {name}
        </To>
      );
    const paths: Record<string, string> = { flows: pathOf`/flows/${name}`, queues: pathOf`/queues/queue/${name}` };
    const path = paths[collection];
    return (
      <To path={path ?? '/directory'} query={{ node, address: path ? undefined : name }}>
        {name}
      </To>
    );
  };
  return (
    <Panel title={t.inDirectory}>
      <Loaded query={query}>
        {(rows) => (
          <List
            label={t.name}
            rows={rows}
            rowKey={({ collection, name }) => `${collection} ${name}`}
            empty={t.noEntries}
            maxHeight={340}
            columns={[
              { title: t.name, width: '44%', cell: link },
              { title: t.kind, cell: ({ collection }) => t.entries[collection] },
              { title: t.owner, cell: ({ owner }) => owner },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Queues({ text, node }: Sought): ReactElement {
  const query = useApi('GET /api/backlogs', { node, query: { search: text, sort: 'messages', limit: SHOWN } });
  return (
    <Panel title={t.waitingIn}>
      <Loaded query={query}>
        {({ items }) => (
          <List
            label={t.waiting}
            rows={items}
            rowKey={({ kind, name }) => `${kind} ${name}`}
            empty={t.noQueues}
            columns={[
              {
                title: t.name,
                width: '50%',
                cell: ({ kind, name }) => (
                  <To path={pathOf`/queues/${kind}/${name}`} query={{ node }}>
                    {name}
                  </To>
                ),
              },
              { title: t.waiting, numeric: true, cell: ({ messages }) => formatNumber(messages) },
              { title: t.consumers, numeric: true, cell: ({ consumers }) => formatNumber(consumers) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Messages(sought: Sought): ReactElement {
  return (
    <>
      <Latest {...sought} side="to" />
      {ADDRESS.test(sought.text) && <Latest {...sought} side="from" />}
    </>
  );
}

function Latest({ text, node, side }: Sought & { side: 'from' | 'to' }): ReactElement {
  const query = useApi('GET /api/messages', { node, query: { [side]: text, limit: SHOWN } });
  const isAdmin = useWho().kind === 'admin';
  return (
    <Panel
      title={side === 'from' ? t.sentBy : t.sentTo}
      actions={
        isAdmin && (
          <To path="/journal" query={{ node, [side]: text }}>
            {t.inJournal}
          </To>
        )
      }
    >
      <Loaded query={query}>
        {({ items }) => (
          <List
            label={t[side]}
            rows={items}
            rowKey={({ id, at }) => `${id} ${at}`}
            empty={t.noMessages}
            columns={columnsAt(node)}
          />
        )}
      </Loaded>
    </Panel>
  );
}

/** A sender knows its own ids rather than the node's, and only the archive has those. */
function ByOwnId({ text, node }: Sought): ReactNode {
  const byId = useApi('GET /api/archived/messages', { node, query: { messageId: text, limit: SHOWN } });
  const byCorrelation = useApi('GET /api/archived/messages', { node, query: { correlationId: text, limit: SHOWN } });
  const found = new Map([byId, byCorrelation].flatMap(({ data }) => data?.items ?? []).map((item) => [item.id, item]));
  if (found.size === 0) return null;
  return (
    <Panel title={t.archived}>
      <List
        label={t.message}
        rows={[...found.values()]}
        rowKey={({ id }) => id}
        columns={[
          { title: t.time, width: 170, cell: ({ acceptedAt }) => formatDateTime(acceptedAt) },
          {
            title: t.message,
            cell: ({ id }) => (
              <To path={pathOf`/trace/${id}`} query={{ node }}>
                {id}
              </To>
            ),
          },
          { title: t.from, cell: ({ from }) => from },
          { title: t.to, cell: ({ recipients }) => recipients.join(', ') },
        ]}
      />
    </Panel>
  );
}
