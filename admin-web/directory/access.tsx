import type { ReactElement } from 'react';
import { texts } from '../language/index.ts';
import { useMay } from '../shell/index.ts';
import { Page, TabbedLists } from '../ui/index.ts';
import { AddButton, Editor } from './editor.tsx';
import { EntryList } from './lists.tsx';
import { titles } from './pages.ts';
import { MakeToken, Tokens } from './tokens.tsx';
import { words } from './words.ts';

const t = texts({
  en: { about: 'People who log in through a group in LDAP need no entry, and are not listed.' },
  ru: { about: 'Тем, кто входит по группе LDAP, запись не нужна, и в списке их нет.' },
});

export default function Access(): ReactElement {
  const may = useMay();
  return (
    <Page title={titles.access} about={t.about}>
      <TabbedLists
        labels={{ admins: words.many.admins, tokens: words.many.tokens }}
        action={(tab) => may('administrator') && (tab === 'admins' ? <AddButton collection={tab} /> : <MakeToken />)}
      >
        {(tab, search) =>
          tab === 'admins' ? <EntryList collection={tab} search={search} /> : <Tokens search={search} />
        }
      </TabbedLists>
      <Editor />
    </Page>
  );
}
