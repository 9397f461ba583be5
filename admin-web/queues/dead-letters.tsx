import { Anchor, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { useApi, usePages } from '../api/index.ts';
import { formatNumber } from '../language/index.ts';
import { useMay, useQueryParameter } from '../shell/index.ts';
import { List, Loaded, Page, Panel, RefreshButton } from '../ui/index.ts';
import { Messages } from './messages.tsx';
import { titles } from './pages.ts';
import { DEAD_LETTERS } from './source.ts';
import { t } from './texts.ts';

export default function DeadLetters(): ReactElement {
  const [reason, setReason] = useQueryParameter('reason');
  const [selector] = useQueryParameter('selector');
  // Neither is live, as each may have to read through many messages.
  const query = useApi('GET /api/dead-letters/reasons');
  const pages = usePages(
    'GET /api/dead-letters',
    { query: { reason, selector: selector.trim(), content: false, limit: 50 } },
    { keep: false },
  );
  const may = useMay();
  const { items = [], counted, complete } = query.data ?? {};
  const total = reason ? items.find((item) => item.reason === reason)?.count : counted;
  return (
    <Page title={titles.dead} about={t.deadAbout} actions={<RefreshButton />}>
      <Panel
        title={t.reasons}
        actions={
          reason && (
            <Anchor component="button" size="sm" onClick={() => setReason(null)}>
              {t.anyReason}
            </Anchor>
          )
        }
      >
        <Loaded query={query}>
          {(reasons) => (
            <>
              <List
                label={t.reason}
                rows={reason ? [{ reason, count: total ?? 0 }] : reasons.items}
                rowKey={(item) => item.reason}
                empty={t.noDead}
                maxHeight={260}
                columns={[
                  {
                    title: t.reason,
                    cell: (item) => (
                      <Anchor component="button" inherit ta="start" lang="en" onClick={() => setReason(item.reason)}>
                        {item.reason}
                      </Anchor>
                    ),
                  },
                  { title: t.messages, width: 120, numeric: true, cell: ({ count }) => formatNumber(count) },
                ]}
              />
              {!reasons.complete && (
                <Text size="xs" c="dimmed">
                  {t.partly(reasons.counted)}
                </Text>
              )}
            </>
          )}
        </Loaded>
      </Panel>
      {counted !== 0 && (
        <Messages
          key={`${reason} ${selector}`}
          queue={DEAD_LETTERS}
          pages={pages}
          total={complete ? total : undefined}
          reason={reason || undefined}
          mayRead={may('readBodies')}
          verbs={may('operator') ? ['retry', 'move', 'purge'] : []}
        />
      )}
    </Page>
  );
}
