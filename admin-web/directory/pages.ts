import { IconFileSpreadsheet, IconHierarchy2, IconListDetails, IconShieldLock } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: { directory: 'Hierarchy', entries: 'Entries', access: 'Admins and tokens', transfer: 'Import and export' },
  ru: { directory: 'Иерархия', entries: 'Записи', access: 'Доступ и токены', transfer: 'Импорт и экспорт' },
});

const section = 'directory';

export const pages: PageEntry[] = [
  {
    path: '/directory',
    view: onDemand(() => import('./hierarchy.tsx')),
    navigation: { label: titles.directory, icon: IconHierarchy2, section, order: 10 },
  },
  {
    path: '/entries',
    view: onDemand(() => import('./entries.tsx')),
    navigation: { label: titles.entries, icon: IconListDetails, section, order: 20 },
  },
  { path: '/entries/:collection/:name', view: onDemand(() => import('./entry-page.tsx')) },
  {
    path: '/access',
    view: onDemand(() => import('./access.tsx')),
    navigation: { label: titles.access, icon: IconShieldLock, section, order: 30 },
  },
  { path: '/access/:name', view: onDemand(() => import('./entry-page.tsx')) },
  {
    path: '/import',
    view: onDemand(() => import('./transfer.tsx')),
    navigation: { label: titles.transfer, icon: IconFileSpreadsheet, section, order: 40 },
  },
];
