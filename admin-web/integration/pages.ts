import { IconArrowsSplit2, IconTable, IconTimeline, IconTransfer } from '@tabler/icons-react';
import { lazy } from 'react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';

export const titles = texts({
  en: { flows: 'Flows', tables: 'Tables', processes: 'Business processes', connectors: 'Connectors' },
  ru: { flows: 'Потоки', tables: 'Таблицы', processes: 'Бизнес-процессы', connectors: 'Коннекторы' },
});

const section = 'integration';

export const pages: PageEntry[] = [
  {
    path: '/flows',
    view: lazy(() => import('./flows.tsx')),
    navigation: { label: titles.flows, icon: IconArrowsSplit2, section, order: 10 },
  },
  { path: '/flows/:address', view: lazy(() => import('./flow.tsx')) },
  {
    path: '/tables',
    view: lazy(() => import('./tables.tsx')),
    navigation: { label: titles.tables, icon: IconTable, section, order: 20 },
  },
  { path: '/tables/:name', view: lazy(() => import('./table.tsx')) },
  {
    path: '/processes',
    view: lazy(() => import('./processes.tsx')),
    navigation: { label: titles.processes, icon: IconTimeline, section, order: 30 },
  },
  { path: '/processes/:id', view: lazy(() => import('./process.tsx')) },
  {
    path: '/connectors',
    view: lazy(() => import('./connectors.tsx')),
    navigation: { label: titles.connectors, icon: IconTransfer, section, order: 40 },
  },
  { path: '/connectors/:collection/:name', view: lazy(() => import('./connector.tsx')) },
];
