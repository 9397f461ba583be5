import { Alert, Group, Text, Textarea, TextInput } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Answer, type Schemas, useAction, useApi } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { formatDateTime, formatNumber } from '../language/index.ts';
import { pathOf, To, useMay, usePathParameter, useQueryParameter } from '../shell/index.ts';
import { Columns, Figure, FormButton, Loaded, notify, Page, Panel, textOf, UrlTabs } from '../ui/index.ts';
import { Badges, Remove, ViewButton } from './actions.tsx';
import { CodeField } from './code.tsx';
import { Diagram } from './diagram.tsx';
import { FlowEditor } from './flow-editor.tsx';
import { t } from './flow-texts.ts';
import { useStored } from './stored.ts';
import { Trial } from './trial.tsx';
import { Versions } from './versions.tsx';
import { parseProperties, toYaml } from './yaml.ts';

export default function Flow(): ReactElement {
  const address = usePathParameter('address');
  const [edit] = useQueryParameter('edit');
  const stored = useStored('flows', address);
  const status = useApi('GET /api/flows/{address}/status', { params: { address } }, { live: true });
  const may = useMay();
  if (edit && stored.data) return <FlowEditor key={address} stored={stored.data} />;
  const { entry: flow, tag } = stored.data ?? {};
  const mayChange = may('administrator', address) && flow?.fromConfig === false;
  const about = flow && (
    <Group gap="md">
      {status.data && <span>{t.version(status.data.version)}</span>}
      {status.data?.nextStart && <span>{`${t.nextStart}: ${formatDateTime(status.data.nextStart)}`}</span>}
      {flow.owner && <span>{[flow.owner, ...(flow.contacts ?? [])].join(', ')}</span>}
      <To path={pathOf`/queues/flow/${address}`}>{t.queue}</To>
      <Badges of={flow} />
    </Group>
  );
  const actions = (
    <>
      {flow?.triggers?.[0] && may('operator', address) && <Start flow={flow} />}
      {mayChange && <Remove collection="flows" name={address} tag={tag} />}
      {mayChange && <ViewButton query={{ edit: 'true' }}>{words.edit}</ViewButton>}
    </>
  );
  return (
    <Page title={flow?.address ?? address} about={about} actions={actions}>
      <Loaded query={stored}>
        {({ entry }) => (
          <>
            <Loaded query={status}>{(read) => <Counts status={read} />}</Loaded>
            <UrlTabs labels={{ ...t.tabs, ...(may('administrator', address) && { try: t.trial }) }}>
              {(tab) => {
                if (tab === 'source') return <CodeField label={t.tabs.source} text={toYaml(entry)} />;
                if (tab === 'versions') return <Versions flow={entry} tag={tag} mayChange={mayChange} />;
                if (tab === 'try') return <Trial flow={address} />;
                return (
                  <Panel>
                    <Diagram flow={entry} />
                  </Panel>
                );
              }}
            </UrlTabs>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Counts({ status }: { status: Answer<'GET /api/flows/{address}/status'> }): ReactElement {
  const { hindrance, lastFault } = status;
  return (
    <>
      <Columns minWidth={130}>
        {(Object.keys(t.counts) as (keyof typeof t.counts)[]).map((count) => (
          <Figure key={count} label={t.counts[count]}>
            {formatNumber(status[count])}
          </Figure>
        ))}
      </Columns>
      {hindrance && (
        <Alert color="yellow" title={t.hindered}>
          <span lang="en">{hindrance}</span>
        </Alert>
      )}
      {lastFault && (
        <Alert color="red" title={`${t.lastFault}: ${formatDateTime(lastFault.at)}`}>
          <span lang="en">{lastFault.reason}</span>
        </Alert>
      )}
    </>
  );
}

/** Only a flow with `on: operator` takes a message of the operator's own. */
function Start({ flow: { address, triggers } }: { flow: Schemas['Flow'] }): ReactElement {
  const { mutateAsync } = useAction('POST /api/flows/{address}/start');
  const own = triggers?.find(({ on }) => on === 'operator');
  const start = async (form: FormData): Promise<void> => {
    const properties = parseProperties(textOf(form, 'properties') ?? '', 'failsafe');
    const body = { type: textOf(form, 'type'), text: String(form.get('text') ?? '') || undefined, properties };
    notify(t.started((await mutateAsync({ params: { address }, body })).id));
  };
  return (
    <FormButton label={t.start} title={t.startTitle(address)} action={t.start} onSubmit={start}>
      <Text size="sm">{t.startAbout}</Text>
      {own && (
        <>
          <TextInput name="type" label={t.type} defaultValue={own.type} />
          <Textarea name="text" label={t.text} rows={4} defaultValue={own.text} />
          <Textarea name="properties" label={t.properties} description={t.propertiesHint} />
        </>
      )}
    </FormButton>
  );
}
