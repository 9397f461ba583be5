import { Alert, Button, Group, Stack, UnstyledButton } from '@mantine/core';
import { useWindowEvent } from '@mantine/hooks';
import { useQueryClient } from '@tanstack/react-query';
import { type ReactElement, type ReactNode, useMemo, useRef, useState } from 'react';
import { useLocation } from 'wouter';
import { ApiError, type Schemas, useAction } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { texts } from '../language/index.ts';
import { useHref, useNode, useWho } from '../shell/index.ts';
import { ConfirmButton, Failure, notify } from '../ui/index.ts';
import { CodeField, linesNotIn } from './code.tsx';
import classes from './integration.module.css';
import { type Collection, ifMatch, pathOfEntry, routesOf, type Stored } from './stored.ts';
import { type Parsed, parseEntry, toYaml } from './yaml.ts';

const t = texts({
  en: {
    yaml: 'Definition in YAML',
    problems: 'Problems',
    line: (line: number) => `Line ${line}: `,
    saved: (name: string) => `${name} is saved`,
    discard: 'Discard',
    discardTitle: 'Discard your changes?',
    discardLoss: 'All that you have changed here is lost. What is stored stays as it is.',
    conflict: 'Somebody has changed this since you began',
    theirs: 'What is stored now. The marked lines are not in your text.',
    overwrite: 'Save mine over it',
    overwriteLoss: 'The other change is lost, except for what you have copied into your text.',
  },
  ru: {
    yaml: 'Описание в YAML',
    problems: 'Ошибки',
    line: (line) => `Строка ${line}: `,
    saved: (name) => `${name}: сохранено`,
    discard: 'Отменить правки',
    discardTitle: 'Отменить ваши правки?',
    discardLoss: 'Всё, что вы здесь изменили, будет потеряно. Сохранённая запись не изменится.',
    conflict: 'Пока вы правили, запись изменил кто-то другой',
    theirs: 'Сейчас сохранено вот это. Отмеченных строк в вашем тексте нет.',
    overwrite: 'Сохранить поверх',
    overwriteLoss: 'Чужое изменение будет потеряно, кроме того, что вы перенесли в свой текст.',
  },
});

const PROBLEMS_SHOWN_MAX = 20;

export type Files = NonNullable<Schemas['Flow']['files']>;

interface Draft {
  text: string;
  files: Files;
  /** Of what the editing began with. */
  tag: string | undefined;
}

export interface Editing extends Draft {
  collection: Collection;
  stored: Stored | undefined;
  parsed: Parsed;
  isChanged: boolean;
  error: Error | null;
  isSaving: boolean;
  change(keys: Partial<Draft>): void;
  /** `more` goes with the text's own keys. */
  save(more: object, tag?: string): Promise<unknown>;
  leave(): void;
}

/** A draft outlives a look at another page. It is kept in memory only. */
const drafts = new Map<string, Draft>();

/** Edits what is `stored`, or else makes a new entry from the `template`. */
export function useEditing(collection: Collection, stored: Stored | undefined, template = ''): Editing {
  const [path, navigate] = useLocation();
  const href = useHref();
  const client = useQueryClient();
  const key = JSON.stringify([useWho().name, useNode(), path, template]);
  const [changed, setChanged] = useState(drafts.get(key));
  const { mutateAsync, error, isPending, reset } = useAction(routesOf(collection)[stored ? 'put' : 'create']);
  const { entry, tag } = stored ?? {};
  const draft = changed ?? {
    text: entry ? toYaml(entry, ['files']) : template,
    files: (entry && 'files' in entry && entry.files) || {},
    tag,
  };
  const parsed = useMemo(() => parseEntry(draft.text, collection), [draft.text, collection]);
  useWindowEvent('beforeunload', (event) => changed && event.preventDefault());
  const nameOf = (named: { name?: string; address?: string } = {}): string => named.name ?? named.address ?? '';
  const leave = (to: string): void => {
    drafts.delete(key);
    navigate(href(to));
  };
  return {
    ...draft,
    collection,
    stored,
    parsed,
    error,
    isChanged: changed !== undefined,
    isSaving: isPending,
    leave: () => leave(path),
    change(keys) {
      drafts.set(key, { ...draft, ...keys });
      setChanged(drafts.get(key));
      if (error) reset();
    },
    async save(more, expected = draft.tag) {
      const body = { ...parsed.value, ...more } as Schemas['FlowInput'];
      const request = { params: { address: nameOf(entry) }, body, headers: ifMatch(expected) };
      const saved = await mutateAsync(request).catch(async (refusal) => {
        await client.invalidateQueries({ queryKey: ['stored'] });
        throw refusal;
      });
      notify(t.saved(nameOf(saved)));
      leave(pathOfEntry(collection, nameOf(saved)));
    },
  };
}

/** The text, with the problems of `error` at their lines. */
export function Source({ editing, error }: { editing: Editing; error: Error | null }): ReactElement {
  const field = useRef<HTMLTextAreaElement>(null);
  const { text, parsed, change } = editing;
  const reported = error instanceof ApiError ? error.problems.slice(0, PROBLEMS_SHOWN_MAX) : [];
  const problems = parsed.fault ? [parsed.fault] : reported.map(parsed.place);
  const show = (offset: number): void => {
    field.current?.setSelectionRange(offset, offset);
    field.current?.focus();
  };
  return (
    <>
      <CodeField
        ref={field}
        label={t.yaml}
        text={text}
        marked={problems.map(({ line }) => line)}
        onChange={(typed) => change({ text: typed })}
      />
      {problems.length > 0 ? (
        <Stack gap={4} role="alert" aria-label={t.problems}>
          {problems.map(({ offset, line, text: said }) => (
            <UnstyledButton key={`${offset} ${said}`} className={classes.problem} onClick={() => show(offset)}>
              <b>{t.line(line)}</b>
              <span lang="en">{said}</span>
            </UnstyledButton>
          ))}
        </Stack>
      ) : (
        !(error instanceof ApiError && error.status === 412) && <Failure error={error} />
      )}
    </>
  );
}

export function EditorActions({ editing, more }: { editing: Editing; more: object }): ReactElement {
  const { isChanged, isSaving, parsed, leave, save } = editing;
  return (
    <>
      {isChanged ? (
        <ConfirmButton title={t.discardTitle} loss={t.discardLoss} action={t.discard} onConfirm={async () => leave()} />
      ) : (
        <Button variant="default" onClick={leave}>
          {words.cancel}
        </Button>
      )}
      <Button disabled={!parsed.value} loading={isSaving} onClick={() => Promise.allSettled([save(more)])}>
        {words.save}
      </Button>
    </>
  );
}

export function Conflict({ editing, more }: { editing: Editing; more: object }): ReactNode {
  const { stored, tag, text, files, parsed, save } = editing;
  if (!stored || stored.tag === tag) return null;
  const theirs = toYaml(stored.entry);
  return (
    <Alert color="yellow" title={t.conflict}>
      <Stack gap="xs">
        {t.theirs}
        <CodeField label={t.conflict} text={theirs} marked={linesNotIn(theirs, `${text}\n${toYaml({ files })}`)} />
        <Group>
          <ConfirmButton
            title={`${t.overwrite}?`}
            loss={t.overwriteLoss}
            action={t.overwrite}
            button={{ variant: 'filled', disabled: !parsed.value }}
            onConfirm={() => save(more, stored.tag)}
          />
        </Group>
      </Stack>
    </Alert>
  );
}
