import type { ReactElement } from 'react';
import { useApi } from '../api/index.ts';
import { formatBytes } from '../language/index.ts';
import { Page, UrlTabs } from '../ui/index.ts';
import { titles } from './pages.ts';
import { Replays } from './replays.tsx';
import { Rules } from './rules.tsx';
import { Search } from './search.tsx';
import { t } from './texts.ts';

const VIEWS = { messages: <Search />, replays: <Replays />, rules: <Rules /> };

export default function Archive(): ReactElement {
  // Only an auditor of the whole node gets this, and the page does without.
  const { data } = useApi('GET /api/archived');
  return (
    <Page title={titles.archive} about={data && t.summary(data.messages, formatBytes(data.diskBytes))}>
      <UrlTabs labels={t.tabs}>{(tab) => VIEWS[tab]}</UrlTabs>
    </Page>
  );
}
