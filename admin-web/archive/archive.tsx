import { Tabs } from '@mantine/core';
import type { ReactElement } from 'react';
import { useApi } from '../api/index.ts';
import { formatBytes } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Page } from '../ui/index.ts';
import { titles } from './pages.ts';
import { Replays } from './replays.tsx';
import { Rules } from './rules.tsx';
import { Search } from './search.tsx';
import { t } from './texts.ts';

const VIEWS = { messages: Search, replays: Replays, rules: Rules };

export default function Archive(): ReactElement {
  const [tab, setTab] = useQueryParameter('tab', 'messages');
  // Only an auditor of the whole node gets this, and the page does without.
  const { data } = useApi('GET /api/archived');
  return (
    <Page title={titles.archive} about={data && t.summary(data.messages, formatBytes(data.diskBytes))}>
      <Tabs value={tab} onChange={setTab} keepMounted={false}>
        <Tabs.List mb="md">
          {Object.entries(t.tabs).map(([value, label]) => (
            <Tabs.Tab key={value} value={value}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(VIEWS).map(([value, View]) => (
          <Tabs.Panel key={value} value={value}>
            <View />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
