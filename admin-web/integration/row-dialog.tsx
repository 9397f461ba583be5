import { Button, Modal, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { ApiError, useAction } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { Columns, Confirm, DialogButtons, Failure, notify, submitting, textOf, useFocusBack } from '../ui/index.ts';
import { consequencesOf } from './import.tsx';
import { cellOf, keyOf, type Row, type Sheet, toCsv } from './sheet.ts';
import { ifMatch } from './stored.ts';
import { t } from './table-texts.ts';

interface Props {
  sheet: Sheet;
  /** Absent for a new one. */
  row?: Row;
  /** What a new row begins with. */
  start?: Row;
  onClose(): void;
}

function placeOf(sheet: Sheet, row: Row | undefined): number {
  const key = row && JSON.stringify(keyOf(sheet, row));
  return key ? sheet.rows.findIndex((each) => JSON.stringify(keyOf(sheet, each)) === key) : -1;
}

/** Changes hold only for the table that the dialog has seen. After a refusal for that, it sees the present one. */
function useRowChange(sheet: Sheet, row: Row | undefined, onDone: () => void) {
  const [seen, see] = useState<Sheet | undefined>(sheet);
  const client = useQueryClient();
  const patch = useAction('PATCH /api/tables/{name}/rows').mutateAsync;
  const replace = useAction('PUT /api/mars/tables/{table}').mutateAsync;
  const base = seen ?? sheet;
  const [params, headers] = [{ name: base.name }, ifMatch(base.tag)];
  const place = placeOf(base, row);
  const store = async (cells: Row | undefined): Promise<void> => {
    if (cells && ![-1, place].includes(placeOf(base, cells))) throw new Error(t.taken);
    if (base.mars && cells) {
      const rows = base.rows.toSpliced(place < 0 ? base.rows.length : place, 1, cells);
      // The import checks each cell, and adds the queues that the row names.
      const made = await replace({ params: { table: base.mars }, headers, body: toCsv(base.columns, rows) });
      for (const text of consequencesOf(made)) notify(text, 'warning');
    } else {
      const remove = row && place >= 0 && placeOf(base, cells) !== place ? [row] : [];
      await patch({ params, headers, body: { put: cells ? [cells] : [], remove } });
    }
  };
  const mutation = useMutation({
    mutationFn: store,
    onSuccess: onDone,
    async onError(error) {
      if (!(error instanceof ApiError && error.status === 412)) return;
      await client.invalidateQueries({ queryKey: ['stored'] });
      see(undefined);
    },
  });
  return { ...mutation, lineInFile: (place < 0 ? base.rows.length : place) + 2 };
}

export function RowDialog({ sheet, row, start, onClose }: Props): ReactElement {
  const [isRemoving, setRemoving] = useState(false);
  useFocusBack();
  const { mutate, mutateAsync, error, isPending, lineInFile } = useRowChange(sheet, row, onClose);
  const [isNameFaulty, setNameFaulty] = useState(false);
  const key = row ? keyOf(sheet, row).join(', ') : '';
  if (isRemoving) {
    const question = { title: t.removeRow(key), loss: t.rowLoss, action: words.remove };
    return <Confirm {...question} onConfirm={() => mutateAsync(undefined)} onClose={onClose} />;
  }
  const last = sheet.rows.reduce((most, each) => Math.max(most, Number(each.ROW) || 0), 0);
  const first = row ?? { ...start, ...(sheet.mars === 'processes' && { ROW: String(last + 1) }) };
  const problems = error instanceof ApiError ? error.problems : [];
  const own = problems.filter((problem) => problem.row === lineInFile && problem.column);
  const submit = (form: FormData): void => {
    const pairs = sheet.columns
      .map((column) => [column, String(form.get(`cell ${column}`))] as const)
      .filter(([column, cell]) => cell !== '' || sheet.key.includes(column) || Object.hasOwn(first, column));
    const [column, value = ''] = [textOf(form, 'column'), textOf(form, 'value')];
    const isFaulty = column ? sheet.columns.includes(column) : value !== '';
    setNameFaulty(isFaulty);
    if (isFaulty) return;
    mutate(Object.fromEntries(column ? [...pairs, [column, value]] : pairs), { onSuccess: () => notify(t.saved) });
  };
  return (
    <Modal
      opened
      size={sheet.columns.length > 8 ? 980 : 'lg'}
      closeOnClickOutside={false}
      onClose={onClose}
      title={row ? t.editRow(key) : t.addRow}
    >
      <form onSubmit={submitting(submit)}>
        <Stack>
          <Columns minWidth={210}>
            {sheet.columns.map((column, place) => {
              const Field = cellOf(first, column).includes('\n') ? Textarea : TextInput;
              return (
                <Field
                  key={column}
                  name={`cell ${column}`}
                  label={column}
                  required={sheet.required.includes(column)}
                  data-autofocus={place === 0 || undefined}
                  spellCheck={false}
                  defaultValue={cellOf(first, column)}
                  error={own.find((problem) => problem.column === column)?.text}
                />
              );
            })}
          </Columns>
          {!sheet.mars && (
            <Columns minWidth={210}>
              <TextInput name="column" label={t.newColumn} error={isNameFaulty && t.columnName} />
              <TextInput name="value" label={t.value} />
            </Columns>
          )}
          {(own.length === 0 || own.length < problems.length) && <Failure error={error} />}
          {error instanceof ApiError && error.status === 412 && <Text size="sm">{t.stale}</Text>}
          <DialogButtons action={words.save} loading={isPending} onCancel={onClose}>
            {row && (
              <Button variant="light" color="red" mr="auto" onClick={() => setRemoving(true)}>
                {words.remove}
              </Button>
            )}
          </DialogButtons>
        </Stack>
      </form>
    </Modal>
  );
}
