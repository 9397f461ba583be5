import { Button, Checkbox, Group } from '@mantine/core';
import { type ReactElement, type ReactNode, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { ApiError, useAction } from '../api/index.ts';
import { StateBadge } from '../directory/state.tsx';
import { words } from '../directory/words.ts';
import { texts } from '../language/index.ts';
import { useHref } from '../shell/index.ts';
import { Confirm, notify, Status } from '../ui/index.ts';
import { type Collection, ifMatch, routesOf, type Stored } from './stored.ts';

const t = texts({
  en: {
    title: (name: string) => `Delete ${name}?`,
    losses: {
      flows: 'Its steps, its files and all of its versions are lost. It takes and catches no more messages.',
      tables: 'All of its rows are lost. No earlier version of a table is kept.',
      connectors: 'Its settings and secrets are lost, and nothing passes to or from the other broker any more.',
      services: 'Its settings and secrets are lost, and requests to it are refused.',
    },
    force: 'Make dead letters of the messages that wait for it',
    done: (name: string) => `${name} is deleted`,
  },
  ru: {
    title: (name) => `Удалить ${name}?`,
    losses: {
      flows: 'Шаги, файлы и все версии потока будут потеряны. Он перестанет принимать и перехватывать сообщения.',
      tables: 'Все строки будут потеряны. Прежние версии таблиц не хранятся.',
      connectors: 'Настройки и секреты будут потеряны, а обмен с другим брокером прекратится.',
      services: 'Настройки и секреты будут потеряны, а запросы к сервису отклонены.',
    },
    force: 'Перенести ожидающие сообщения в недоставленные',
    done: (name) => `${name}: удалено`,
  },
});

const LISTS = { flows: '/flows', tables: '/tables', connectors: '/connectors', services: '/connectors' };

/** Opens another view of this page. */
export function ViewButton({ query, children }: { query: Record<string, string>; children: ReactNode }): ReactElement {
  const [path] = useLocation();
  return (
    <Button component={Link} href={useHref()(path, query)}>
      {children}
    </Button>
  );
}

export function Badges({
  of: { effectiveState = 'active', fromConfig },
  children,
}: {
  of: Pick<Stored['entry'], 'effectiveState' | 'fromConfig'>;
  children?: ReactNode;
}): ReactElement {
  return (
    <Group gap={6}>
      {effectiveState === 'active' ? children : <StateBadge state={effectiveState} />}
      {fromConfig && <Status tone="neutral">{words.fromConfig}</Status>}
    </Group>
  );
}

interface RemoveProps {
  collection: Collection;
  name: string;
  tag: string | undefined;
}

export function Remove(props: RemoveProps): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button variant="light" color="red" onClick={() => setOpen(true)}>
        {words.remove}
      </Button>
      {isOpen && <Removal {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

/** Force is offered only when something stands in the way, and is never the default. */
function Removal({ collection, name, tag, onClose }: RemoveProps & { onClose(): void }): ReactElement {
  const [force, setForce] = useState<boolean>();
  const [, navigate] = useLocation();
  const href = useHref();
  const { mutateAsync } = useAction(routesOf(collection).remove);
  const remove = async (): Promise<void> => {
    await mutateAsync({ params: { address: name }, query: { force }, headers: ifMatch(tag) }).catch((error) => {
      if (error instanceof ApiError && error.status === 409 && collection !== 'tables') setForce(force ?? false);
      throw error;
    });
    notify(t.done(name));
    navigate(href(LISTS[collection], { tab: collection === 'services' ? collection : undefined }));
  };
  return (
    <Confirm
      title={t.title(name)}
      loss={t.losses[collection]}
      action={words.remove}
      onConfirm={remove}
      onClose={onClose}
    >
      {force !== undefined && (
        <Checkbox label={t.force} checked={force} onChange={({ currentTarget }) => setForce(currentTarget.checked)} />
      )}
    </Confirm>
  );
}
