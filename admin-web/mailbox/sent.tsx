import type { ReactElement } from 'react';
import { usePages } from '../api/index.ts';
import { formatBytes, formatDateTime, texts } from '../language/index.ts';
import { pathOf, To } from '../shell/index.ts';
import { Page, PagedList, Status } from '../ui/index.ts';
import { titles } from './pages.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    about:
      'What you have sent, from here or from a program, for as long as the journal keeps it. An id leads to its trace.',
    state: 'Delivery',
    empty: 'The journal has nothing from you',
    states: {
      waiting: 'Waiting',
      forwarded: 'Forwarded',
      delivered: 'Delivered',
      'handed-over': 'Handed over',
      dead: 'Not delivered',
      expired: 'Expired',
    },
  },
  ru: {
    about:
      'Всё, что вы отправили отсюда или из программы, пока оно хранится в журнале. Идентификатор ведёт к трассировке.',
    state: 'Доставка',
    empty: 'В журнале нет ваших сообщений',
    states: {
      waiting: 'Ожидает',
      forwarded: 'Передано дальше',
      delivered: 'Доставлено',
      'handed-over': 'Передано вовне',
      dead: 'Не доставлено',
      expired: 'Просрочено',
    },
  },
});

const TONES = {
  waiting: 'warning',
  forwarded: 'info',
  delivered: 'good',
  'handed-over': 'good',
  dead: 'bad',
  expired: 'bad',
} as const;

export default function Sent(): ReactElement {
  return (
    <Page title={titles.sent} about={t.about}>
      <PagedList
        label={titles.sent}
        pages={usePages('GET /api/outbox', {}, { live: true })}
        rowKey={({ id }) => id}
        empty={t.empty}
        columns={[
          { title: words.time, width: 180, cell: ({ at }) => formatDateTime(at) },
          {
            title: words.to,
            cell: ({ to, moreRecipients }) => to.join(', ') + (moreRecipients ? ` +${moreRecipients}` : ''),
          },
          { title: t.state, width: 140, cell: ({ state }) => <Status tone={TONES[state]}>{t.states[state]}</Status> },
          { title: words.type, width: 120, cell: ({ type }) => type },
          { title: words.size, width: 100, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
          { title: words.id, cell: ({ id }) => <To path={pathOf`/trace/${id}`}>{id}</To> },
        ]}
      />
    </Page>
  );
}
