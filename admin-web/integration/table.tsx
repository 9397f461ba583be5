import { ActionIcon, Button, Group } from '@mantine/core';
import { IconPencil } from '@tabler/icons-react';
import { type ReactElement, useMemo, useState } from 'react';
import { words } from '../directory/words.ts';
import { usePathParameter, useQueryParameter } from '../shell/index.ts';
import { type Column, Filter, List, Loaded, Page } from '../ui/index.ts';
import { Badges, Remove } from './actions.tsx';
import { ImportButton } from './import.tsx';
import { RowDialog } from './row-dialog.tsx';
import { cellOf, keyOf, mentions, type Row, type Sheet, useSheet } from './sheet.ts';
import { t } from './table-texts.ts';

const SAMPLED_ROWS = 200;
/** Among so few, the last takes the rest of the width. */
const FITTING_COLUMNS_MAX = 3;

export default function Table(): ReactElement {
  const name = usePathParameter('name');
  const query = useSheet(name);
  const sheet = query.data;
  return (
    <Page
      title={name}
      about={sheet && <Badges of={sheet}>{t.summary(sheet.rows.length, sheet.key.join(', '))}</Badges>}
      actions={sheet?.mayChange && sheet.tag && <Remove collection="tables" name={name} tag={sheet.tag} />}
    >
      <Loaded query={query}>{(read) => <Rows sheet={read} />}</Loaded>
    </Page>
  );
}

export function EditRowButton({ sheet, row, onClick }: { sheet: Sheet; row: Row; onClick(): void }): ReactElement {
  return (
    <ActionIcon size="sm" variant="subtle" aria-label={t.editRow(keyOf(sheet, row).join(', '))} onClick={onClick}>
      <IconPencil size={16} />
    </ActionIcon>
  );
}

export function Rows({ sheet }: { sheet: Sheet }): ReactElement {
  const [search] = useQueryParameter('search');
  const [edited, edit] = useState<{ row?: Row }>();
  const found = useMemo(() => {
    return [...sheet.rows.entries()].filter(([, row]) => mentions(row, search));
  }, [sheet.rows, search]);
  const sample = sheet.rows.slice(0, SAMPLED_ROWS);
  const columns = sheet.columns.map((title, place): Column<[number, Row]> => {
    const longest = Math.max(title.length, ...sample.map((row) => cellOf(row, title).length));
    const isRest = place === sheet.columns.length - 1 && place < FITTING_COLUMNS_MAX;
    return { title, width: isRest ? undefined : Math.min(longest, 40) * 9 + 28, cell: ([, row]) => cellOf(row, title) };
  });
  const editing: Column<[number, Row]> = {
    title: words.edit,
    width: 90,
    cell: ([, row]) => <EditRowButton sheet={sheet} row={row} onClick={() => edit({ row })} />,
  };
  return (
    <>
      <Group gap="xs">
        <Filter parameter="search" aria-label={words.search} placeholder={words.search} w={320} mr="auto" />
        {sheet.mayChange && <ImportButton sheet={sheet} />}
        {sheet.mayChange && <Button onClick={() => edit({})}>{t.addRow}</Button>}
      </Group>
      <List
        label={sheet.name}
        rows={found}
        rowKey={([place]) => String(place)}
        columns={sheet.mayChange ? [editing, ...columns] : columns}
        empty={search ? words.nothingFound : t.noRows}
      />
      {edited && <RowDialog sheet={sheet} row={edited.row} onClose={() => edit(undefined)} />}
    </>
  );
}
