import { Button, Menu } from '@mantine/core';
import { IconChevronDown, IconSearch } from '@tabler/icons-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { useApi } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { isUnder, useMay, useQueryParameter } from '../shell/index.ts';
import { Filter, Loaded, Page, Panel } from '../ui/index.ts';
import { Address } from './address.tsx';
import { hasAddress, ICONS } from './collections.ts';
import classes from './directory.module.css';
import { AddButton, Editor, useEditorHref } from './editor.tsx';
import { titles } from './pages.ts';
import { Tree } from './tree.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    about: (node: string) => `The addresses that ${node} knows`,
    find: 'Address, login or owner',
    other: 'Add other',
  },
  ru: {
    about: (node) => `Адреса, известные узлу ${node}`,
    find: 'Адрес, логин или владелец',
    other: 'Добавить другое',
  },
});

const OTHERS = ['groups', 'aliases', 'routes', 'children', 'queues', 'topics'] as const;

export default function Hierarchy(): ReactElement {
  const who = useApi('GET /api/whoami');
  const node = who.data?.node ?? '';
  const home = who.data?.roles.every(({ branch }) => branch && isUnder(branch, node))
    ? who.data.roles[0]?.branch
    : node;
  const [asked] = useQueryParameter('address');
  const [search] = useQueryParameter('search');
  const address = (asked || (home ?? node)).trim().toUpperCase().replace(':', '.');
  return (
    <Page
      title={titles.directory}
      about={node && t.about(node)}
      actions={useMay()('administrator') && <Adding below={address} />}
    >
      <Loaded query={who}>
        {() => (
          <div className={classes.browser}>
            <Panel>
              <Filter
                parameter="search"
                aria-label={words.search}
                placeholder={t.find}
                leftSection={<IconSearch size={16} />}
              />
              <Tree picked={address} search={search} />
            </Panel>
            <Address key={address} address={address} node={node} />
          </div>
        )}
      </Loaded>
      <Editor />
    </Page>
  );
}

/** A new entry begins in the picked branch, or beside the picked entry. */
function Adding({ below }: { below: string }): ReactElement {
  const editorHref = useEditorHref();
  const place = useApi('GET /api/hierarchy', { query: { branch: below, limit: 1 } }).data?.branch;
  const start = place?.entry ? below.replace(/[^.]*$/, '') : `${below}.`;
  return (
    <>
      <AddButton collection="subscribers" start={start} />
      <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
        <Menu.Target>
          <Button variant="default" rightSection={<IconChevronDown size={16} />}>
            {t.other}
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {OTHERS.map((collection) => {
            const Icon = ICONS[collection];
            const href = editorHref('add', collection, hasAddress(collection) ? start : '');
            return (
              <Menu.Item key={collection} component={Link} href={href} leftSection={<Icon size={16} />}>
                {words.one[collection]}
              </Menu.Item>
            );
          })}
        </Menu.Dropdown>
      </Menu>
    </>
  );
}
