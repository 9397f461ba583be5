import { IconInbox, IconKey, IconPencil, IconPlugConnected, IconSend, IconUsers } from '@tabler/icons-react';
import { texts } from '../language/index.ts';
import type { PageEntry } from '../shell/index.ts';
import { onDemand } from '../ui/index.ts';

export const titles = texts({
  en: {
    inbox: 'Inbox',
    compose: 'New message',
    sent: 'Sent',
    subs: 'Sub-subscribers',
    connect: 'Connect a program',
    password: 'Password',
  },
  ru: {
    inbox: 'Входящие',
    compose: 'Новое сообщение',
    sent: 'Отправленные',
    subs: 'Субабоненты',
    connect: 'Подключение',
    password: 'Пароль',
  },
});

const audience = 'subscriber';
const section = 'own';
const password = onDemand(() => import('./password.tsx'));

export const pages: PageEntry[] = [
  {
    path: '/inbox',
    audience,
    view: onDemand(() => import('./inbox.tsx')),
    navigation: { label: titles.inbox, icon: IconInbox, section, order: 10 },
  },
  { path: '/inbox/:id', audience, view: onDemand(() => import('./letter.tsx')) },
  {
    path: '/compose',
    audience,
    view: onDemand(() => import('./compose.tsx')),
    navigation: { label: titles.compose, icon: IconPencil, section, order: 20 },
  },
  {
    path: '/sent',
    audience,
    view: onDemand(() => import('./sent.tsx')),
    navigation: { label: titles.sent, icon: IconSend, section, order: 30 },
  },
  {
    path: '/sub-subscribers',
    audience,
    view: onDemand(() => import('./sub-subscribers.tsx')),
    navigation: { label: titles.subs, icon: IconUsers, section, order: 40 },
  },
  {
    path: '/connect',
    audience,
    view: onDemand(() => import('./connect.tsx')),
    navigation: { label: titles.connect, icon: IconPlugConnected, section, order: 50 },
  },
  {
    path: '/password',
    audience,
    view: password,
    navigation: { label: titles.password, icon: IconKey, section, order: 60 },
  },
  {
    path: '/password',
    view: password,
    navigation: { label: titles.password, icon: IconKey, section: 'directory', order: 90 },
  },
];
