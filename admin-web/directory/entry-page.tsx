import type { ReactElement } from 'react';
import { Redirect, useLocation } from 'wouter';
import { To, useHref, usePathParameter } from '../shell/index.ts';
import { Page } from '../ui/index.ts';
import { isCollection } from './collections.ts';
import { Editor } from './editor.tsx';
import { EntryPanels } from './entry.tsx';
import { words } from './words.ts';

/** For the entries whose names are no addresses. */
export default function EntryPage(): ReactElement {
  const collection = usePathParameter('collection') || 'admins';
  const name = usePathParameter('name');
  const [, navigate] = useLocation();
  const href = useHref();
  if (!isCollection(collection)) return <Redirect to={href('/entries')} replace />;
  const list = { path: collection === 'admins' ? '/access' : '/entries', query: { tab: collection } };
  return (
    <Page title={name} about={<To {...list}>← {words.many[collection]}</To>}>
      <EntryPanels
        key={`${collection} ${name}`}
        collection={collection}
        name={name}
        onRemoved={() => navigate(href(list.path, list.query))}
      />
      <Editor />
    </Page>
  );
}
