import { Group } from '@mantine/core';
import type { ReactElement } from 'react';
import type { Schemas } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { To, useMay, usePathParameter, useQueryParameter } from '../shell/index.ts';
import { type Column, List, Loaded, Page, Panel } from '../ui/index.ts';
import { Badges, Remove, ViewButton } from './actions.tsx';
import { CodeField } from './code.tsx';
import { Condition, countColumns } from './conditions.tsx';
import { ConnectorEditor, kindOf } from './connector-editor.tsx';
import { t } from './connector-texts.ts';
import { useStored } from './stored.ts';
import { toYaml } from './yaml.ts';

type End = Schemas['ConnectorEnd'];

const COLUMNS: Column<End>[] = [
  { title: words.keys.name, cell: ({ remote, connector }) => remote ?? connector },
  { title: t.direction, width: 130, cell: ({ direction }) => t.directions[direction] },
  { title: words.state, width: '34%', cell: (end) => <Condition of={end} /> },
  ...countColumns<End>((end) => end),
];

export default function Connector(): ReactElement {
  const collection = usePathParameter('collection') === 'services' ? 'services' : 'connectors';
  const name = usePathParameter('name');
  const [edit] = useQueryParameter('edit');
  const stored = useStored(collection, name, { live: true });
  const may = useMay();
  const { entry, tag } = stored.data ?? {};
  if (edit && entry) return <ConnectorEditor key={name} kind={kindOf(entry)} stored={stored.data} />;
  const about = entry && (
    <Group gap="md">
      <span>{t.kinds[kindOf(entry)]}</span>
      {entry.status ? (
        <To path="/queues" query={{ kind: collection.slice(0, -1), search: name }}>
          {t.queues}
        </To>
      ) : (
        <span>{`/services/${name}`}</span>
      )}
      <Badges of={entry} />
    </Group>
  );
  const actions = entry?.fromConfig === false && may('administrator') && (
    <>
      <Remove collection={collection} name={name} tag={tag} />
      <ViewButton query={{ edit: 'true' }}>{words.edit}</ViewButton>
    </>
  );
  return (
    <Page title={name} about={about} actions={actions}>
      <Loaded query={stored}>
        {(read) => (
          <>
            {read.entry.status && (
              <List
                label={t.ends}
                rows={read.entry.status.ends}
                columns={COLUMNS}
                rowKey={({ direction, remote }) => `${direction} ${remote}`}
                empty={t.noEnds}
              />
            )}
            <Panel title={t.definition}>
              <CodeField label={t.definition} text={toYaml(read.entry)} />
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}
