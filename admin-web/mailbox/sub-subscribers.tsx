import { Button, Group } from '@mantine/core';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { usePages } from '../api/index.ts';
import { AddButton, Editor, RemoveButton, StateBadge, show, useEditorHref, words } from '../directory/index.ts';
import { texts } from '../language/index.ts';
import { useWho } from '../shell/index.ts';
import { Page, PagedList } from '../ui/index.ts';
import { titles } from './pages.ts';

const t = texts({
  en: {
    about:
      'Addresses below your own, each with its own password and inbox, and at most your rights. Their messages no longer come to you.',
    empty: 'You have made none',
    actions: 'Actions',
  },
  ru: {
    about:
      'Адреса внутри вашего, каждый со своим паролем и входящими, с правами не шире ваших. Их сообщения больше не приходят вам.',
    empty: 'Вы пока никого не создали',
    actions: 'Действия',
  },
});

const ITEMS_SHOWN_MAX = 3;

export default function SubSubscribers(): ReactElement {
  const editorHref = useEditorHref();
  return (
    <Page
      title={titles.subs}
      about={t.about}
      actions={<AddButton collection="subscribers" start={`${useWho().name}.`} />}
    >
      <PagedList
        label={titles.subs}
        pages={usePages('GET /api/subscribers')}
        rowKey={({ address }) => address}
        empty={t.empty}
        columns={[
          { title: words.keys.address, cell: ({ address }) => address },
          { title: words.keys.owner, cell: ({ owner }) => owner },
          { title: words.keys.contacts, cell: (entry) => show(entry, 'contacts', ITEMS_SHOWN_MAX) },
          {
            title: words.state,
            width: 140,
            cell: ({ effectiveState = 'active' }) => <StateBadge state={effectiveState} />,
          },
          {
            title: t.actions,
            width: 210,
            cell: ({ address }) => (
              <Group gap="xs">
                <Button
                  variant="default"
                  size="compact-sm"
                  component={Link}
                  href={editorHref('edit', 'subscribers', address)}
                >
                  {words.edit}
                </Button>
                <RemoveButton collection="subscribers" name={address} size="compact-sm" />
              </Group>
            ),
          },
        ]}
      />
      <Editor />
    </Page>
  );
}
