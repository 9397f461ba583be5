import { IconShieldCheck, IconTimelineEvent } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: { events: 'Events', audit: 'Audit' },
  ru: { events: 'События', audit: 'Аудит' },
});

export const pages: PageEntry[] = [
  {
    path: '/events',
    view: onDemand(() => import('./events.tsx')),
    navigation: { label: titles.events, icon: IconTimelineEvent, section: 'records', order: 10 },
  },
  {
    path: '/audit',
    view: onDemand(() => import('./audit.tsx')),
    navigation: { label: titles.audit, icon: IconShieldCheck, section: 'records', order: 20 },
  },
];
