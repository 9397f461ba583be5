import { Checkbox, Group, Modal, Stack, Text, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { type Item, useAction, usePages } from '../api/index.ts';
import { formatDateTime, texts } from '../language/index.ts';
import { useMay } from '../shell/index.ts';
import { type Column, ConfirmButton, FormButton, PagedList, textOf } from '../ui/index.ts';
import { Copyable } from './secrets.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    make: 'Make a token',
    token: 'Identity token',
    subject: 'Subscriber or admin',
    description: 'What it is for',
    services: 'Services',
    created: 'Made',
    actions: 'Actions',
    access: 'An access token lasts',
    refresh: 'A refresh token lasts',
    once: 'It is shown this once. An application trades it for access tokens at /auth-common/auth.',
    none: 'No tokens',
    revoke: 'Revoke',
    title: (subject: string) => `Revoke this token of ${subject}?`,
    loss: 'All the access and refresh tokens that it has bought end with it, and their connections are closed.',
  },
  ru: {
    make: 'Выпустить токен',
    token: 'Идентификационный токен',
    subject: 'Абонент или администратор',
    description: 'Назначение',
    services: 'Службы',
    created: 'Выпущен',
    actions: 'Действия',
    access: 'Срок токена доступа',
    refresh: 'Срок токена обновления',
    once: 'Он показывается один раз. Приложение обменивает его на токены доступа через /auth-common/auth.',
    none: 'Токенов нет',
    revoke: 'Отозвать',
    title: (subject) => `Отозвать этот токен ${subject}?`,
    loss: 'Все полученные по нему токены доступа и обновления перестанут действовать, а их соединения закроются.',
  },
});

const SERVICES = ['amqp', 'core', 'rest', 'api'];

export function MakeToken({ subject }: { subject?: string }): ReactElement {
  const { mutateAsync } = useAction('POST /api/tokens');
  const [token, setToken] = useState<string>();
  const submit = async (form: FormData): Promise<void> => {
    const body = {
      subject: subject ?? textOf(form, 'subject') ?? '',
      description: textOf(form, 'description'),
      services: form.getAll('services').map(String),
      accessLifetime: textOf(form, 'access'),
      refreshLifetime: textOf(form, 'refresh'),
    };
    setToken((await mutateAsync({ body })).token);
  };
  return (
    <>
      <FormButton label={t.make} title={t.token} action={t.make} onSubmit={submit}>
        {!subject && <TextInput name="subject" label={t.subject} required data-autofocus />}
        <TextInput name="description" label={t.description} data-autofocus />
        <Checkbox.Group label={t.services} defaultValue={SERVICES}>
          <Group mt={4}>
            {SERVICES.map((service) => (
              <Checkbox key={service} name="services" value={service} label={service} />
            ))}
          </Group>
        </Checkbox.Group>
        <Group grow>
          <TextInput name="access" label={t.access} description="1m … 10m" defaultValue="5m" />
          <TextInput name="refresh" label={t.refresh} description="30d … 365d" defaultValue="30d" />
        </Group>
      </FormButton>
      {token && (
        <Modal opened size="lg" closeOnClickOutside={false} onClose={() => setToken(undefined)} title={t.token}>
          <Stack>
            <Text size="sm">{t.once}</Text>
            <Copyable label={t.token} text={token} />
          </Stack>
        </Modal>
      )}
    </>
  );
}

/** Beside its subject, an empty list takes one line. */
export function Tokens({ subject, search }: { subject?: string; search?: string }): ReactElement {
  const pages = usePages('GET /api/tokens', { query: { subject, search } });
  const { mutateAsync } = useAction('DELETE /api/tokens/{id}');
  const may = useMay();
  if (subject && pages.data?.length === 0)
    return (
      <Text c="dimmed" size="sm">
        {t.none}
      </Text>
    );
  const columns: Column<Item<'GET /api/tokens'>>[] = [
    { title: t.subject, cell: (token) => token.subject },
    { title: t.description, cell: ({ description, id }) => description ?? id },
    { title: t.services, cell: ({ services }) => services.join(', ') },
    { title: t.created, width: 170, cell: ({ createdAt }) => createdAt && formatDateTime(createdAt) },
    {
      title: t.actions,
      width: 110,
      cell: ({ id, subject: holder }) =>
        may('administrator') && (
          <ConfirmButton
            button={{ size: 'compact-sm' }}
            title={t.title(holder)}
            loss={t.loss}
            action={t.revoke}
            onConfirm={() => mutateAsync({ params: { id } })}
          />
        ),
    },
  ];
  return (
    <PagedList
      label={words.many.tokens}
      pages={pages}
      rowKey={({ id }) => id}
      empty={search ? words.nothingFound : t.none}
      columns={columns.slice(subject ? 1 : 0)}
    />
  );
}
