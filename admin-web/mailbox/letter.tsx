import { Button } from '@mantine/core';
import type { ReactElement } from 'react';
import { Link, useLocation } from 'wouter';
import { urlOf, useAction, useApi } from '../api/index.ts';
import { Body } from '../body/index.ts';
import { formatBytes, formatDateTime, texts } from '../language/index.ts';
import { pathOf, To, useHref, usePathParameter, useQueryParameter } from '../shell/index.ts';
import { Columns, ConfirmButton, Facts, Loaded, notify, Page, Panel } from '../ui/index.ts';
import { titles } from './pages.ts';
import { fileNameOf, type Letter, words } from './words.ts';

const t = texts({
  en: {
    message: 'Message',
    title: (from: string) => `Message from ${from}`,
    reply: 'Reply',
    download: 'Download',
    acknowledge: 'Acknowledge',
    question: 'Acknowledge this message?',
    loss: 'It leaves your inbox for good, and its sender sees it as delivered. Download it first if you need to keep it.',
    done: 'The message is acknowledged',
    body: 'Body',
    envelope: 'Envelope',
    via: 'By way of',
    path: 'Nodes on its way',
    expires: 'Expires',
    contentType: 'Content type',
    properties: 'Properties',
  },
  ru: {
    message: 'Сообщение',
    title: (from) => `Сообщение от ${from}`,
    reply: 'Ответить',
    download: 'Скачать',
    acknowledge: 'Подтвердить получение',
    question: 'Подтвердить получение?',
    loss: 'Сообщение навсегда исчезнет из входящих, а отправитель увидит, что оно доставлено. Если оно вам нужно, сначала скачайте его.',
    done: 'Получение подтверждено',
    body: 'Содержимое',
    envelope: 'Конверт',
    via: 'Через',
    path: 'Пройденные узлы',
    expires: 'Истекает',
    contentType: 'Тип содержимого',
    properties: 'Свойства',
  },
});

export default function LetterPage(): ReactElement {
  const id = usePathParameter('id');
  const [to] = useQueryParameter('to');
  const request = { params: { id }, query: { to } };
  const query = useApi('GET /api/inbox/{id}', request);
  const { data } = query;
  return (
    <Page
      title={data ? t.title(data.from) : t.message}
      about={<To path="/inbox">← {titles.inbox}</To>}
      actions={data && <Actions letter={data} />}
    >
      <Loaded query={query}>
        {(letter) => (
          <>
            <Panel title={t.body}>
              {letter.content && (
                <Body key={id} content={letter.content} url={urlOf('GET /api/inbox/{id}/body', request)} />
              )}
            </Panel>
            <Envelope letter={letter} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ letter }: { letter: Letter }): ReactElement {
  const { id, to, from, notice, content, replyCorrelationId: correlationId } = letter;
  const { mutateAsync } = useAction('DELETE /api/inbox/{id}');
  const [, navigate] = useLocation();
  const href = useHref();
  const request = { params: { id }, query: { to } };
  const acknowledge = async (): Promise<void> => {
    await mutateAsync(request);
    notify(t.done);
    navigate('/inbox', { replace: true });
  };
  return (
    <>
      {!notice && (
        <Button
          variant="default"
          component={Link}
          href={href('/compose', { to: content?.replyTo ?? from, correlationId })}
        >
          {t.reply}
        </Button>
      )}
      <Button
        variant="default"
        component="a"
        download={fileNameOf(letter) ?? `${id}.${content?.body?.text === undefined ? 'bin' : 'txt'}`}
        href={urlOf('GET /api/inbox/{id}/body', request)}
      >
        {t.download}
      </Button>
      <ConfirmButton
        button={{ variant: 'filled', color: 'blue' }}
        title={t.question}
        loss={t.loss}
        action={t.acknowledge}
        onConfirm={acknowledge}
      />
    </>
  );
}

function Envelope({ letter }: { letter: Letter }): ReactElement {
  const { id, from, to, via, path, type, notice, reason, bytes, queuedAt, expiresAt, content } = letter;
  const properties = content?.properties.filter(({ name }) => name !== 'stmq_dedup_id') ?? [];
  return (
    <Columns>
      <Panel title={t.envelope}>
        <Facts
          of={[
            [words.from, from],
            [words.to, to],
            [t.via, via],
            [words.notice, [notice, reason].filter(Boolean).join(': ')],
            [words.time, queuedAt && formatDateTime(queuedAt)],
            [t.expires, expiresAt && formatDateTime(expiresAt)],
            [words.type, type],
            [words.file, fileNameOf(letter)],
            [t.contentType, content?.contentType],
            [words.size, formatBytes(bytes)],
            [words.replyTo, content?.replyTo],
            [words.correlationId, content?.correlationId],
            [t.path, path.join(' → ')],
            [
              words.id,
              <To key={id} path={pathOf`/trace/${id}`}>
                {id}
              </To>,
            ],
          ]}
        />
      </Panel>
      {properties.length > 0 && (
        <Panel title={t.properties}>
          <Facts of={properties.map(({ name, text }) => [name, text || '—'])} />
        </Panel>
      )}
    </Columns>
  );
}
