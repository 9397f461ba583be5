import { Anchor, Button, Drawer, Group, Stack, TextInput } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, urlOf, useApi, usePages } from '../api/index.ts';
import { Body, Properties } from '../body/index.ts';
import { formatBytes, formatDateTime } from '../language/index.ts';
import { pathOf, To, useMay, useNode, useQueryParameter } from '../shell/index.ts';
import {
  type Column,
  Facts,
  Filter,
  Loaded,
  PagedList,
  Status,
  submitting,
  TimeFilters,
  useTimes,
} from '../ui/index.ts';
import { ReplayButton, type Selection } from './replays.tsx';
import { t } from './texts.ts';

function useSelection(): Selection {
  const given = {
    from: useQueryParameter('from')[0].replace(/\.$/, ''),
    to: useQueryParameter('to')[0].replace(/\.$/, ''),
    type: useQueryParameter('type')[0],
    messageId: useQueryParameter('messageId')[0],
    correlationId: useQueryParameter('correlationId')[0],
    text: useQueryParameter('text')[0],
    ...useTimes(),
  };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== ''));
}

function columnsOf(open: (id: string) => void): Column<Schemas['ArchivedMessage']>[] {
  return [
    { title: t.time, width: 158, cell: ({ acceptedAt }) => formatDateTime(acceptedAt) },
    {
      title: t.keys.id,
      width: '25%',
      cell: ({ id }) => (
        <Anchor component="button" inherit ta="start" onClick={() => open(id)}>
          {id}
        </Anchor>
      ),
    },
    { title: t.keys.from, cell: ({ from }) => from },
    {
      title: t.keys.to,
      cell: ({ recipients }) => recipients.slice(0, 3).join(', ') + (recipients.length > 3 ? ', …' : ''),
    },
    { title: t.keys.type, width: 100, cell: ({ type }) => type },
    { title: t.size, width: 90, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
  ];
}

export function Search(): ReactElement {
  const selection = useSelection();
  const [opened, open] = useQueryParameter('message');
  const pages = usePages(
    'GET /api/archived/messages',
    { query: selection },
    { keep: false, once: selection.text !== undefined },
  );
  const node = useNode();
  const may = useMay();
  const exported = (format: 'csv' | 'archive'): string =>
    urlOf('GET /api/archived/export', { node, query: { ...selection, format } });
  return (
    <Stack>
      <Group gap="sm" align="flex-end">
        {(['from', 'to', 'type', 'messageId', 'correlationId'] as const).map((key) => (
          <Filter key={key} parameter={key} label={t.keys[key]} w={key === 'type' ? 110 : 200} />
        ))}
        <TimeFilters />
        {may('readBodies') && <TextSearch />}
      </Group>
      {Boolean(pages.data?.length) && (
        <Group gap="xs">
          {may('operator') && may('readBodies') && <ReplayButton label={t.replayAll} selection={selection} />}
          <Button component="a" href={exported('csv')} download="archive.csv" size="xs" variant="default">
            {t.csv}
          </Button>
          {may('readBodies') && (
            <Button component="a" href={exported('archive')} download="archive.ndjson" size="xs" variant="default">
              {t.export}
            </Button>
          )}
        </Group>
      )}
      <PagedList
        label={t.tabs.messages}
        pages={pages}
        rowKey={({ id }) => id}
        empty={pages.hasMore ? t.nothingYet : t.nothing}
        maxHeight="max(320px, 100dvh - 460px)"
        columns={columnsOf(open)}
      />
      <Drawer opened={opened !== ''} onClose={() => open(null)} title={`${t.keys.id} ${opened}`} size="xl">
        {opened && <Opened id={opened} />}
      </Drawer>
    </Stack>
  );
}

/** Not as it is typed, since each search for a text reads bodies and is audited. */
function TextSearch(): ReactElement {
  const [text, setText] = useQueryParameter('text');
  return (
    <form onSubmit={submitting((form) => setText(String(form.get('text'))))}>
      <Group gap={6} align="flex-end">
        <TextInput name="text" label={t.keys.text} defaultValue={text} w={280} />
        <Button type="submit" variant="default">
          {t.search}
        </Button>
      </Group>
    </form>
  );
}

function Opened({ id }: { id: string }): ReactElement {
  const request = { node: useNode(), params: { id } };
  const may = useMay();
  return (
    <Loaded query={useApi('GET /api/archived/messages/{id}', request, { once: true })}>
      {({ acceptedAt, keptUntil, from, recipients, type, bytes, replayOf, restored, content }) => (
        <Stack>
          {restored && <Status tone="warning">{t.restored}</Status>}
          <Facts
            of={[
              [t.time, formatDateTime(acceptedAt)],
              [t.keys.from, from],
              [t.keys.to, recipients.join(', ')],
              [t.keys.type, type],
              [t.size, formatBytes(bytes)],
              [t.replayOf, replayOf],
              [t.keptUntil, formatDateTime(keptUntil)],
            ]}
          />
          <Group>
            {content && may('operator') && <ReplayButton label={t.replay} selection={{ id }} />}
            <To path={pathOf`/trace/${id}`}>{t.trace}</To>
          </Group>
          {content && (
            <>
              <Body content={content} id={id} url={urlOf('GET /api/archived/messages/{id}/body', request)} />
              <Properties content={content} />
            </>
          )}
        </Stack>
      )}
    </Loaded>
  );
}
