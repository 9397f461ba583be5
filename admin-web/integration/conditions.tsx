import { Group, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import type { Schemas } from '../api/index.ts';
import { formatAge, formatNumber, wordFor } from '../language/index.ts';
import { type Column, Status } from '../ui/index.ts';
import { t } from './connector-texts.ts';

const TONES = {
  down: 'bad',
  suspended: 'bad',
  held: 'info',
  connecting: 'warning',
  up: 'good',
  idle: 'neutral',
} as const;

type Summary = Omit<Schemas['ConnectorStatus'], 'ends'>;

export function Condition({
  of: { state, since, cause },
}: {
  of: Pick<Summary, 'state' | 'since' | 'cause'>;
}): ReactElement {
  return (
    <>
      <Group gap={6}>
        <Status tone={TONES[state]}>{wordFor(t.states, state)}</Status>
        {since && (
          <Text span size="xs" c="dimmed">
            {formatAge(since)}
          </Text>
        )}
      </Group>
      {cause && (
        <Text size="xs" lang="en">
          {cause}
        </Text>
      )}
    </>
  );
}

export function countColumns<Row>(summaryOf: (row: Row) => Summary | undefined): Column<Row>[] {
  return (Object.keys(t.counts) as (keyof typeof t.counts)[]).map((count) => ({
    title: t.counts[count],
    width: 100,
    numeric: true,
    cell(row) {
      const summary = summaryOf(row);
      return summary && formatNumber(summary[count]);
    },
  }));
}
