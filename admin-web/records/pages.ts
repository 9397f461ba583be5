import { IconShieldCheck, IconTimelineEvent } from '@tabler/icons-react';
import { lazy } from 'react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';

export const titles = texts({
  en: { events: 'Events', audit: 'Audit' },
  ru: { events: 'События', audit: 'Аудит' },
});

export const pages: PageEntry[] = [
  {
    path: '/events',
    view: lazy(() => import('./events.tsx')),
    navigation: { label: titles.events, icon: IconTimelineEvent, section: 'records', order: 10 },
  },
  {
    path: '/audit',
    view: lazy(() => import('./audit.tsx')),
    navigation: { label: titles.audit, icon: IconShieldCheck, section: 'records', order: 20 },
  },
];
