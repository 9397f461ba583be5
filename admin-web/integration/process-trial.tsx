import { Alert, Button, Group, Stack, Text, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ApiError, api, useApi } from '../api/index.ts';
import { To, useMay, useNode } from '../shell/index.ts';
import { Columns, Facts, Failure, Panel, submitting, textOf } from '../ui/index.ts';
import classes from './integration.module.css';
import { grouped, hopOf } from './lanes.ts';
import { t } from './process-texts.ts';
import { cellOf, type Row, useSheet } from './sheet.ts';
import { pathOfEntry } from './stored.ts';

const HOPS_MAX = 32;
/** What a first message has, and the columns that it must equal. */
const HEADERS = {
  HSYS_ID: 'SYS_ID',
  JMSType: 'JMS_TYPE',
  HSender: 'SENDER',
  HReceiver: 'RECEIVER',
  HOrganization: 'ORGANIZATION',
  HROUTE_HOP_KEY: 'ROUTE_HOP_KEY',
};
const CARRIED = [...Object.keys(HEADERS), 'HBPID', 'HROUTE_HOP', 'HKey1', 'HKey2', 'HKey3'];

type Headers = Record<string, string | undefined>;

/** The node picks each row. The table only says which systems could ask for the next one. */
async function follow(first: Headers, rows: readonly Row[], node: string | undefined): Promise<Headers[]> {
  const ask = (route: 'GET /api/mars/getBp' | 'GET /api/mars/getMeta', query: Headers): Promise<Headers | undefined> =>
    api(route, { node, query }).then(
      (found) => ({ HSYS_ID: query.HSYS_ID, ...found }),
      (error) => (error instanceof ApiError && error.status === 404 ? undefined : Promise.reject(error)),
    );
  const hops: Headers[] = [];
  let found = await ask('GET /api/mars/getBp', first);
  while (found && hops.push(found) < HOPS_MAX) {
    const last: Headers = { HROUTE_HOP_KEY: first.HROUTE_HOP_KEY, ...found };
    const query = Object.fromEntries(CARRIED.map((name) => [name, last[name]]));
    const branch = first.HROUTE_HOP_KEY ?? '0';
    const next = rows.filter((row) => row.BP_ID === last.HBPID && hopOf(row) === Number(last.HROUTE_HOP));
    const systems = grouped([...next.filter((row) => row.ROUTE_HOP_KEY === branch), ...next], 'SYS_ID').keys();
    found = undefined;
    for (const system of systems) found ??= await ask('GET /api/mars/getMeta', { ...query, HSYS_ID: system });
  }
  return hops;
}

export function ProcessTrial({ rows, first }: { rows: readonly Row[]; first: Row | undefined }): ReactElement {
  const node = useNode();
  const { mutate, data, variables, error, isPending } = useMutation({
    mutationFn: (headers: Headers) => follow(headers, rows, node),
  });
  return (
    <Columns minWidth={440}>
      <div>
        <Panel title={t.headers}>
          <form
            onSubmit={submitting((form) =>
              mutate(Object.fromEntries(Object.keys(HEADERS).map((name) => [name, textOf(form, name)]))),
            )}
          >
            <Stack gap="sm">
              <Columns minWidth={200}>
                {Object.entries(HEADERS).map(([name, column]) => (
                  <TextInput
                    key={name}
                    name={name}
                    label={name}
                    defaultValue={cellOf(first, column)}
                    spellCheck={false}
                  />
                ))}
              </Columns>
              <Group gap="sm" wrap="nowrap">
                <Button type="submit" flex="none" loading={isPending}>
                  {t.follow}
                </Button>
                <Text size="xs" c="dimmed">
                  {t.trialAbout}
                </Text>
              </Group>
              <Failure error={error} />
              {data && <Routers headers={variables} />}
            </Stack>
          </form>
        </Panel>
      </div>
      {data && (
        <Panel title={t.way}>
          {data.map(({ HSYS_ID, HRoute_To, ...headers }, place) => (
            <details key={headers.HROUTE_HOP} className={classes.card} open={place === 0}>
              <summary>
                <b>{`${t.hop(String(Number(headers.HROUTE_HOP) - 1))}: ${HSYS_ID}`}</b> → {HRoute_To}
              </summary>
              <Facts of={Object.entries(headers)} />
            </details>
          ))}
          {data.length === 0 ? (
            <Alert color="yellow">{t.stock}</Alert>
          ) : (
            <Text size="sm">{data.length < HOPS_MAX ? t.end : t.cut}</Text>
          )}
        </Panel>
      )}
    </Columns>
  );
}

/** Leads to the trial of each flow that only routes, with these headers and a sender that may act as the system. */
function Routers({ headers: { JMSType, ...headers } }: { headers: Headers }): ReactElement {
  const may = useMay();
  const flows = useApi('GET /api/flow-summaries', { query: { limit: 1000 } }).data?.items ?? [];
  const actsAs = (row: Row): boolean =>
    cellOf(row, 'SYS_ID')
      .split(/\s*,\s*/)
      .includes(headers.HSYS_ID ?? '');
  const from = useSheet('mars-systems').data?.rows.find(actsAs)?.ADDRESS;
  const properties = Object.entries(headers)
    .flatMap(([name, value]) => (value ? `${name}: ${JSON.stringify(value)}` : []))
    .join('\n');
  return (
    <>
      {flows
        .filter(({ address, steps }) => steps.join() === 'process,finish' && may('administrator', address))
        .map(({ address }) => (
          <To
            key={address}
            path={pathOfEntry('flows', address)}
            query={{ tab: 'try', type: JMSType, from, properties }}
          >
            {`${t.withBody} ${address}`}
          </To>
        ))}
    </>
  );
}
