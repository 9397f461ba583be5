import { Alert, Button, Group } from '@mantine/core';
import { IconPaperclip } from '@tabler/icons-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { useApi, usePages } from '../api/index.ts';
import { formatBytes, formatDateTime, plural, texts } from '../language/index.ts';
import { pathOf, To, useWho } from '../shell/index.ts';
import { Page, PagedList, Status } from '../ui/index.ts';
import { titles } from './pages.ts';
import { fileNameOf, type Letter, words } from './words.ts';

const t = texts({
  en: {
    about: (name: string, count: number) =>
      `${plural(count, 'message', 'messages')} for ${name}. Each stays until it is acknowledged.`,
    content: 'Content',
    empty: 'No message waits',
    opaque: 'No preview',
    stopped: {
      held: 'Your address is held: messages are kept for you, and shown when an operator releases it.',
      paused: 'Your queue is paused: messages are kept for you, and shown when an operator resumes it.',
    },
    read: 'A program is reading this queue too. What it has taken is not shown here.',
  },
  ru: {
    about: (name, count) =>
      `${plural(count, 'сообщение', 'сообщения', 'сообщений')} для ${name}. Каждое хранится, пока получение не подтверждено.`,
    content: 'Содержимое',
    empty: 'Ожидающих сообщений нет',
    opaque: 'Без предпросмотра',
    stopped: {
      held: 'Ваш адрес удержан: сообщения сохраняются и появятся, когда оператор снимет удержание.',
      paused: 'Ваша очередь приостановлена: сообщения сохраняются и появятся, когда оператор её возобновит.',
    },
    read: 'Эту очередь также читает программа. Взятые ею сообщения здесь не видны.',
  },
});

const PREVIEW_LENGTH_MAX = 200;

export default function Inbox(): ReactElement {
  const { name } = useWho();
  const pages = usePages('GET /api/inbox', {}, { live: true });
  const queue = useApi('GET /api/inbox', { query: { limit: 1 } }, { live: true }).data;
  return (
    <Page
      title={titles.inbox}
      about={pages.total !== undefined && t.about(name, pages.total)}
      actions={
        <Button component={Link} href="/compose">
          {titles.compose}
        </Button>
      }
    >
      {queue?.stopped && <Alert color="yellow">{t.stopped[queue.stopped]}</Alert>}
      {Boolean(queue?.consumers) && <Alert color="blue">{t.read}</Alert>}
      <PagedList
        label={titles.inbox}
        pages={pages}
        rowKey={({ id, to }) => `${id} ${to}`}
        empty={t.empty}
        columns={[
          { title: words.time, width: 180, cell: ({ queuedAt }) => queuedAt && formatDateTime(queuedAt) },
          { title: words.from, width: '22%', cell: ({ from }) => from },
          { title: t.content, cell: (letter) => <Preview letter={letter} /> },
          { title: words.type, width: 120, cell: ({ type }) => type },
          { title: words.size, width: 100, numeric: true, cell: ({ bytes }) => formatBytes(bytes) },
        ]}
      />
    </Page>
  );
}

function Preview({ letter }: { letter: Letter }): ReactElement {
  const { id, to, notice, content } = letter;
  const fileName = fileNameOf(letter);
  const text = (fileName ?? content?.body?.text)?.slice(0, PREVIEW_LENGTH_MAX).trim();
  return (
    <Group gap={6} wrap="nowrap">
      {notice && <Status tone="info">{words.notice}</Status>}
      {fileName && <IconPaperclip size={15} title={words.file} style={{ flex: 'none' }} />}
      <To path={pathOf`/inbox/${id}`} query={{ to }} truncate>
        {text || t.opaque}
      </To>
    </Group>
  );
}
