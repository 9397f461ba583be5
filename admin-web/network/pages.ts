import { IconBell, IconChartLine, IconPlugConnected, IconSitemap } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: { map: 'Map', node: 'Node', alerts: 'Alerts', connections: 'Connections' },
  ru: { map: 'Карта', node: 'Узел', alerts: 'Оповещения', connections: 'Подключения' },
});

export const pages: PageEntry[] = [
  {
    path: '/map',
    view: onDemand(() => import('./map.tsx')),
    navigation: { label: titles.map, icon: IconSitemap, section: 'network', order: 10 },
  },
  {
    path: '/node',
    view: onDemand(() => import('./node.tsx')),
    navigation: { label: titles.node, icon: IconChartLine, section: 'network', order: 15 },
  },
  { path: '/links/:name', view: onDemand(() => import('./link.tsx')) },
  {
    path: '/alerts',
    view: onDemand(() => import('./alerts.tsx')),
    navigation: { label: titles.alerts, icon: IconBell, section: 'network', order: 20 },
  },
  {
    path: '/connections',
    view: onDemand(() => import('./connections.tsx')),
    navigation: { label: titles.connections, icon: IconPlugConnected, section: 'network', order: 30 },
  },
];
