import { Anchor, Group, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Schemas, useAction, useApi } from '../api/index.ts';
import { formatDateTime } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Columns, ConfirmButton, List, Loaded, notify, Panel, Status } from '../ui/index.ts';
import { CodeField, linesNotIn } from './code.tsx';
import { t } from './flow-texts.ts';
import { ifMatch } from './stored.ts';
import { toYaml } from './yaml.ts';

interface Props {
  flow: Schemas['Flow'];
  tag: string | undefined;
  mayChange: boolean;
}

export function Versions(props: Props): ReactElement {
  const [asked, pick] = useQueryParameter('version');
  const versions = useApi('GET /api/flows/{address}/versions', { params: { address: props.flow.address } });
  return (
    <Loaded query={versions}>
      {({ items }) => {
        const [current, ...earlier] = items;
        const picked = earlier.find(({ version }) => String(version) === asked) ?? earlier[0];
        return (
          <>
            <List
              label={t.tabs.versions}
              rows={items}
              maxHeight={190}
              rowKey={({ version }) => String(version)}
              columns={[
                {
                  title: t.tabs.versions,
                  cell: (row) =>
                    row === current ? (
                      <Group gap="xs">
                        {t.version(row.version)}
                        <Status tone="good">{t.current}</Status>
                      </Group>
                    ) : (
                      <Anchor
                        component="button"
                        inherit
                        fw={row === picked ? 700 : undefined}
                        aria-pressed={row === picked}
                        onClick={() => pick(String(row.version))}
                      >
                        {t.version(row.version)}
                      </Anchor>
                    ),
                },
                { title: t.made, cell: ({ at }) => formatDateTime(at) },
                { title: t.steps, width: 100, numeric: true, cell: ({ steps }) => steps },
              ]}
            />
            {picked ? <Comparison {...props} version={picked.version} /> : <Text c="dimmed">{t.onlyVersion}</Text>}
          </>
        );
      }}
    </Loaded>
  );
}

function Comparison({ flow, tag, mayChange, version }: Props & { version: number }): ReactElement {
  const params = { address: flow.address, version };
  const earlier = useApi('GET /api/flows/{address}/versions/{version}', { params });
  const { mutateAsync } = useAction('POST /api/flows/{address}/versions/{version}/restore');
  const restore = mayChange && (
    <ConfirmButton
      title={t.restoreTitle(version)}
      loss={t.restoreLoss}
      action={t.restore}
      color="blue"
      button={{ color: 'blue', size: 'compact-xs' }}
      onConfirm={async () => notify(t.restored((await mutateAsync({ params, headers: ifMatch(tag) })).version))}
    />
  );
  return (
    <Loaded query={earlier}>
      {(read) => {
        const [before, now] = [toYaml(read.flow), toYaml(flow)];
        return (
          <Columns>
            <Panel title={t.version(version)} actions={restore}>
              <CodeField label={t.version(version)} text={before} marked={linesNotIn(before, now)} />
            </Panel>
            <Panel title={t.current}>
              <CodeField label={t.current} text={now} tone="good" marked={linesNotIn(now, before)} />
            </Panel>
          </Columns>
        );
      }}
    </Loaded>
  );
}
