import { Button, Checkbox, Group, Input, Stack, Textarea, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { texts, wordFor } from '../language/index.ts';
import { RolesField } from './roles-field.tsx';
import { Copy, randomText } from './secrets.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    generate: 'Generate',
    example: 'such as',
    noPassword: 'Remove the password, and leave only the certificate',
    ldapLoss: 'Any password that the node keeps for it is deleted.',
    anywhere: 'May send anywhere',
    asMaker: 'May send wherever its maker may',
    hints: {
      password: 'The node never shows it again. Left empty, the present one stays.',
      login: 'A second user name, besides the address',
      contacts: 'One per line',
      fingerprints: 'SHA-256, one per line. Without any, every certificate in its name will do.',
      members: 'One per line: addresses, other groups, or broadcasts such as RZD.MSK.*',
      readers: 'Addresses of subscribers, one per line, or * for all',
      to: 'What follows the alias in an address is kept',
      via: 'The parent or a child of this node',
      'rights.send': 'Address prefixes, one per line. With none it may send nowhere.',
      'rights.receive': 'Prefixes, one per line, besides its own queue',
      'rights.subscribe': 'Prefixes of topics, one per line',
      'rights.broadcast': 'Branches, one per line, or * for all',
      'stdp.from': 'IP addresses or networks, one per line',
      'stdp.connect': 'Instead, for a server that the node dials',
      'stdp.nodeId': "Only if that is not the node's own id",
      'stdp.window': 'How many messages it may have unacknowledged',
    },
    newPassword: 'Note it now: the node never shows it again.',
  },
  ru: {
    generate: 'Сгенерировать',
    example: 'например',
    noPassword: 'Удалить пароль и оставить только сертификат',
    ldapLoss: 'Пароль, хранящийся на узле, будет удалён.',
    anywhere: 'Может отправлять на любые адреса',
    asMaker: 'Может отправлять туда же, куда создатель',
    hints: {
      password: 'Узел его больше не покажет. Если оставить пустым, пароль не изменится.',
      login: 'Второе имя для входа, кроме адреса',
      contacts: 'По одному в строке',
      fingerprints: 'SHA-256, по одному в строке. Без них подойдёт любой сертификат на это имя.',
      members: 'По одному в строке: адреса, другие группы или рассылки вида RZD.MSK.*',
      readers: 'Адреса абонентов, по одному в строке, или * для всех',
      to: 'Часть адреса после псевдонима сохраняется',
      via: 'Родительский или дочерний узел',
      'rights.send': 'Префиксы адресов, по одному в строке. Пустой список запрещает отправку.',
      'rights.receive': 'Префиксы, по одному в строке, кроме собственной очереди',
      'rights.subscribe': 'Префиксы тем, по одному в строке',
      'rights.broadcast': 'Ветви, по одной в строке, или * для всех',
      'stdp.from': 'IP-адреса или сети, по одному в строке',
      'stdp.connect': 'Вместо этого, если терминал сам является сервером',
      'stdp.nodeId': 'Только если это не собственный идентификатор узла',
      'stdp.window': 'Сколько сообщений может ждать подтверждения',
    },
    newPassword: 'Запишите его сейчас: узел его больше не покажет.',
  },
});

export type Key = keyof typeof words.keys;

const LISTS: readonly Key[] = ['contacts', 'fingerprints', 'members', 'readers', 'stdp.from'];
const FLAGS: readonly Key[] = ['ldap', 'certificate', 'stdp.tls', 'stdp.uniqueIds', 'stdp.closed'];
const EXAMPLES: Partial<Record<Key, string>> = {
  'queue.maxSize': '1GiB',
  'queue.maxMessages': 'unlimited',
  'queue.maxAttempts': '5',
  'queue.retryDelay': '1s',
  'queue.maxRetryDelay': '1m',
  'limits.messageSize': '1MiB',
  'limits.transactionSize': '64MiB',
  'stdp.id': '(11 8004 7)15',
  'stdp.connect': '10.1.0.9:8085',
};

