import { Anchor, Drawer, Stack, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, useApi, usePages } from '../api/index.ts';
import { formatDateTime } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Empty, Facts, List, Loaded, Page, PagedList } from '../ui/index.ts';
import { Filters, useFilters } from './filters.tsx';
import { titles } from './pages.ts';
import { t } from './texts.ts';

type AuditRecord = Schemas['AuditRecord'];

const SUMMARY_LENGTH_MAX = 200;

/** Each value under its dotted key. A list counts as one value. */
function flatten(value: unknown, key = ''): [string, string][] {
  if (value === undefined || value === null) return [];
  if (typeof value !== 'object' || Array.isArray(value))
    return [[key, typeof value === 'string' ? value : JSON.stringify(value)]];
  return Object.entries(value).flatMap(([name, each]) => flatten(each, key ? `${key}.${name}` : name));
}

function changesOf({ details }: AuditRecord): { key: string; before?: string; after?: string }[] {
  const [before, after] = [new Map(flatten(details.before)), new Map(flatten(details.after))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((key) => ({ key, before: before.get(key), after: after.get(key) }))
    .filter((change) => change.before !== change.after);
}

function factsOf({ details: { before: _before, after: _after, ...rest } }: AuditRecord): [string, string][] {
  return flatten(rest);
}

function summaryOf(record: AuditRecord): string {
  const changes = changesOf(record).filter(({ before, after }) => (before ?? after) !== record.target);
  const pairs = [...changes.map(({ key, after = '—' }) => [key, after]), ...factsOf(record)];
  return pairs
    .map((pair) => pair.join(': '))
    .join('; ')
    .slice(0, SUMMARY_LENGTH_MAX);
}

export default function Audit(): ReactElement {
  const pages = usePages('GET /api/audit', { query: useFilters() }, { live: true });
  const [opened, open] = useQueryParameter('record');
  return (
    <Page title={titles.audit}>
      <Filters />
      <PagedList
        label={titles.audit}
        pages={pages}
        rowKey={({ id }) => String(id)}
        empty={t.noRecords}
        columns={[
          { title: t.time, width: 175, cell: ({ at }) => formatDateTime(at) },
          { title: t.actor, width: 160, cell: ({ actor }) => actor },
          {
            title: t.action,
            width: 190,
            cell: ({ id, action }) => (
              <Anchor component="button" inherit onClick={() => open(String(id))}>
                {action}
              </Anchor>
            ),
          },
          { title: t.target, width: 220, cell: ({ target }) => target },
          {
            title: t.details,
            cell: (record) => (
              <Text size="sm" c="dimmed" truncate>
                {summaryOf(record)}
              </Text>
            ),
          },
        ]}
      />
      <Drawer opened={opened !== ''} onClose={() => open(null)} title={t.details} size="xl">
        {opened && <Details id={Number(opened)} />}
      </Drawer>
    </Page>
  );
}

/** The audit's cursor is the id before which to read, so this finds a record that the list has not reached. */
function Details({ id }: { id: number }): ReactElement {
  const query = useApi('GET /api/audit', { query: { cursor: String(id + 1), limit: 1 } });
  return (
    <Loaded query={query}>
      {({ items: [record] }) =>
        record?.id !== id ? (
          <Empty>{t.noRecords}</Empty>
        ) : (
          <Stack>
            <Facts
              of={[
                [t.time, formatDateTime(record.at)],
                [t.actor, record.actor],
                [t.action, record.action],
                [t.target, record.target],
                ...factsOf(record),
              ]}
            />
            {Boolean(record.details.before ?? record.details.after) && (
              <List
                label={t.details}
                rows={changesOf(record)}
                rowKey={({ key }) => key}
                empty={t.unchanged}
                columns={[
                  { title: t.key, width: '24%', cell: ({ key }) => key },
                  {
                    title: t.before,
                    cell: ({ before }) => (
                      <Text inherit c="var(--bad)">
                        {before}
                      </Text>
                    ),
                  },
                  {
                    title: t.after,
                    cell: ({ after }) => (
                      <Text inherit c="var(--good)">
                        {after}
                      </Text>
                    ),
                  },
                ]}
              />
            )}
          </Stack>
        )
      }
    </Loaded>
  );
}
