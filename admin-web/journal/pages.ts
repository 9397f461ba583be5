import { IconListSearch, IconRoute } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: { journal: 'Journal', probe: 'Route check' },
  ru: { journal: 'Журнал', probe: 'Проверка маршрута' },
});

export const pages: PageEntry[] = [
  {
    path: '/journal',
    view: onDemand(() => import('./journal.tsx')),
    navigation: { label: titles.journal, icon: IconListSearch, section: 'messages', order: 10 },
  },
  {
    path: '/probe',
    view: onDemand(() => import('./probe.tsx')),
    navigation: { label: titles.probe, icon: IconRoute, section: 'network', order: 40 },
  },
  { path: '/trace/:id', view: onDemand(() => import('./trace.tsx')), audience: 'both' },
  { path: '/search', view: onDemand(() => import('./search.tsx')), audience: 'both' },
];
