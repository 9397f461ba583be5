import type { ReactElement } from 'react';
import { useApi, usePages } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { To, useMay } from '../shell/index.ts';
import { Page, PagedList, TabbedLists } from '../ui/index.ts';
import { hasAddress } from './collections.ts';
import { AddButton, Editor } from './editor.tsx';
import { EntryList } from './lists.tsx';
import { titles } from './pages.ts';
import { StateBadge } from './state.tsx';
import { words } from './words.ts';

const t = texts({
  en: { about: "This node's directory, by the kind of entry", allActive: 'Nothing is held, suspended or in test' },
  ru: {
    about: 'Справочник этого узла по видам записей',
    allActive: 'Нет удержанных, заблокированных и тестовых адресов',
  },
});

/** These two have a page of their own. */
const { admins: _admins, tokens: _tokens, ...TABS } = words.many;

export default function Entries(): ReactElement {
  const may = useMay();
  const node = useApi('GET /api/whoami').data?.node;
  return (
    <Page title={titles.entries} about={t.about}>
      <TabbedLists
        labels={TABS}
        action={(tab) =>
          tab !== 'states' &&
          may('administrator') && <AddButton collection={tab} start={hasAddress(tab) ? `${node}.` : ''} />
        }
      >
        {(tab, search) =>
          tab === 'states' ? <States search={search} /> : <EntryList collection={tab} search={search} />
        }
      </TabbedLists>
      <Editor />
    </Page>
  );
}

function States({ search }: { search: string }): ReactElement {
  return (
    <PagedList
      label={words.many.states}
      pages={usePages('GET /api/states', { query: { search } })}
      rowKey={({ address }) => String(address)}
      empty={search ? words.nothingFound : t.allActive}
      columns={[
        {
          title: words.keys.address,
          cell: ({ address }) => (
            <To path="/directory" query={{ address }}>
              {address}
            </To>
          ),
        },
        { title: words.state, width: 160, cell: ({ state }) => <StateBadge state={state} /> },
        { title: words.reason, cell: ({ reason }) => reason },
      ]}
    />
  );
}
