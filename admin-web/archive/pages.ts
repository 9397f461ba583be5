import { IconArchive } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({ en: { archive: 'Archive' }, ru: { archive: 'Архив' } });

export const pages: PageEntry[] = [
  {
    path: '/archive',
    view: onDemand(() => import('./archive.tsx')),
    navigation: { label: titles.archive, icon: IconArchive, section: 'messages', order: 40 },
  },
];
