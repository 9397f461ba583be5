import { Alert, NativeSelect } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { type Schemas, useAction, useApi } from '../api/index.ts';
import { plural, texts } from '../language/index.ts';
import { To, useNode, useQueryParameter, useWho } from '../shell/index.ts';
import { Failure, FormButton, Loaded, textOf } from '../ui/index.ts';

const t = texts({
  en: {
    move: 'Move',
    title: (address: string) => `Move ${address} to another node`,
    to: 'New home',
    homes: 'The node of your login, or one below it. For any other, log in above both homes.',
    loss: 'It keeps its address, secrets and waiting messages. It is disconnected, and must then connect to the new node. Its rights to the queues and topics of others, its REST pushes, refresh tokens and dead letters stay behind. A move cannot be called off.',
    moving: (to: string, count: number) => `It is moving to ${to}, with ${plural(count, 'message', 'messages')} to go.`,
    settled: 'It lives at',
    failed: 'The move has stopped at',
  },
  ru: {
    move: 'Перенести',
    title: (address) => `Перенос ${address} на другой узел`,
    to: 'Новый узел',
    homes: 'Узел, на который вы вошли, или нижестоящий. Для любого другого войдите на узел выше обоих.',
    loss: 'Адрес, пароли и ожидающие сообщения сохранятся. Абонент будет отключён и должен подключиться к новому узлу. Права на чужие очереди и темы, доставка REST push, токены обновления и недоставленные не переносятся. Отменить перенос нельзя.',
    moving: (to, count) => `Идёт перенос на ${to}, в очереди ${plural(count, 'сообщение', 'сообщения', 'сообщений')}.`,
    settled: 'Абонент находится на узле',
    failed: 'Перенос остановился на узле',
  },
});

/** A move is ordered at the node of the login, which lies above both homes. */
export function MoveButton({ address }: { address: string }): ReactElement {
  const { mutateAsync } = useAction('POST /api/moves');
  const [, watch] = useQueryParameter('moving');
  const submit = async (form: FormData): Promise<void> => {
    await mutateAsync({ node: null, body: { address, to: textOf(form, 'to') ?? '' } });
    watch('true');
  };
  return (
    <FormButton label={t.move} title={t.title(address)} action={t.move} onSubmit={submit}>
      <Alert color="yellow">{t.loss}</Alert>
      <Homes />
    </FormButton>
  );
}

function Homes(): ReactElement {
  const who = useWho();
  const here = (useNode() ?? who.node).toUpperCase();
  const namesOf = ({ node, state, children }: Schemas['Node']): string[] =>
    state === 'legacy' ? [] : [node, ...children.flatMap(namesOf)];
  return (
    <Loaded query={useApi('GET /api/nodes', { node: null })}>
      {(tree) => (
        <NativeSelect
          name="to"
          label={t.to}
          description={t.homes}
          required
          data={['', ...namesOf(tree).filter((node) => node.toUpperCase() !== here)]}
        />
      )}
    </Loaded>
  );
}

export function MoveProgress({ address }: { address: string }): ReactNode {
  const who = useWho();
  const { data, error } = useApi('GET /api/moves/{address}', { node: null, params: { address } }, { live: true });
  if (!data) return <Failure error={error} />;
  const { state, node, to = '', waiting = 0, cause } = data;
  return (
    <Alert color={state === 'failed' ? 'red' : 'blue'}>
      {state === 'moving' ? (
        t.moving(to, waiting)
      ) : (
        <>
          {t[state]}{' '}
          <To
            path="/directory"
            query={{ address, node: node === who.node ? null : node }}
            underline="always"
            c="inherit"
          >
            {node}
          </To>
          . <span lang="en">{cause}</span>
        </>
      )}
    </Alert>
  );
}
