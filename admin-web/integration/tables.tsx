import { TextInput } from '@mantine/core';
import type { ReactElement } from 'react';
import { useLocation } from 'wouter';
import { useAction, usePages } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { formatNumber } from '../language/index.ts';
import { To, useHref, useMay, useQueryParameter } from '../shell/index.ts';
import { Filter, FormButton, Page, PagedList, textOf } from '../ui/index.ts';
import { Badges } from './actions.tsx';
import { titles } from './pages.ts';
import { pathOfEntry } from './stored.ts';
import { t } from './table-texts.ts';

export default function Tables(): ReactElement {
  const [search] = useQueryParameter('search');
  const pages = usePages('GET /api/table-summaries', { query: { search } });
  return (
    <Page title={titles.tables} about={t.about} actions={useMay()('administrator') && <AddTable />}>
      <Filter parameter="search" aria-label={words.search} placeholder={words.search} w={320} />
      <PagedList
        label={titles.tables}
        pages={pages}
        rowKey={({ name }) => name}
        empty={search ? words.nothingFound : t.none}
        columns={[
          { title: words.keys.name, cell: ({ name }) => <To path={pathOfEntry('tables', name)}>{name}</To> },
          { title: t.key, cell: ({ key }) => key.join(', ') },
          { title: t.rows, width: 100, numeric: true, cell: ({ rows }) => formatNumber(rows) },
          { title: words.keys.owner, cell: (table) => <Badges of={table}>{table.owner}</Badges> },
        ]}
      />
    </Page>
  );
}

function AddTable(): ReactElement {
  const { mutateAsync } = useAction('POST /api/tables');
  const [, navigate] = useLocation();
  const href = useHref();
  const add = async (form: FormData): Promise<void> => {
    const key = (textOf(form, 'key') ?? '').split(/\s*,\s*/);
    const { name } = await mutateAsync({ body: { name: textOf(form, 'name') ?? '', key } });
    navigate(href(pathOfEntry('tables', name)));
  };
  return (
    <FormButton label={t.add} title={t.add} action={words.save} onSubmit={add}>
      <TextInput name="name" label={words.keys.name} required data-autofocus />
      <TextInput name="key" label={t.key} description={t.keyHint} required />
    </FormButton>
  );
}
