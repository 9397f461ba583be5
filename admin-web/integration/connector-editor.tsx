import { Checkbox, NativeSelect, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import type { Schemas } from '../api/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Columns, Page, Panel } from '../ui/index.ts';
import { t } from './connector-texts.ts';
import { Conflict, EditorActions, Source, useEditing } from './editor.tsx';
import type { Stored } from './stored.ts';

export type Dialler = Schemas['Connector'] | Schemas['Service'];
type Kind = keyof typeof t.kinds;
type SecretKey = keyof typeof t.secretKeys;

function brokerTemplate(kind: Kind, url: string): string {
  const { hints } = t;
  return [
    'name:',
    `kind: ${kind}`,
    `urls: []  # ${hints.url} ["${url}"]`,
    'user:',
    'targets:',
    `  - name:  # ${hints.target}`,
    `# sources:  # ${hints.source}`,
    '#   - { name: QUEUE, to: ADDRESS }\n',
  ].join('\n');
}

const KINDS: Record<Kind, { collection: 'connectors' | 'services'; secrets: SecretKey[]; template: string }> = {
  amqp: {
    collection: 'connectors',
    secrets: ['password', 'tlsKey'],
    template: brokerTemplate('amqp', 'amqps://HOST:5671'),
  },
  rabbitmq: {
    collection: 'connectors',
    secrets: ['password', 'tlsKey'],
    template: brokerTemplate('rabbitmq', 'amqps://HOST:5671'),
  },
  kafka: {
    collection: 'connectors',
    secrets: ['password', 'tlsKey'],
    template: brokerTemplate('kafka', 'kafkas://HOST:9093'),
  },
  outbound: {
    collection: 'services',
    secrets: ['password', 'token', 'tlsKey'],
    template: `address:\nurl:  # ${t.hints.url} https://HOST/PATH\nuser:\ntimeout: 30s\n`,
  },
  inbound: {
    collection: 'services',
    secrets: [],
    template: `name:  # /services/NAME\nto:  # ${t.hints.to}\ntimeout: 30s\n`,
  },
};

export function isKind(text: string): text is Kind {
  return Object.hasOwn(KINDS, text);
}

export function kindOf(entry: Dialler): Kind {
  if ('kind' in entry) return entry.kind;
  return entry.url ? 'outbound' : 'inbound';
}

/** Secrets stay out of the text, and so out of the draft that is kept. A `null` removes one. */
export function ConnectorEditor({ kind, stored }: { kind: Kind; stored?: Stored<Dialler> }): ReactElement {
  const { collection, secrets: keys, template } = KINDS[kind];
  const editing = useEditing(collection, stored, template);
  const [, setKind] = useQueryParameter('add');
  const [secrets, setSecrets] = useState<Partial<Record<SecretKey, string | null>>>({});
  const more = Object.fromEntries(Object.entries(secrets).filter(([, value]) => value !== ''));
  const kinds = (Object.keys(KINDS) as Kind[]).filter((each) => KINDS[each].collection === collection);
  return (
    <Page title={stored?.entry.name ?? t.add[collection]} actions={<EditorActions editing={editing} more={more} />}>
      <Conflict editing={editing} more={more} />
      {!stored && (
        <NativeSelect
          label={t.kind}
          w={240}
          data={kinds.map((value) => ({ value, label: t.kinds[value] }))}
          value={kind}
          onChange={(event) => setKind(event.currentTarget.value)}
        />
      )}
      <Columns minWidth={440}>
        <Panel title={t.definition}>
          <Source editing={editing} error={editing.error} />
        </Panel>
        {keys.length > 0 && (
          <Panel title={t.secrets}>
            <Text size="sm" c="dimmed">
              {t.secretsAbout}
            </Text>
            {keys.map((key) => (
              <Secret
                key={key}
                name={key}
                isStored={!!stored}
                value={secrets[key]}
                onChange={(value) => {
                  setSecrets({ ...secrets, [key]: value });
                  editing.change({});
                }}
              />
            ))}
          </Panel>
        )}
      </Columns>
    </Page>
  );
}

interface SecretProps {
  name: SecretKey;
  isStored: boolean;
  value: string | null | undefined;
  onChange(value: string | null): void;
}

function Secret({ name, isStored, value, onChange }: SecretProps): ReactElement {
  const field = {
    label: t.secretKeys[name],
    value: value ?? '',
    disabled: value === null,
    spellCheck: false,
    onChange: (event: { currentTarget: { value: string } }) => onChange(event.currentTarget.value),
  };
  return (
    <Stack gap={6}>
      {name === 'tlsKey' ? (
        <Textarea {...field} autoComplete="off" />
      ) : (
        <TextInput {...field} type="password" autoComplete="new-password" />
      )}
      {isStored && (
        <Checkbox
          size="xs"
          label={t.forget}
          aria-label={`${t.forget}: ${name}`}
          checked={value === null}
          onChange={({ currentTarget }) => onChange(currentTarget.checked ? null : '')}
        />
      )}
    </Stack>
  );
}
