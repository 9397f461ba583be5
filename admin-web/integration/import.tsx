import { Alert, Button, Group, Modal, NativeSelect, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { type Answer, ApiError, api, useAction } from '../api/index.ts';
import { FilePicker } from '../directory/file-picker.tsx';
import { useNode } from '../shell/index.ts';
import { DialogButtons, Failure, List, notify } from '../ui/index.ts';
import type { MarsName, Sheet } from './sheet.ts';
import { ifMatch } from './stored.ts';
import { t } from './table-texts.ts';

const ENCODINGS = ['utf-8', 'windows-1251', 'ibm866', 'koi8-r', 'utf-16le'];
const NAMES_SHOWN_MAX = 20;

type Imported = Partial<Answer<'PUT /api/mars/tables/{table}'>> & { rows: number };

interface Order {
  file?: File;
  encoding: string;
}

export function consequencesOf({ queues = [], unbound = [] }: Imported): string[] {
  const listed = (names: string[]): string =>
    [...names.slice(0, NAMES_SHOWN_MAX), ...(names.length > NAMES_SHOWN_MAX ? ['…'] : [])].join(', ');
  return [
    queues.length > 0 ? t.queues(listed(queues)) : [],
    unbound.length > 0 ? t.unbound(listed(unbound)) : [],
  ].flat();
}

function requestOf({ file, encoding }: Order) {
  return { query: { encoding }, body: new Blob(file ? [file] : [], { type: 'text/csv' }) };
}

export function ImportButton({ sheet }: { sheet: Sheet }): ReactElement {
  const [isOpen, { open, close }] = useDisclosure();
  return (
    <>
      <Button variant="default" onClick={open}>
        {t.import}
      </Button>
      <Modal opened={isOpen} size="xl" onClose={close} title={t.importTitle(sheet.name)}>
        <Import sheet={sheet} onClose={close} />
      </Modal>
    </>
  );
}

/** A file for a table of MARS is checked as soon as it is chosen. */
function Import({ sheet, onClose }: { sheet: Sheet; onClose(): void }): ReactElement {
  const { name, mars, tag } = sheet;
  const node = useNode();
  const [order, setOrder] = useState<Order>({ encoding: 'utf-8' });
  const plain = useAction('PUT /api/tables/{name}/rows').mutateAsync;
  const checked = useAction('PUT /api/mars/tables/{table}').mutateAsync;
  const check = useMutation({
    mutationFn: (given: Order) => {
      const { query, body } = requestOf(given);
      const params = { table: mars as MarsName };
      return api('PUT /api/mars/tables/{table}', { node, params, body, query: { ...query, dryRun: true } });
    },
  });
  const replace = useMutation({
    mutationFn: (): Promise<Imported> => {
      const request = { ...requestOf(order), headers: ifMatch(tag) };
      return mars ? checked({ ...request, params: { table: mars } }) : plain({ ...request, params: { name } });
    },
    onSuccess({ rows }) {
      notify(t.imported(rows));
      onClose();
    },
  });
  const change = (keys: Partial<Order>): void => {
    const next = { ...order, ...keys };
    setOrder(next);
    replace.reset();
    if (mars && next.file) check.mutate(next);
  };
  return (
    <Stack>
      {sheet.rows.length > 0 && <Alert color="yellow">{t.importLoss(sheet.rows.length)}</Alert>}
      <Group align="flex-end" justify="space-between">
        <FilePicker file={order.file} accept=".csv,.tsv,.txt" onChange={(file) => change({ file })} />
        <NativeSelect
          label={t.encoding}
          data={ENCODINGS}
          value={order.encoding}
          onChange={(event) => change({ encoding: event.currentTarget.value })}
        />
      </Group>
      {check.data && <Alert color="green">{[t.fits(check.data.rows), ...consequencesOf(check.data)].join(' ')}</Alert>}
      <Problems error={replace.error ?? check.error} />
      <DialogButtons
        action={t.replace}
        color={sheet.rows.length > 0 ? 'red' : 'blue'}
        disabled={!order.file || check.isError}
        loading={check.isPending || replace.isPending}
        onAction={replace.mutate}
        onCancel={onClose}
      />
    </Stack>
  );
}

function Problems({ error }: { error: Error | null }): ReactElement {
  const problems = error instanceof ApiError ? error.problems.filter(({ row }) => row) : [];
  if (problems.length === 0) return <Failure error={error} />;
  return (
    <div role="alert">
      <List
        label={t.problems}
        rows={problems}
        maxHeight={300}
        rowKey={(problem) => JSON.stringify(problem)}
        columns={[
          { title: t.row, width: 80, cell: ({ row }) => String(row) },
          { title: t.column, width: 190, cell: ({ letter, column }) => [letter, column].filter(Boolean).join(': ') },
          { title: t.problem, cell: ({ text }) => <span lang="en">{text}</span> },
        ]}
      />
    </div>
  );
}
