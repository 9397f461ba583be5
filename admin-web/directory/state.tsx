import { Alert, Radio, Stack, TextInput } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, useAction } from '../api/index.ts';
import { plural, texts } from '../language/index.ts';
import { FormButton, Status, textOf } from '../ui/index.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    label: 'Set the state',
    title: (address: string) => `The state of ${address}`,
    covers: (count: number) => `It also covers the ${plural(count, 'subscriber', 'subscribers')} below.`,
    effects: {
      active: 'No restriction of its own. The states of the branches above still count.',
      held: 'Messages are accepted and kept, and none is delivered. It can still log in and send.',
      suspended:
        'Its connections are closed and its logins refused. New messages to it are refused or become dead letters.',
      test: 'It exchanges messages only with others in test. The rest are refused or become dead letters.',
    },
  },
  ru: {
    label: 'Задать состояние',
    title: (address) => `Состояние ${address}`,
    covers: (count) => `Оно действует и на всю ветвь: ${plural(count, 'абонент', 'абонента', 'абонентов')}.`,
    effects: {
      active: 'Без собственных ограничений. Состояния вышестоящих ветвей продолжают действовать.',
      held: 'Сообщения принимаются и хранятся, но не доставляются. Вход и отправка разрешены.',
      suspended: 'Соединения закрываются, вход запрещён. Новые сообщения отклоняются или попадают в недоставленные.',
      test: 'Обмен только с теми, кто тоже в тесте. Остальное отклоняется или попадает в недоставленные.',
    },
  },
});

type State = keyof typeof words.states;

const TONES = { active: 'good', held: 'warning', suspended: 'bad', test: 'info' } as const;

export function StateBadge({ state }: { state: State }): ReactElement {
  return <Status tone={TONES[state]}>{words.states[state]}</Status>;
}

export function StateButton({ own, below }: { own: Schemas['State']; below: number }): ReactElement {
  const { mutateAsync } = useAction('PUT /api/states/{address}');
  const address = String(own.address);
  const submit = (form: FormData): Promise<unknown> =>
    mutateAsync({ params: { address }, body: { state: form.get('state') as State, reason: textOf(form, 'reason') } });
  return (
    <FormButton label={t.label} title={t.title(address)} action={words.save} onSubmit={submit}>
      {below > 0 && <Alert color="yellow">{t.covers(below)}</Alert>}
      <Radio.Group name="state" aria-label={words.state} defaultValue={own.state}>
        <Stack gap="sm">
          {Object.entries(t.effects).map(([state, effect]) => (
            <Radio key={state} value={state} label={words.states[state as State]} description={effect} />
          ))}
        </Stack>
      </Radio.Group>
      <TextInput name="reason" label={words.reason} defaultValue={own.reason} />
    </FormButton>
  );
}
