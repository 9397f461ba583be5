import { Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, useApi } from '../api/index.ts';
import { formatAge, wordFor } from '../language/index.ts';
import { To, useNode, useWho } from '../shell/index.ts';
import { type Column, Failure, List, Loaded, Page, Status } from '../ui/index.ts';
import { causeOfAlert, nodesOf, useTree } from './health.ts';
import { titles } from './pages.ts';
import { t } from './texts.ts';

type Row = Schemas['Alert'] & { node: string };

const GRADES = ['critical', 'warning', 'clearing'] as const;
const TONES = { critical: 'bad', warning: 'warning', clearing: 'neutral' } as const;

const gradeOf = ({ state, severity }: Row): (typeof GRADES)[number] => (state === 'raised' ? severity : 'clearing');

const COLUMNS: Column<Row>[] = [
  {
    title: t.severity,
    width: 120,
    cell: (row) => <Status tone={TONES[gradeOf(row)]}>{t.severities[gradeOf(row)]}</Status>,
  },
  {
    title: t.node,
    width: 170,
    cell: ({ node }) => (
      <To path="/node" query={{ node }}>
        {node}
      </To>
    ),
  },
  {
    title: t.alert,
    width: 230,
    cell: (row) => (
      <>
        <To {...causeOfAlert(row.node, row)}>{wordFor(t.alertKinds, row.kind)}</To>
        <Text size="xs" c="dimmed">
          {row.subject}
        </Text>
      </>
    ),
  },
  {
    title: t.details,
    cell: ({ text, owner, contacts = [] }) => (
      <>
        <span lang="en">{text}</span>
        <Text size="xs" c="dimmed">
          {[owner, ...contacts].filter(Boolean).join(', ')}
        </Text>
      </>
    ),
  },
  { title: t.openFor, width: 100, numeric: true, cell: ({ raisedAt }) => formatAge(raisedAt) },
];

export default function Alerts(): ReactElement {
  const own = useWho().node;
  const node = useNode() ?? own;
  // Unlike the tree, this answers while the node has no database, when its alerts matter most.
  const query = useApi('GET /api/alerts', {}, { live: true });
  const tree = useTree();
  const below = (tree.data?.children.flatMap(nodesOf) ?? []).flatMap(
    (each) => each.vitals?.alerts.map((alert) => ({ ...alert, node: each.node })) ?? [],
  );
  return (
    <Page
      title={titles.alerts}
      about={t.alertsAbout}
      actions={
        <To path="/events" query={{ kind: 'alert' }}>
          {t.pastAlerts}
        </To>
      }
    >
      {!query.error && <Failure error={tree.error} />}
      <Loaded query={{ ...query, data: tree.isPending ? undefined : query.data }}>
        {({ items }) => (
          <List
            label={titles.alerts}
            rows={[...items.map((alert) => ({ ...alert, node })), ...below].sort(
              (one, other) => GRADES.indexOf(gradeOf(one)) - GRADES.indexOf(gradeOf(other)),
            )}
            rowKey={(row) => `${row.node} ${row.kind} ${row.subject}`}
            empty={t.noAlerts}
            columns={COLUMNS}
          />
        )}
      </Loaded>
    </Page>
  );
}
