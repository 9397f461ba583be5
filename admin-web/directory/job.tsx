import { Alert, Button, Progress, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { api, type Schemas } from '../api/index.ts';
import { formatNumber, plural, texts } from '../language/index.ts';
import { useNode } from '../shell/index.ts';
import { Columns, Figure, List, Loaded, Panel } from '../ui/index.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    check: 'The check',
    run: 'The import',
    phases: {
      reading: 'Reading',
      checking: 'Checking',
      comparing: 'Comparing',
      hashing: 'Hashing passwords',
      storing: 'Storing',
    },
    faults: (count: number) =>
      `${plural(count, 'fault', 'faults')}; nothing is imported. Mend the file and choose it again.`,
    row: 'Row',
    column: 'Column',
    fault: 'Fault',
    created: 'New',
    updated: 'Changed',
    unchanged: 'Unchanged',
    sound: 'The file has no faults. Nothing is stored yet.',
    stored: 'All is stored.',
    import: 'Import',
    change: 'Change',
    keys: 'Values',
    actions: { create: 'New', update: 'Changed', delete: 'Deleted' },
    first: (count: string) => `The first ${count} are listed.`,
  },
  ru: {
    check: 'Проверка',
    run: 'Импорт',
    phases: {
      reading: 'Чтение',
      checking: 'Проверка',
      comparing: 'Сравнение',
      hashing: 'Хеширование паролей',
      storing: 'Сохранение',
    },
    faults: (count) =>
      `${plural(count, 'ошибка', 'ошибки', 'ошибок')}; ничего не импортировано. Исправьте файл и выберите его снова.`,
    row: 'Строка',
    column: 'Столбец',
    fault: 'Ошибка',
    created: 'Новых',
    updated: 'Изменённых',
    unchanged: 'Без изменений',
    sound: 'В файле нет ошибок. Пока ничего не сохранено.',
    stored: 'Всё сохранено.',
    import: 'Импортировать',
    change: 'Изменение',
    keys: 'Значения',
    actions: { create: 'Новый', update: 'Изменён', delete: 'Удалён' },
    first: (count) => `Показаны первые ${count}.`,
  },
});

const POLL_MS = 400;

type JobState = Schemas['Job'];

/** An import or its dry run, from its progress to its outcome. */
export function Job({ id, onImport }: { id: string; onImport: (() => void) | undefined }): ReactElement {
  const request = { params: { id }, node: useNode() };
  const query = useQuery({
    queryKey: ['job', request],
    queryFn: () => api('GET /api/jobs/{id}', request),
    refetchInterval: ({ state }) => state.data?.state === 'running' && !state.error && POLL_MS,
  });
  return (
    <Loaded query={query}>
      {({ dryRun, state, phase, done, total, warnings, outcome, failure }) => (
        <Panel
          title={dryRun ? t.check : t.run}
          actions={dryRun && outcome && onImport && <Button onClick={onImport}>{t.import}</Button>}
        >
          {state === 'running' && (
            <>
              <Text size="sm">
                {t.phases[phase]} {total > 0 && `${formatNumber(done)} / ${formatNumber(total)}`}
              </Text>
              <Progress aria-label={t.phases[phase]} value={total > 0 ? (100 * done) / total : 0} />
            </>
          )}
          {warnings?.map((warning) => (
            <Alert key={warning} color="yellow" lang="en">
              {warning}
            </Alert>
          ))}
          {failure && <Faults failure={failure} />}
          {outcome && <Alert color={dryRun ? 'blue' : 'green'}>{dryRun ? t.sound : t.stored}</Alert>}
          {outcome && <Outcome outcome={outcome} />}
        </Panel>
      )}
    </Loaded>
  );
}

function Faults({
  failure: { error, problems = [], problemCount },
}: {
  failure: NonNullable<JobState['failure']>;
}): ReactElement {
  if (problems.length === 0)
    return (
      <Alert color="red" lang="en">
        {error}
      </Alert>
    );
  return (
    <>
      <Alert color="red">{t.faults(problemCount ?? problems.length)}</Alert>
      <List
        label={t.fault}
        rows={[...problems.entries()]}
        rowKey={([index]) => String(index)}
        columns={[
          { title: t.row, width: 90, numeric: true, cell: ([, { row }]) => String(row ?? '') },
          {
            title: t.column,
            width: 200,
            cell: ([, { letter, column }]) => [letter, column].filter(Boolean).join(': '),
          },
          { title: t.fault, cell: ([, { text }]) => <span lang="en">{text}</span> },
        ]}
      />
    </>
  );
}

function Outcome({ outcome }: { outcome: NonNullable<JobState['outcome']> }): ReactElement {
  const { changes, created, updated } = outcome;
  const shown = (value: unknown): string =>
    value === undefined ? '∅' : typeof value === 'string' ? value : JSON.stringify(value);
  const describe = ({ action, fields }: (typeof changes)[number]): string =>
    fields
      .filter(({ path }) => path !== 'address')
      .map(({ path, before, after, secret }) =>
        secret ? `${path}: •••` : `${path}: ${action === 'create' ? '' : `${shown(before)} → `}${shown(after)}`,
      )
      .join('; ');
  return (
    <>
      <Columns minWidth={140}>
        {(['created', 'updated', 'unchanged'] as const).map((key) => (
          <Figure key={key} label={t[key]}>
            {formatNumber(outcome[key])}
          </Figure>
        ))}
      </Columns>
      {changes.length > 0 && (
        <List
          label={t.change}
          rows={changes}
          rowKey={({ name }) => name}
          columns={[
            { title: words.keys.address, width: '30%', cell: ({ name }) => name },
            { title: t.change, width: 120, cell: ({ action }) => t.actions[action] },
            { title: t.keys, cell: describe },
          ]}
        />
      )}
      {changes.length < created + updated && (
        <Text c="dimmed" size="xs">
          {t.first(formatNumber(changes.length))}
        </Text>
      )}
    </>
  );
}
