import { ActionIcon, Group, Kbd, Select, Text, TextInput } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { IconLogout, IconSearch, IconServer2 } from '@tabler/icons-react';
import { useQueryClient } from '@tanstack/react-query';
import { type ReactElement, useRef } from 'react';
import { useLocation } from 'wouter';
import { api, type Schemas, useApi, withQuery } from '../api/index.ts';
import { notify, submitting } from '../ui/index.ts';
import classes from './layout.module.css';
import { useHref, useNode } from './place.tsx';
import { Preferences } from './preferences.tsx';
import { useWho } from './session.tsx';
import { t } from './texts.ts';

export function Tools(): ReactElement {
  const { kind, name } = useWho();
  const client = useQueryClient();
  const logOut = (): void => {
    api('DELETE /api/session').then(
      // The browser may keep this page for its Back button, so it is emptied first.
      () => client.resetQueries().then(() => location.replace('/console/')),
      (error: Error) => notify(error.message, 'bad'),
    );
  };
  return (
    <>
      {kind === 'admin' && <NodePicker />}
      <SearchBox />
      <Group gap={4} wrap="nowrap" ml="auto">
        <Preferences />
        <Text size="sm" fw={600} ml="sm" truncate maw={240}>
          {name}
        </Text>
        <ActionIcon variant="subtle" color="gray" aria-label={t.logOut} title={t.logOut} onClick={logOut}>
          <IconLogout size={18} />
        </ActionIcon>
      </Group>
    </>
  );
}

function reachable({ node, state, children }: Schemas['Node']): string[] {
  return state === 'legacy' ? [] : [node, ...children.flatMap(reachable)];
}

function NodePicker(): ReactElement {
  const own = useWho().node;
  const picked = useNode() ?? own;
  const [, navigate] = useLocation();
  const { data, refetch } = useApi('GET /api/nodes', { node: null });
  return (
    <Select
      className={classes.picker}
      aria-label={t.node}
      leftSection={<IconServer2 size={16} />}
      data={[...new Set([own, ...(data ? reachable(data) : []), picked])]}
      value={picked}
      searchable
      allowDeselect={false}
      onFocus={(event) => event.currentTarget.select()}
      onDropdownOpen={refetch}
      onChange={(node) => navigate(withQuery(`~${location.pathname}`, { node: node === own ? undefined : node }))}
    />
  );
}

function SearchBox(): ReactElement {
  const input = useRef<HTMLInputElement>(null);
  const [, navigate] = useLocation();
  const href = useHref();
  useHotkeys([['/', () => input.current?.focus(), { usePhysicalKeys: true }]]);
  return (
    <search className={classes.search}>
      <form
        onSubmit={submitting((_, element) => {
          const text = input.current?.value.trim();
          if (text) navigate(href('/search', { text }));
          element.reset();
        })}
      >
        <TextInput
          ref={input}
          type="search"
          aria-label={t.search}
          placeholder={t.search}
          leftSection={<IconSearch size={16} />}
          rightSection={<Kbd size="xs">/</Kbd>}
        />
      </form>
    </search>
  );
}
