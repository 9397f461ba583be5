import { IconArrowsSplit2, IconTable, IconTimeline, IconTransfer } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: { flows: 'Flows', tables: 'Tables', processes: 'Business processes', connectors: 'Connectors' },
  ru: { flows: 'Потоки', tables: 'Таблицы', processes: 'Бизнес-процессы', connectors: 'Коннекторы' },
});

const section = 'integration';

export const pages: PageEntry[] = [
  {
    path: '/flows',
    view: onDemand(() => import('./flows.tsx')),
    navigation: { label: titles.flows, icon: IconArrowsSplit2, section, order: 10 },
  },
  { path: '/flows/:address', view: onDemand(() => import('./flow.tsx')) },
  {
    path: '/tables',
    view: onDemand(() => import('./tables.tsx')),
    navigation: { label: titles.tables, icon: IconTable, section, order: 20 },
  },
  { path: '/tables/:name', view: onDemand(() => import('./table.tsx')) },
  {
    path: '/processes',
    view: onDemand(() => import('./processes.tsx')),
    navigation: { label: titles.processes, icon: IconTimeline, section, order: 30 },
  },
  { path: '/processes/:id', view: onDemand(() => import('./process.tsx')) },
  {
    path: '/connectors',
    view: onDemand(() => import('./connectors.tsx')),
    navigation: { label: titles.connectors, icon: IconTransfer, section, order: 40 },
  },
  { path: '/connectors/:collection/:name', view: onDemand(() => import('./connector.tsx')) },
];