export interface FieldProps<Value = unknown> {
  name: Key;
  value: Value | undefined;
  error: string | undefined;
  isNew: boolean;
  hasCertificate: boolean;
  /** A sub-subscriber has at most its maker's rights. */
  hasMaker: boolean;
  /** Nothing removes the key. */
  onChange(value: Value | undefined): void;
}

export function Field(props: FieldProps): ReactElement {
  const { name, value, error, isNew, onChange } = props;
  if (name === 'password') return <PasswordField {...(props as FieldProps<string | null>)} />;
  if (name === 'roles') return <RolesField {...(props as Parameters<typeof RolesField>[0])} />;
  if (name === 'rights.send') return <SendField {...(props as FieldProps<string[]>)} />;
  if (LISTS.includes(name) || name.startsWith('rights.')) return <ListField {...(props as FieldProps<string[]>)} />;
  if (FLAGS.includes(name)) {
    return (
      <Checkbox
        label={words.keys[name]}
        description={name === 'ldap' && value === true && !isNew ? t.ldapLoss : undefined}
        error={error}
        checked={value === true}
        onChange={({ currentTarget }) => onChange(currentTarget.checked || undefined)}
      />
    );
  }
  return (
    <TextInput
      {...labelsOf(name)}
      error={error}
      placeholder={EXAMPLES[name] && `${t.example} ${EXAMPLES[name]}`}
      autoComplete="off"
      value={String(value ?? '')}
      onChange={({ currentTarget }) => onChange(currentTarget.value || undefined)}
    />
  );
}

function labelsOf(name: Key): { label: string; description: string | undefined } {
  return { label: words.keys[name], description: name in t.hints ? wordFor(t.hints, name) : undefined };
}

/** It is in plain sight, since whoever sets it must pass it on. */
function PasswordField({
  name,
  value,
  error,
  isNew,
  hasCertificate,
  onChange,
}: FieldProps<string | null>): ReactElement {
  return (
    <>
      <TextInput
        {...labelsOf(name)}
        {...(isNew && { description: t.newPassword })}
        error={error}
        autoComplete="off"
        spellCheck={false}
        value={value ?? ''}
        onChange={({ currentTarget }) => onChange(currentTarget.value || undefined)}
        inputContainer={(input) => (
          <Group gap="xs" align="flex-end">
            <div style={{ flex: '1 1 200px' }}>{input}</div>
            <Button variant="default" onClick={() => onChange(randomText())}>
              {t.generate}
            </Button>
            {value && <Copy text={value} />}
          </Group>
        )}
      />
      {hasCertificate && !isNew && (
        <Checkbox
          label={t.noPassword}
          checked={value === null}
          onChange={({ currentTarget }) => onChange(currentTarget.checked ? null : undefined)}
        />
      )}
    </>
  );
}

/** It keeps its own text, so that a line that is still empty stays. */
function ListField({ name, value = [], error, onChange }: FieldProps<string[]>): ReactElement {
  const [text, setText] = useState(value.join('\n'));
  return (
    <Textarea
      {...labelsOf(name)}
      error={error}
      rows={Math.min(Math.max(text.split('\n').length, name === 'members' ? 6 : 2), 12)}
      spellCheck={false}
      value={text}
      onChange={({ currentTarget }) => {
        const items = currentTarget.value.split('\n').flatMap((line) => line.trim() || []);
        setText(currentTarget.value);
        onChange(items.length > 0 || name === 'readers' ? items : undefined);
      }}
    />
  );
}

/** Here no list means anywhere, and an empty one nowhere. */
function SendField(props: FieldProps<string[]>): ReactElement {
  const { value, error, hasMaker, onChange } = props;
  return (
    <Stack gap="xs">
      <Checkbox
        label={hasMaker ? t.asMaker : t.anywhere}
        checked={value === undefined}
        onChange={({ currentTarget }) => onChange(currentTarget.checked ? undefined : [])}
      />
      {value ? (
        <ListField {...props} onChange={(items = []) => onChange(items)} />
      ) : (
        error && <Input.Error>{error}</Input.Error>
      )}
    </Stack>
  );
}
