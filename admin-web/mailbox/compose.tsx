import { Button, Group, Input, Radio, Textarea, TextInput, type TextInputProps } from '@mantine/core';
import { IconSend } from '@tabler/icons-react';
import { type ReactElement, useState } from 'react';
import { useLocation } from 'wouter';
import { ApiError, useAction } from '../api/index.ts';
import { FilePicker } from '../directory/file-picker.tsx';
import { randomText } from '../directory/secrets.tsx';
import { formatBytes, texts } from '../language/index.ts';
import { useQueryParameter } from '../shell/index.ts';
import { Columns, Failure, notify, Page, Panel, submitting } from '../ui/index.ts';
import { titles } from './pages.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    recipients: 'Addresses, groups or broadcasts such as RZD.MSK.*, with commas between them',
    kind: 'What to send',
    text: 'Text',
    send: 'Send',
    large: (size: string) => `This page sends up to ${size}. "aos2 send" and REST take larger files.`,
    safe: 'Sending it again unchanged is safe: it arrives only once.',
    sent: 'The node has stored the message',
    repeat: 'The node had stored this message already',
  },
  ru: {
    recipients: 'Адреса, группы или рассылки вида RZD.MSK.*, через запятую',
    kind: 'Что отправить',
    text: 'Текст',
    send: 'Отправить',
    large: (size) => `Отсюда можно отправить до ${size}. Файлы крупнее принимают «aos2 send» и REST.`,
    safe: 'Повторная отправка без изменений безопасна: сообщение придёт один раз.',
    sent: 'Узел принял сообщение',
    repeat: 'Узел уже принял это сообщение раньше',
  },
});

/** That of `POST /api/outbox`. */
const BODY_BYTES_MAX = 16 * 2 ** 20;

type Line = 'to' | 'type' | 'replyTo' | 'correlationId';
type Draft = Record<Line | 'kind' | 'text' | 'dedupId', string> & { file?: File };

export default function Compose(): ReactElement {
  const [to] = useQueryParameter('to');
  const [correlationId] = useQueryParameter('correlationId');
  const [, navigate] = useLocation();
  const { mutate, error, isPending } = useAction('POST /api/outbox');
  const [draft, setDraft] = useState(
    (): Draft => ({ to, correlationId, type: '', replyTo: '', kind: 'text', text: '', dedupId: randomText() }),
  );
  // The id stays for a retry of the same message, and only for that.
  const change = (keys: Partial<Draft>): void => setDraft({ ...draft, ...keys, dedupId: randomText() });
  const { kind, text, file, ...query } = draft;
  const body = kind === 'text' ? new Blob([text], { type: 'text/plain' }) : file;
  const isTooLarge = body !== undefined && body.size > BODY_BYTES_MAX;
  const send = (): void => {
    if (!body) return;
    const onSuccess = ({ duplicate }: { duplicate: boolean }): void => {
      notify(duplicate ? t.repeat : t.sent);
      navigate('/sent');
    };
    mutate({ query: { ...query, fileName: kind === 'text' ? undefined : file?.name }, body }, { onSuccess });
  };
  return (
    <Page title={titles.compose}>
      <form style={{ maxWidth: 900 }} onSubmit={submitting(() => send())}>
        <Panel>
          <Fields draft={draft} change={change} />
          {isTooLarge && <Input.Error role="alert">{t.large(formatBytes(BODY_BYTES_MAX))}</Input.Error>}
          <Failure error={error} />
          <Group>
            <Button
              type="submit"
              leftSection={<IconSend size={16} />}
              disabled={!body || isTooLarge}
              loading={isPending}
            >
              {t.send}
            </Button>
            {error instanceof ApiError && (error.status === 0 || error.status >= 500) && t.safe}
          </Group>
        </Panel>
      </form>
    </Page>
  );
}

function Fields({ draft, change }: { draft: Draft; change(keys: Partial<Draft>): void }): ReactElement {
  const { kind, text, file } = draft;
  const line = (key: Line, rest: TextInputProps = {}): ReactElement => (
    <TextInput
      label={words[key]}
      spellCheck={false}
      value={draft[key]}
      onChange={({ currentTarget }) => change({ [key]: currentTarget.value })}
      {...rest}
    />
  );
  return (
    <>
      {line('to', { required: true, description: t.recipients })}
      <Columns minWidth={220}>
        {line('type')}
        {line('replyTo')}
        {line('correlationId')}
      </Columns>
      <Radio.Group label={t.kind} value={kind} onChange={(value) => change({ kind: value })}>
        <Group mt={4}>
          <Radio value="text" label={t.text} />
          <Radio value="file" label={words.file} />
        </Group>
      </Radio.Group>
      {kind === 'text' ? (
        <Textarea
          aria-label={t.text}
          rows={12}
          resize="vertical"
          value={text}
          onChange={({ currentTarget }) => change({ text: currentTarget.value })}
        />
      ) : (
        <FilePicker file={file} onChange={(picked) => change({ file: picked })} />
      )}
    </>
  );
}
