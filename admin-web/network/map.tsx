import { Paper, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { formatNumber, formatRate } from '../language/index.ts';
import { Columns, Figure, Loaded, Page, Status } from '../ui/index.ts';
import { nodesOf, type TreeNode, troublesOf, useTree } from './health.ts';
import { titles } from './pages.ts';
import { t } from './texts.ts';
import { backlogOf, Tree } from './tree.tsx';
import { Troubles } from './troubles.tsx';

export default function NetworkMap(): ReactElement {
  const query = useTree();
  const isCalm = query.data && !query.error && nodesOf(query.data).flatMap(troublesOf).length === 0;
  return (
    <Page title={titles.map} actions={isCalm && <Status tone="good">{t.calm}</Status>}>
      <Loaded query={query}>{(tree) => <Overview tree={tree} />}</Loaded>
    </Page>
  );
}

function Overview({ tree }: { tree: TreeNode }): ReactElement {
  const nodes = nodesOf(tree);
  const asked = nodes.filter(({ state }) => state !== 'legacy');
  const sum = (count: (node: TreeNode) => number | undefined): number =>
    nodes.reduce((total, node) => total + (count(node) ?? 0), 0);
  return (
    <>
      <Columns minWidth={150}>
        <Figure label={t.nodes}>{t.of(asked.filter(({ state }) => state === 'up').length, asked.length)}</Figure>
        <Figure label={t.acceptedByAll}>{formatRate(sum(({ vitals }) => vitals?.acceptedPerSecond))}</Figure>
        <Figure label={t.waiting}>{formatNumber(sum(backlogOf))}</Figure>
        <Figure label={t.deadLetters}>{formatNumber(sum(({ vitals }) => vitals?.deadLetters))}</Figure>
      </Columns>
      <Troubles troubles={nodes.flatMap(troublesOf)} />
      <Paper component="section" aria-label={t.tree} withBorder p="md">
        <Tree root={tree} />
        <Text c="dimmed" size="xs" mt="sm">
          {t.legend}
        </Text>
      </Paper>
    </>
  );
}
