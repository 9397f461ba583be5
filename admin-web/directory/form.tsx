import { Divider, Stack, Text, TextInput } from '@mantine/core';
import { type ReactElement, type ReactNode, useEffect, useRef, useState } from 'react';
import { ApiError, type Schemas, useAction } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { useWho } from '../shell/index.ts';
import { Columns, DialogButtons, Failure, submitting } from '../ui/index.ts';
import { type Collection, type Entry, NAME_KEYS, nameOf, routesOf } from './collections.ts';
import classes from './directory.module.css';
import { Field, type Key } from './fields.tsx';
import { isMoot, LAYOUTS, type Layout, type Section, SUB_SUBSCRIBER, toSave, valueAt, withValue } from './layouts.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    sections: {
      login: 'How it logs in',
      rights: 'Rights',
      queue: "Queue: an empty field leaves the node's default",
      limits: "Limits: an empty field leaves the node's default",
      stdp: 'STDP terminal',
    },
    cuts: 'A new password or a right taken away closes the connections concerned.',
  },
  ru: {
    sections: {
      login: 'Вход',
      rights: 'Права',
      queue: 'Очередь: пустое поле оставляет настройку узла',
      limits: 'Ограничения: пустое поле оставляет настройку узла',
      stdp: 'Терминал STDP',
    },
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
  const save = (): void => {
    const entry = toSave(draft, keys);
    const request = { params: { address: nameOf(collection, first) }, body: entry as Schemas['SubscriberInput'] };
    mutate({ ...request, headers: tag ? { 'If-Match': tag } : {} }, { onSuccess: () => onSaved(entry, collection) });
  };
  return (
    <form ref={form} className={classes.form} onSubmit={submitting(save)}>
      <Stack gap="sm">
        <Fields layout={layout} nameKey={nameKey} draft={draft} problems={problems} onChange={setDraft} />
        <Stack gap="xs" className={classes.footer}>
          {!isExplained && <Failure error={error} />}
          <DialogButtons action={words.save} loading={isPending} onCancel={onClose}>
            {tag && layout.login && (
              <Text c="dimmed" size="xs" flex={1}>
                {t.cuts}
              </Text>
            )}
          </DialogButtons>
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
        <Part key={section} section={section} isFilled={keys.some((key) => valueAt(draft, key) !== undefined)}>
          {section === 'queue' || section === 'limits' ? (
            <Columns minWidth={170}>{keys.map(fieldOf)}</Columns>
          ) : (
            keys.map(fieldOf)
          )}
        </Part>
      ))}
    </>
  );
}

/** What few entries have starts folded, unless this one has it. */
function Part({
  section,
  isFilled,
  children,
}: {
  section: Section;
  isFilled: boolean;
  children: ReactNode;
}): ReactNode {
  const [startsOpen] = useState(isFilled);
  if (section === 'main') return children;
  if (section === 'limits' || section === 'stdp') {
    return (
      <details open={startsOpen}>
        <Text component="summary" size="xs" c="dimmed" style={{ cursor: 'pointer' }}>
          {t.sections[section]}
        </Text>
        <Stack gap="sm" mt="sm">
          {children}
        </Stack>
      </details>
    );
  }
  return (
    <>
      <Divider mt="xs" label={t.sections[section]} labelPosition="left" />
      {children}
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
