import { Button, Checkbox } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { type ReactElement, useState } from 'react';
import { ApiError, useAction, useApi } from '../api/index.ts';
import { plural, texts } from '../language/index.ts';
import { useWho } from '../shell/index.ts';
import { Confirm, notify } from '../ui/index.ts';
import { backlogOf, type Named, routesOf } from './collections.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    title: (name: string) => `Delete ${name}?`,
    losses: {
      subscribers: 'Its password, rights, tokens and subscriptions are lost, and its connections are closed.',
      groups: 'Its list of members is lost, and messages to it no longer reach them.',
      aliases: 'Messages to this address no longer reach the one that it stands for.',
      routes: 'Messages to this prefix go by their names again, and may no longer arrive.',
      children: 'Its link is cut and its password lost. Its whole branch can no longer be reached from here.',
      queues: 'Its readers and limits are lost, and messages to it are refused.',
      topics: 'Its subscriptions end, and messages to it are refused.',
      admins: 'Its password, roles and tokens are lost, and its sessions end.',
    },
    waiting: (count: number) => `Its queue holds ${plural(count, 'message', 'messages')}.`,
    force: 'Make dead letters of its messages',
    dependents: { subscribers: ', and delete its sub-subscribers', children: ', and delete the routes through it' },
    done: (name: string) => `${name} is deleted`,
  },
  ru: {
    title: (name) => `Удалить ${name}?`,
    losses: {
      subscribers: 'Пароль, права, токены и подписки абонента будут потеряны, а его соединения закрыты.',
      groups: 'Список участников будет потерян, и сообщения группе перестанут до них доходить.',
      aliases: 'Сообщения на этот адрес перестанут доходить до того, на кого он ведёт.',
      routes: 'Сообщения на этот префикс снова пойдут по именам и могут не дойти.',
      children: 'Канал будет разорван, а пароль потерян. Вся ветвь узла станет отсюда недоступна.',
      queues: 'Список читателей и лимиты будут потеряны, а сообщения в очередь отклонены.',
      topics: 'Подписки прекратятся, а сообщения в тему будут отклонены.',
      admins: 'Пароль, роли и токены будут потеряны, а сеансы завершены.',
    },
    waiting: (count) => `В очереди ${plural(count, 'сообщение', 'сообщения', 'сообщений')}.`,
    force: 'Перенести сообщения в недоставленные',
    dependents: { subscribers: ' и удалить субабонентов', children: ' и удалить маршруты через этот узел' },
    done: (name) => `${name}: удалено`,
  },
});

type Props = Named & { onDone?(): void };

export function RemoveButton({ size, ...props }: Props & { size?: string }): ReactElement {
  const [isOpen, { open, close }] = useDisclosure();
  return (
    <>
      <Button variant="light" color="red" size={size} onClick={open}>
        {words.remove}
      </Button>
      {isOpen && <Removal {...props} onClose={close} />}
    </>
  );
}

/** Force is offered only under the node's refusal, which names what it would take along. */
function Removal({ collection, name, onDone, onClose }: Props & { onClose(): void }): ReactElement {
  const [force, setForce] = useState(false);
  const [isObstructed, setObstructed] = useState(false);
  const { mutateAsync } = useAction(routesOf(collection).remove);
  const params = backlogOf({ collection, name });
  const enabled = useWho().kind === 'admin' && params !== undefined;
  const backlog = useApi('GET /api/backlogs/{kind}/{name}', { params: params ?? { kind: 'queue', name } }, { enabled });
  const waiting = (enabled && backlog.data?.messages) || 0;
  const remove = async (): Promise<void> => {
    await mutateAsync({ params: { address: name }, query: { force } }).catch((error) => {
      if (error instanceof ApiError && error.status === 409) setObstructed(true);
      throw error;
    });
    notify(t.done(name));
    onDone?.();
  };
  const loss = `${t.losses[collection]} ${waiting > 0 ? t.waiting(waiting) : ''}`;
  const dependents = collection === 'subscribers' || collection === 'children' ? t.dependents[collection] : '';
  return (
    <Confirm title={t.title(name)} loss={loss} action={words.remove} onConfirm={remove} onClose={onClose}>
      {isObstructed && (
        <Checkbox
          label={t.force + dependents}
          checked={force}
          onChange={({ currentTarget }) => setForce(currentTarget.checked)}
        />
      )}
    </Confirm>
  );
}
