import { Anchor, Checkbox, Drawer, Stack, Text, TextInput } from '@mantine/core';
import { useSet } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ONCE, type Pages, type Schemas } from '../api/index.ts';
import { Body, Properties } from '../body/index.ts';
import { formatBytes, formatDateTime } from '../language/index.ts';
import { pathOf, To, useNode, useQueryParameter } from '../shell/index.ts';
import { type Column, Empty, Facts, Loaded, PagedList, Panel, submitting } from '../ui/index.ts';
import { Action, type Verb } from './actions.tsx';
import { bodyUrlOf, type QueueName, readWaiting } from './source.ts';
import { t } from './texts.ts';

type Message = Schemas['Message'];

interface Props {
  queue: QueueName;
  pages: Pages<Message>;
  /** How many there are without a selector, if that is known. */
  total: number | undefined;
  reason?: string;
  mayRead: boolean;
  verbs: readonly Verb[];
}

/** With nothing picked, an action covers all that the filters match. */
function choiceOf(
  { total, reason }: Props,
  selector: string | undefined,
  ids: string[],
): { selection: Schemas['Selection']; scope: string } {
  if (ids.length > 0) return { selection: { ids, reason, selector }, scope: t.scopes.picked(ids.length) };
  if (selector || (reason && total === undefined)) return { selection: { reason, selector }, scope: t.scopes.matching };
  if (total === undefined) return { selection: { all: true }, scope: t.scopes.uncounted };
  return reason
    ? { selection: { reason }, scope: t.scopes.reason(total) }
    : { selection: { all: true }, scope: t.scopes.all(total) };
}

function columnsOf(isDead: boolean, open: (id: string) => void): Column<Message>[] {
  return [
    {
      title: t.message,
      width: '25%',
      cell: ({ id }) => (
        <Anchor component="button" inherit ta="start" onClick={() => open(id)}>
          {id}
        </Anchor>
      ),
    },
    { title: t.from, cell: ({ from }) => from },
    { title: t.to, cell: ({ to }) => to },
    isDead
      ? {
          title: t.reason,
          width: '25%',
          cell: ({ reason }) => (
            <Text inherit truncate title={reason}>
              {reason}
            </Text>
          ),
        }
      : { title: t.type, cell: ({ type, notice }) => notice ?? type },
    { title: t.size, width: 90, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
  ];
}

export function Messages(props: Props): ReactElement {
  const { queue, pages, mayRead, verbs } = props;
  const [selector, setSelector] = useQueryParameter('selector');
  const [opened, open] = useQueryParameter('message');
  const picked = useSet<string>();
  const choice = choiceOf(props, selector.trim() || undefined, [...picked]);
  const pick: Column<Message> = {
    title: t.choose,
    width: 66,
    cell: ({ id }) => (
      <Checkbox
        size="xs"
        aria-label={id}
        checked={picked.has(id)}
        onChange={() => picked.delete(id) || picked.add(id)}
      />
    ),
  };
  const columns = columnsOf(queue.kind === 'dead', open);
  return (
    <Panel
      title={t.messages}
      actions={
        <>
          {picked.size > 0 && (
            <>
              {t.chosen(picked.size)}
              <Anchor component="button" size="sm" mr="sm" onClick={() => picked.clear()}>
                {t.clear}
              </Anchor>
            </>
          )}
          {verbs.map((verb) => (
            <Action
              key={verb}
              verb={verb}
              queue={queue}
              {...choice}
              disabled={!pages.data?.length}
              onDone={() => picked.clear()}
            />
          ))}
        </>
      }
    >
      {mayRead && (
        // On Enter, since half a selector is a fault and a whole one may read the whole queue.
        <form onSubmit={submitting((form) => setSelector(String(form.get('selector'))))}>
          <TextInput
            name="selector"
            size="xs"
            aria-label={t.selector}
            placeholder={`${t.selector}: stmq_type = '201' ⏎`}
            defaultValue={selector}
            maw={520}
          />
        </form>
      )}
      <PagedList
        label={t.message}
        pages={pages}
        rowKey={({ id, to, reason, queue: left }) => `${id} ${to} ${left} ${reason}`}
        empty={t.noMessages}
        maxHeight={420}
        columns={verbs.length > 0 ? [pick, ...columns] : columns}
      />
      <Text size="xs" c="dimmed">
        {t.browsing}
      </Text>
      <Drawer opened={opened !== ''} onClose={() => open(null)} title={`${t.message} ${opened}`} size="xl">
        {opened && (
          <Opened id={opened} queue={queue} mayRead={mayRead} listed={pages.data?.find(({ id }) => id === opened)} />
        )}
      </Drawer>
    </Panel>
  );
}

function Opened({
  id,
  queue,
  mayRead,
  listed,
}: {
  id: string;
  queue: QueueName;
  mayRead: boolean;
  listed?: Message;
}): ReactElement {
  const node = useNode();
  const query = useQuery({
    queryKey: ['waiting', node, queue, id],
    queryFn: () => readWaiting(node, queue, id),
    enabled: mayRead,
    ...ONCE,
  });
  const message = listed ?? query.data;
  return (
    <Stack>
      {message && <Envelope message={message} />}
      {!message && (!mayRead || query.data === null) && <Empty>{t.gone}</Empty>}
      <To path={pathOf`/trace/${id}`}>{t.trace}</To>
      {mayRead && (
        <Loaded query={query}>
          {(read) =>
            read?.content && (
              <>
                <Body content={read.content} id={id} url={bodyUrlOf(node, queue, id)} />
                <Properties content={read.content} />
              </>
            )
          }
        </Loaded>
      )}
    </Stack>
  );
}

function Envelope({ message }: { message: Message }): ReactElement {
  const { from, to, via, type, notice, reason, queue, path, bytes, priority, deliveries, deliverAt, expiresAt } =
    message;
  return (
    <Facts
      of={[
        [t.from, from],
        [t.to, to],
        [t.via, via],
        [t.type, notice ?? type],
        [t.reason, reason],
        [t.left, queue],
        [t.path, path.join(' → ')],
        [t.size, formatBytes(bytes)],
        [t.priority, priority],
        [t.deliveries, deliveries],
        [t.due, deliverAt && formatDateTime(deliverAt)],
        [t.expires, expiresAt && formatDateTime(expiresAt)],
      ]}
    />
  );
}
