import { IconListSearch, IconRoute } from '@tabler/icons-react';
import { lazy } from 'react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';

export const titles = texts({
  en: { journal: 'Journal', probe: 'Route check' },
  ru: { journal: 'Журнал', probe: 'Проверка маршрута' },
});

export const pages: PageEntry[] = [
  {
    path: '/journal',
    view: lazy(() => import('./journal.tsx')),
    navigation: { label: titles.journal, icon: IconListSearch, section: 'messages', order: 10 },
  },
  {
    path: '/probe',
    view: lazy(() => import('./probe.tsx')),
    navigation: { label: titles.probe, icon: IconRoute, section: 'network', order: 40 },
  },
  { path: '/trace/:id', view: lazy(() => import('./trace.tsx')), audience: 'both' },
  { path: '/search', view: lazy(() => import('./search.tsx')), audience: 'both' },
];
