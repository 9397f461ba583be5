import { Group, Text, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { useLocation } from 'wouter';
import { type Request, type Schemas, useAction, useApi } from '../api/index.ts';
import { formatDateTime, formatNumber, wordFor } from '../language/index.ts';
import { To, useHref, useMay } from '../shell/index.ts';
import { ConfirmButton, List, Loaded, notify, Status } from '../ui/index.ts';
import { t } from './texts.ts';

export type Selection = NonNullable<Request<'POST /api/replays'>['body']['selection']>;

const TONES = { running: 'info', done: 'good', cancelled: 'neutral', failed: 'bad' } as const;

function describe(selection: Selection): string {
  const terms = Object.entries(selection).map(
    ([key, value]) => `${wordFor(t.keys, key)}: ${key === 'since' || key === 'until' ? formatDateTime(value) : value}`,
  );
  return terms.join('; ') || t.everything;
}

export function ReplayButton({ label, selection }: { label: string; selection: Selection }): ReactElement {
  const { mutateAsync } = useAction('POST /api/replays');
  const [recipient, setRecipient] = useState('');
  const [rate, setRate] = useState('100');
  const [, navigate] = useLocation();
  const href = useHref();
  const start = async (): Promise<void> => {
    const which = Object.keys(selection).length > 0 ? { selection } : { all: true as const };
    await mutateAsync({ body: { recipient: recipient.trim(), rate: Number(rate), ...which } });
    notify(t.started);
    navigate(href('/archive', { tab: 'replays' }));
  };
  return (
    <ConfirmButton
      button={{ size: 'xs', variant: 'filled', color: 'blue' }}
      color="blue"
      title={t.replayTitle}
      loss={t.replayLoss(describe(selection))}
      action={label}
      onConfirm={start}
    >
      <TextInput label={t.recipient} value={recipient} onChange={(event) => setRecipient(event.currentTarget.value)} />
      <TextInput type="number" label={t.rate} value={rate} onChange={(event) => setRate(event.currentTarget.value)} />
    </ConfirmButton>
  );
}

export function Replays(): ReactElement {
  return (
    <Loaded query={useApi('GET /api/replays', {}, { live: true })}>
      {({ items }) => (
        <List
          label={t.tabs.replays}
          rows={items}
          rowKey={({ id }) => id}
          empty={t.noReplays}
          columns={[
            { title: t.time, width: 158, cell: ({ startedAt }) => formatDateTime(startedAt) },
            {
              title: t.recipient,
              cell: ({ recipient }) => (
                <To path="/search" query={{ text: recipient }}>
                  {recipient}
                </To>
              ),
            },
            { title: t.selection, width: '26%', cell: ({ selection }) => describe(selection) },
            { title: t.actor, width: 140, cell: ({ actor }) => actor },
            { title: t.sent, width: 110, numeric: true, cell: ({ sent }) => formatNumber(sent) },
            { title: t.state, width: '22%', cell: (replay) => <Progress replay={replay} /> },
          ]}
        />
      )}
    </Loaded>
  );
}

function Progress({
  replay: { id, state, total, examined, waiting, cause },
}: {
  replay: Schemas['Replay'];
}): ReactElement {
  const { mutateAsync } = useAction('POST /api/replays/{id}/cancel');
  const may = useMay();
  const isRunning = state === 'running';
  return (
    <>
      <Group gap="xs">
        <Status tone={TONES[state]}>
          {t.states[state]}
          {isRunning && total ? ` ${Math.floor((100 * examined) / total)}%` : ''}
        </Status>
        {isRunning && may('operator') && (
          <ConfirmButton
            button={{ size: 'compact-xs' }}
            title={t.stopTitle}
            loss={t.stopLoss}
            action={t.stop}
            onConfirm={() => mutateAsync({ params: { id } })}
          />
        )}
      </Group>
      <Text size="xs" c="dimmed" lang="en">
        {cause ?? waiting}
      </Text>
    </>
  );
}
