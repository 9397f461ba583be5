import { Stack, Text, TextInput } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { type Schemas, useAction, usePages } from '../api/index.ts';
import { useMay } from '../shell/index.ts';
import { ConfirmButton, FormButton, PagedList, textOf } from '../ui/index.ts';
import { t } from './texts.ts';

const LABELS = { name: t.name, from: t.keys.from, to: t.keys.to, type: t.keys.type, selector: t.selector };
const KEYS = Object.keys(LABELS) as (keyof typeof LABELS)[];

export function Rules(): ReactElement {
  const pages = usePages('GET /api/archive');
  const add = useAction('POST /api/archive');
  const remove = useAction('DELETE /api/archive/{name}');
  const mayChange = useMay()('administrator');
  const save = (form: FormData): Promise<unknown> =>
    add.mutateAsync({
      body: { ...Object.fromEntries(KEYS.map((key) => [key, textOf(form, key)])), keep: textOf(form, 'keep') ?? '' },
    });
  const action = ({ name = '', fromConfig }: Schemas['Rule']): ReactNode =>
    fromConfig
      ? t.fromConfig
      : mayChange && (
          <ConfirmButton
            button={{ size: 'compact-xs' }}
            title={t.removeTitle}
            loss={t.removeLoss}
            action={t.remove}
            onConfirm={() => remove.mutateAsync({ params: { name } })}
          />
        );
  return (
    <Stack>
      {mayChange && (
        <div>
          <FormButton label={t.addRule} title={t.addRule} action={t.save} onSubmit={save}>
            <Text size="sm" c="dimmed">
              {t.ruleHint}
            </Text>
            {KEYS.map((key) => (
              <TextInput key={key} name={key} label={LABELS[key]} />
            ))}
            <TextInput name="keep" label={t.keep} description={t.keepHint} required />
          </FormButton>
        </div>
      )}
      <PagedList
        label={t.tabs.rules}
        pages={pages}
        rowKey={({ name = '' }) => name}
        empty={t.noRules}
        columns={[
          ...KEYS.map((key) => ({ title: LABELS[key], cell: (rule: Schemas['Rule']) => rule[key] })),
          { title: t.keep, width: 130, cell: ({ keep }) => keep },
          { title: t.action, width: 130, cell: action },
        ]}
      />
    </Stack>
  );
}
