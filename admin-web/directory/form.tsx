import { Button, Divider, Group, Stack, Text, TextInput } from '@mantine/core';
import { Fragment, type ReactElement, type ReactNode, type SyntheticEvent, useEffect, useRef, useState } from 'react';
import { ApiError, type Schemas, useAction } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { useWho } from '../shell/index.ts';
import { Columns, Failure } from '../ui/index.ts';
import { type Collection, type Entry, NAME_KEYS, nameOf, routesOf } from './collections.ts';
import classes from './directory.module.css';
import { Field, type Key } from './fields.tsx';
import { isMoot, LAYOUTS, type Layout, type Section, SUB_SUBSCRIBER, toSave, valueAt, withValue } from './layouts.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    sections: { login: 'How it logs in', rights: 'Rights', queue: "Queue: an empty field leaves the node's default" },
    cuts: 'A new password or a right taken away closes the connections concerned.',
  },
  ru: {
    sections: { login: 'Вход', rights: 'Права', queue: 'Очередь: пустое поле оставляет настройку узла' },
    cuts: 'Новый пароль или отзыв права закроет затронутые соединения.',
  },
});

export interface Editing {
  collection: Collection;
  onSaved(entry: Entry, collection: Collection): void;
  onClose(): void;
}

/** With a `tag`, it changes an entry that is there. */
export function Form(props: Editing & { first: Entry; tag?: string }): ReactElement {
  const { collection, first, tag, onSaved, onClose } = props;
  const [draft, setDraft] = useState(first);
  const form = useRef<HTMLFormElement>(null);
  const { mutate, error, isPending } = useAction(routesOf(collection)[tag ? 'put' : 'create']);
  const layout = useWho().kind === 'subscriber' ? SUB_SUBSCRIBER : LAYOUTS[collection];
  const nameKey = tag ? undefined : NAME_KEYS[collection];
  const keys = Object.values(layout).flat();
  const shown = [nameKey ?? [], keys.filter((key) => !isMoot(draft, key))].flat();
  const problems = error instanceof ApiError ? error.problems : [];
  const isExplained = problems.length > 0 && problems.every((problem) => shown.some((key) => concerns(problem, key)));
  useEffect(() => {
    const faulty = error && form.current?.querySelector<HTMLElement>('[aria-invalid=true]');
    faulty?.focus();
    faulty?.scrollIntoView({ block: 'center' });
  }, [error]);
  const save = (event: SyntheticEvent): void => {
    event.preventDefault();
    const entry = toSave(draft, keys);
    const request = { params: { address: nameOf(collection, first) }, body: entry as Schemas['SubscriberInput'] };
    mutate({ ...request, headers: tag ? { 'If-Match': tag } : {} }, { onSuccess: () => onSaved(entry, collection) });
  };
  return (
    <form ref={form} className={classes.form} onSubmit={save}>
      <Stack gap="sm">
        <Fields layout={layout} nameKey={nameKey} draft={draft} problems={problems} onChange={setDraft} />
        <Stack gap="xs" className={classes.footer}>
          {!isExplained && <Failure error={error} />}
          <Group gap="xs" justify="flex-end">
            {tag && layout.login && (
              <Text c="dimmed" size="xs" flex={1}>
                {t.cuts}
              </Text>
            )}
            <Button variant="default" onClick={onClose}>
              {words.cancel}
            </Button>
            <Button type="submit" loading={isPending}>
              {words.save}
            </Button>
          </Group>
        </Stack>
      </Stack>
    </form>
  );
}

interface FieldsProps {
  layout: Layout;
  /** Only a new entry can be given its name. */
  nameKey: Key | undefined;
  draft: Entry;
  problems: readonly Problem[];
  onChange(draft: Entry): void;
}

function Fields({ layout, nameKey, draft, problems, onChange }: FieldsProps): ReactElement {
  const fieldOf = (key: Key): ReactNode =>
    !isMoot(draft, key) && (
      <Field
        key={key}
        name={key}
        isNew={nameKey !== undefined}
        hasCertificate={layout !== SUB_SUBSCRIBER && draft.certificate === true}
        hasMaker={layout === SUB_SUBSCRIBER || draft.createdBy !== undefined}
        value={valueAt(draft, key)}
        error={faultsOf(problems, draft, key)}
        onChange={(value) => onChange(withValue(draft, key, value))}
      />
    );
  return (
    <>
      {nameKey && (
        <TextInput
          label={words.keys[nameKey]}
          required
          data-autofocus
          autoComplete="off"
          spellCheck={false}
          value={String(valueAt(draft, nameKey))}
          error={faultsOf(problems, draft, nameKey)}
          onChange={({ currentTarget }) => onChange(withValue(draft, nameKey, currentTarget.value))}
        />
      )}
      {(Object.entries(layout) as [Section, Key[]][]).map(([section, keys]) => (
        <Fragment key={section}>
          {section !== 'main' && <Divider mt="xs" label={t.sections[section]} labelPosition="left" />}
          {section === 'queue' ? <Columns minWidth={170}>{keys.map(fieldOf)}</Columns> : keys.map(fieldOf)}
        </Fragment>
      ))}
    </>
  );
}

type Problem = ApiError['problems'][number];

function concerns({ path }: Problem, key: Key): boolean {
  return `${path.join('.')}.`.startsWith(`${key}.`);
}

/** A fault in a list names its item. */
function faultsOf(problems: readonly Problem[], draft: Entry, key: Key): string | undefined {
  const faults = problems.filter((problem) => concerns(problem, key)).slice(0, 5);
  const itemOf = ({ path }: Problem): unknown => (valueAt(draft, key) as unknown[] | undefined)?.[Number(path.at(-1))];
  return (
    faults
      .map((fault) => (typeof itemOf(fault) === 'string' ? `${itemOf(fault)}: ${fault.text}` : fault.text))
      .join('; ') || undefined
  );
}
