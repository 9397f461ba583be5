import { Button, Group, Title } from '@mantine/core';
import { type ReactElement, type ReactNode, useState } from 'react';
import { usePathParameter } from '../shell/index.ts';
import { Empty, Loaded, Page, Panel, Status, UrlTabs } from '../ui/index.ts';
import classes from './integration.module.css';
import { hopOf, isWorking, type Lane, lanesOf } from './lanes.ts';
import { titles } from './pages.ts';
import { t } from './process-texts.ts';
import { ProcessTrial } from './process-trial.tsx';
import { RowDialog } from './row-dialog.tsx';
import { type Row, type Sheet, useSheet } from './sheet.ts';
import { EditRowButton } from './table.tsx';

type Edited = { row?: Row; start?: Row };

export default function Process(): ReactElement {
  const id = usePathParameter('id');
  const [edited, edit] = useState<Edited>();
  return (
    <Page title={id} about={titles.processes}>
      <Loaded query={useSheet('mars-processes')}>
        {(sheet) => {
          const rows = sheet.rows.filter((row) => row.BP_ID === id);
          const lanes = lanesOf(rows);
          if (!lanes[0]) return <Empty>{t.missing}</Empty>;
          const first = lanes[0].hops[0];
          return (
            <UrlTabs labels={{ diagram: t.diagram, try: t.trial }}>
              {(tab) =>
                tab === 'try' ? (
                  <ProcessTrial rows={sheet.rows} first={first} />
                ) : (
                  <Panel>
                    {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
                    <section className={`${classes.diagram} ${classes.lanes}`} aria-label={t.diagram} tabIndex={0}>
                      {lanes.map((lane) => (
                        <Branch key={`${lane.organization} ${lane.branch}`} sheet={sheet} lane={lane} edit={edit} />
                      ))}
                    </section>
                    {edited && <RowDialog sheet={sheet} {...edited} onClose={() => edit(undefined)} />}
                  </Panel>
                )
              }
            </UrlTabs>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Branch({ sheet, lane, edit }: { sheet: Sheet; lane: Lane; edit(edited: Edited): void }): ReactElement {
  const { organization, branch, hops } = lane;
  const last = hops.at(-1) as Row;
  const next = String(hopOf(last) + 1);
  const start = {
    ...last,
    SYS_ID: '',
    ROUTE_TO: '',
    KEY1: '',
    KEY2: '',
    KEY3: '',
    ROUTE_HOP: next,
    TRANS_HOP: next,
    ROUTE_HOP_KEY: branch,
  };
  const reached = new Set([-1, ...hops.filter(isWorking).map(hopOf)]);
  return (
    <section aria-label={`${t.branch(branch)}, ${organization}`}>
      <div className={classes.card} data-kind="end">
        <Title order={2} size="h6">
          {t.branch(branch)}
        </Title>
        <small>{organization}</small>
      </div>
      <ol className={classes.spine}>
        {[...hops.entries()].map(([place, row]) => (
          <Hop
            key={place}
            row={row}
            action={sheet.mayChange && <EditRowButton sheet={sheet} row={row} onClick={() => edit({ row })} />}
          >
            {branch && !row.ROUTE_HOP_KEY && <Status tone="neutral">{t.shared}</Status>}
            {branch && !reached.has(hopOf(row) - 1) && <Status tone="warning">{t.gap(hopOf(row) - 1)}</Status>}
          </Hop>
        ))}
      </ol>
      {sheet.mayChange && (
        <Button fullWidth mt="sm" size="xs" variant="default" onClick={() => edit({ start })}>
          {t.addHop}
        </Button>
      )}
    </section>
  );
}

function Hop({ row, action, children }: { row: Row; action: ReactNode; children: ReactNode }): ReactElement {
  const keys = [row.KEY1, row.KEY2, row.KEY3].filter(Boolean).join(', ');
  const parties = (row.SENDER || row.RECEIVER) && `${row.SENDER ?? ''} → ${row.RECEIVER ?? ''}`;
  return (
    <li>
      <div className={classes.card} data-kind={isWorking(row) ? undefined : 'off'}>
        <Group gap={6} justify="space-between" wrap="nowrap" align="flex-start">
          <Group gap={6}>
            <b>{`${t.hop(row.ROUTE_HOP ?? '')}: ${row.SYS_ID}`}</b>
            {!isWorking(row) && <Status tone="neutral">{t.off}</Status>}
            {children}
          </Group>
          {action}
        </Group>
        <small>{[row.DESCR, parties, row.JMS_TYPE, keys].filter(Boolean).join(' · ')}</small>
        <code>→ {row.ROUTE_TO}</code>
        {row.FAULT_ROUTE_TO && <small>{`${t.onFault} → ${row.FAULT_ROUTE_TO}`}</small>}
      </div>
    </li>
  );
}
