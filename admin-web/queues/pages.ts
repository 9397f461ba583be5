import { IconMailOff, IconStack2 } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: { queues: 'Queues', dead: 'Dead letters' },
  ru: { queues: 'Очереди', dead: 'Недоставленные' },
});

export const pages: PageEntry[] = [
  {
    path: '/queues',
    view: onDemand(() => import('./queues.tsx')),
    navigation: { label: titles.queues, icon: IconStack2, section: 'messages', order: 20 },
  },
  { path: '/queues/:kind/:name', view: onDemand(() => import('./queue.tsx')) },
  {
    path: '/dead-letters',
    view: onDemand(() => import('./dead-letters.tsx')),
    navigation: { label: titles.dead, icon: IconMailOff, section: 'messages', order: 30 },
  },
];
