import { Button, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { useApi } from '../api/index.ts';
import { formatBytes, plural, texts } from '../language/index.ts';
import { pathOf, To, useMay } from '../shell/index.ts';
import { Facts, Loaded, Panel } from '../ui/index.ts';
import { backlogOf, type Entry, hasAddress, type Named, routesOf } from './collections.ts';
import { useEditorHref } from './editor.tsx';
import { LAYOUTS } from './layouts.ts';
import { MoveButton } from './move.tsx';
import { RemoveButton } from './removal.tsx';
import { MakeToken, Tokens } from './tokens.tsx';
import { show } from './values.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    readOnly: "It comes from the node's config file, and can be changed only there.",
    queue: 'Queue',
    depth: (messages: number, bytes: number, consumers: number) =>
      `${plural(messages, 'message', 'messages')}, ${formatBytes(bytes)}, ${plural(consumers, 'consumer', 'consumers')}`,
  },
  ru: {
    readOnly: 'Запись задана в файле конфигурации узла и меняется только там.',
    queue: 'Очередь',
    depth: (messages, bytes, consumers) =>
      `${plural(messages, 'сообщение', 'сообщения', 'сообщений')}, ${formatBytes(bytes)}, ${plural(consumers, 'получатель', 'получателя', 'получателей')}`,
  },
});

const ITEMS_SHOWN_MAX = 200;

export function EntryPanels({ collection, name, onRemoved }: Named & { onRemoved?(): void }): ReactElement {
  const may = useMay();
  const editorHref = useEditorHref();
  const mayChange = may('administrator', hasAddress(collection) ? name : undefined);
  const backlog = backlogOf({ collection, name });
  const keys = [...Object.values(LAYOUTS[collection]).flat(), 'createdBy' as const];
  const actionsOf = ({ fromConfig, stdp }: Entry): ReactElement => (
    <>
      {!fromConfig && (
        <Button variant="default" component={Link} href={editorHref('edit', collection, name)}>
          {words.edit}
        </Button>
      )}
      {collection === 'subscribers' && !stdp && <MoveButton address={name} />}
      {!fromConfig && <RemoveButton collection={collection} name={name} onDone={onRemoved} />}
    </>
  );
  return (
    <Loaded query={useApi(routesOf(collection).read, { params: { address: name } })}>
      {(entry: Entry) => (
        <>
          <Panel title={words.one[collection]} actions={mayChange && actionsOf(entry)}>
            {entry.fromConfig && (
              <Text c="dimmed" size="sm">
                {t.readOnly}
              </Text>
            )}
            <Facts
              of={[
                [t.queue, backlog && <Depth params={backlog} />],
                ...keys.map((key) => [words.keys[key], show(entry, key, ITEMS_SHOWN_MAX)] as const),
              ]}
            />
          </Panel>
          {(collection === 'subscribers' || collection === 'admins') && (
            <Panel title={words.many.tokens} actions={mayChange && <MakeToken subject={name} />}>
              <Tokens subject={name} />
            </Panel>
          )}
        </>
      )}
    </Loaded>
  );
}

function Depth({ params }: { params: NonNullable<ReturnType<typeof backlogOf>> }): ReactElement {
  const { data } = useApi('GET /api/backlogs/{kind}/{name}', { params }, { live: true });
  return (
    <To path={pathOf`/queues/${params.kind}/${params.name}`}>
      {data ? t.depth(data.messages, data.bytes, data.consumers) : params.name}
    </To>
  );
}
