import { Button, Group, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { Redirect } from 'wouter';
import { type Schemas, useAction, useApi, usePages } from '../api/index.ts';
import { formatBytes, formatNumber, wordFor } from '../language/index.ts';
import { HistoryCharts, PeriodPicker } from '../network/history.tsx';
import { To, useHref, useMay, usePathParameter, useQueryParameter } from '../shell/index.ts';
import { Columns, ConfirmButton, Figure, Loaded, notify, Page } from '../ui/index.ts';
import { Messages } from './messages.tsx';
import { QueueState } from './queues.tsx';
import type { QueueName } from './source.ts';
import { t } from './texts.ts';

type Backlog = Schemas['Backlog'];

const NOT_REDIRECTED: readonly string[] = ['subscription', 'link'];

export default function QueuePage(): ReactElement {
  const params = { kind: usePathParameter('kind') as QueueName['kind'], name: usePathParameter('name') };
  const query = useApi('GET /api/backlogs/{kind}/{name}', { params }, { live: true, enabled: params.kind !== 'dead' });
  const href = useHref();
  const may = useMay();
  const { data } = query;
  if (params.kind === 'dead') return <Redirect to={href('/dead-letters')} replace />;
  return (
    <Page
      title={`${t.queue} ${params.name}`}
      about={
        <Group gap="sm">
          {wordFor(t.kinds, params.kind)}
          {data && <QueueState queue={data} />}
        </Group>
      }
      actions={
        <>
          {data && data.kind !== 'temporary' && may('operator', data.address) && <Controls queue={data} />}
          <PeriodPicker />
        </>
      }
    >
      <Loaded query={query}>{(queue) => <Details queue={queue} />}</Loaded>
    </Page>
  );
}

function Details({ queue }: { queue: Backlog }): ReactElement {
  const { kind, name, address, messages, bytes, scheduled, consumers } = queue;
  const may = useMay();
  const [selector] = useQueryParameter('selector');
  const params = { kind, name };
  // Without `keep`, so that an action is never offered over the rows of another filter.
  const pages = usePages(
    'GET /api/backlogs/{kind}/{name}/messages',
    { params, query: { selector: selector.trim(), content: false, limit: 50 } },
    { live: !selector, keep: false },
  );
  return (
    <>
      <Columns minWidth={150}>
        <Figure label={t.waiting}>{formatNumber(messages)}</Figure>
        <Figure label={t.size}>{formatBytes(bytes)}</Figure>
        <Figure label={t.scheduled}>{formatNumber(scheduled)}</Figure>
        <Figure label={t.consumers}>
          {formatNumber(consumers)}
          {kind === 'subscriber' && (
            <To path="/connections" query={{ search: name }} inherit={false} size="xs" ml="sm">
              {t.connections}
            </To>
          )}
        </Figure>
      </Columns>
      <Messages
        key={`${kind} ${name} ${selector}`}
        queue={params}
        pages={pages}
        total={messages}
        mayRead={may('readBodies', address)}
        verbs={kind !== 'link' && may('operator', address) ? ['move', 'purge'] : []}
      />
      <HistoryCharts {...(kind === 'link' ? { link: name } : { queue: params })} />
    </>
  );
}

function Controls({ queue: { kind, name, paused, redirect } }: { queue: Backlog }): ReactElement {
  const { mutate, mutateAsync, isPending } = useAction('PATCH /api/backlogs/{kind}/{name}');
  const [to, setTo] = useState('');
  const params = { kind, name };
  const change = (body: { paused: boolean } | { redirect: null }): void =>
    mutate({ params, body }, { onError: ({ message }) => notify(message, 'bad') });
  return (
    <>
      <Button variant={paused ? 'filled' : 'default'} loading={isPending} onClick={() => change({ paused: !paused })}>
        {paused ? t.resume : t.pause}
      </Button>
      {redirect && (
        <Button variant="default" onClick={() => change({ redirect: null })}>
          {t.endRedirect}
        </Button>
      )}
      {!redirect && !NOT_REDIRECTED.includes(kind) && (
        <ConfirmButton
          button={{ variant: 'default' }}
          title={t.redirectTitle}
          loss={t.redirectLoss}
          action={t.redirect}
          onConfirm={() => mutateAsync({ params, body: { redirect: to.trim() } })}
        >
          <TextInput label={t.target} value={to} onChange={(event) => setTo(event.currentTarget.value)} />
        </ConfirmButton>
      )}
    </>
  );
}
