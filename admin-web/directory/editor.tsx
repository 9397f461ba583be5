import { Button, Drawer } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactElement, type ReactNode, useState } from 'react';
import { Link, useLocation, useSearch } from 'wouter';
import { respond, withQuery } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { useHref, useNode, useQueryParameter, useWho } from '../shell/index.ts';
import { Loaded, notify } from '../ui/index.ts';
import { ChildConfig } from './child-config.tsx';
import { type Collection, type Entry, isCollection, NAME_KEYS, nameOf, placeOf, routesOf } from './collections.ts';
import { type Editing, Form } from './form.tsx';
import { LAYOUTS } from './layouts.ts';
import { randomText } from './secrets.tsx';
import { words } from './words.ts';

const t = texts({
  en: { saved: (name: string) => `${name} is saved` },
  ru: { saved: (name) => `${name}: сохранено` },
});

/** Gives the URL that opens the `Editor` over this view. To add an entry, `name` is how its name begins. */
export function useEditorHref(): (verb: 'add' | 'edit', collection: Collection, name?: string) => string {
  // The router's own copy of the URL is decoded in part, so it serves only to learn of a change.
  useLocation();
  useSearch();
  const query = Object.fromEntries(new URLSearchParams(location.search));
  return (verb, collection, name) => withQuery(`~${location.pathname}`, { ...query, [verb]: collection, name });
}

export function AddButton({ collection, start }: { collection: Collection; start?: string }): ReactElement {
  return (
    <Button component={Link} href={useEditorHref()('add', collection, start)}>
      {words.add[collection]}
    </Button>
  );
}

/** The form that the URL asks for, if any. */
export function Editor(): ReactNode {
  const [added, setAdded] = useQueryParameter('add');
  const [edited, setEdited] = useQueryParameter('edit');
  const [name, setName] = useQueryParameter('name');
  const [, navigate] = useLocation();
  const [child, setChild] = useState<{ entry: Entry; isNew: boolean }>();
  const href = useHref();
  const { kind } = useWho();
  const collection = added || edited;
  const isNew = added !== '';
  const close = (): void => {
    for (const set of [setAdded, setEdited, setName]) set(null);
  };
  const showEntry = (saved: Collection, entry: Entry): void => {
    const { path, query } = placeOf({ collection: saved, name: nameOf(saved, entry) });
    navigate(href(path, query), { replace: true });
  };
  const onSaved = (entry: Entry, saved: Collection): void => {
    notify(t.saved(nameOf(saved, entry)));
    close();
    // Another page has an editor of its own, so to go there now would lose the config and its passwords.
    if (saved === 'children' && (isNew || entry.password)) setChild({ entry, isNew });
    else if (isNew && kind === 'admin') showEntry(saved, entry);
  };
  const closeConfig = (): void => {
    setChild(undefined);
    if (child?.isNew) showEntry('children', child.entry);
  };
  const editing = isCollection(collection) && { collection, onSaved, onClose: close };
  return (
    <>
      {child && <ChildConfig child={child.entry} isNew={child.isNew} onClose={closeConfig} />}
      {editing && (
        <Drawer
          key={`${added} ${edited} ${name}`}
          opened
          size={620}
          closeOnClickOutside={false}
          onClose={close}
          title={isNew ? words.add[editing.collection] : `${words.one[editing.collection]} ${name}`}
        >
          {isNew ? <Form {...editing} first={blank(editing.collection, name)} /> : <Stored {...editing} name={name} />}
        </Drawer>
      )}
    </>
  );
}

function blank(collection: Collection, name: string): Entry {
  return {
    [NAME_KEYS[collection]]: name,
    ...(LAYOUTS[collection].login && { password: randomText() }),
    ...(collection === 'admins' && { roles: [{ role: 'auditor' }] }),
    ...((collection === 'queues' || collection === 'topics') && { readers: [] }),
  };
}

/** Reads the entry once, so that its tag stands for what the form began with. */
function Stored({ name, ...editing }: Editing & { name: string }): ReactElement {
  const request = { params: { address: name }, node: useNode() };
  const stored = useQuery({
    queryKey: ['edited', editing.collection, request],
    async queryFn() {
      const response = await respond(routesOf(editing.collection).read, request);
      return { first: (await response.json()) as Entry, tag: response.headers.get('ETag') ?? '*' };
    },
    staleTime: 'static',
    gcTime: 0,
  });
  return <Loaded query={stored}>{(read) => <Form {...editing} {...read} />}</Loaded>;
}
