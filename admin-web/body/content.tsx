import { Button, Group, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, useMemo } from 'react';
import { type Schemas, send } from '../api/index.ts';
import { formatBytes } from '../language/index.ts';
import { Facts, Failure, List } from '../ui/index.ts';
import { t } from './texts.ts';
import { BodyViewer } from './viewer.tsx';

export type Content = NonNullable<Schemas['Message']['content']>;

const SHOWN_BYTES_MAX = 2 ** 18;

/** A body may have a gigabyte, so the rest is never asked for. */
async function readStart(url: string): Promise<{ bytes: Uint8Array; isCut: boolean }> {
  const reader = ((await send(url)).body as ReadableStream<Uint8Array>).getReader();
  const bytes = new Uint8Array(SHOWN_BYTES_MAX);
  let length = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    bytes.set(part.value.subarray(0, SHOWN_BYTES_MAX - length), length);
    length += part.value.length;
    if (length <= SHOWN_BYTES_MAX) continue;
    await reader.cancel();
    return { bytes, isCut: true };
  }
  return { bytes: bytes.subarray(0, length), isCut: false };
}

/** `url` is the route of the body, which a browser only saves. Without `id` there is no button for that. */
export function Body({
  content: { body, contentType },
  url,
  id,
}: {
  content: Content;
  url: string;
  id?: string;
}): ReactElement {
  const start = useMutation({ mutationFn: () => readStart(url) });
  const { text, base64 } = body ?? {};
  const given = useMemo(
    () => (base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : text),
    [base64, text],
  );
  const shown = given ?? start.data?.bytes;
  const download = id && (
    <Button component="a" href={url} download={`${id}.${text ? 'txt' : 'bin'}`} size="xs" variant="default">
      {t.download}
    </Button>
  );
  if (body && !given)
    return (
      <Text size="sm" c="dimmed">
        {t.empty}
      </Text>
    );
  if (shown) {
    return (
      <>
        <BodyViewer body={shown} contentType={contentType} actions={download} />
        {start.data?.isCut && (
          <Text size="xs" c="dimmed">
            {t.cut(formatBytes(SHOWN_BYTES_MAX))}
          </Text>
        )}
      </>
    );
  }
  return (
    <>
      <Group gap="xs">
        <Text size="sm" c="dimmed">
          {t.large}
        </Text>
        <Button size="xs" variant="default" loading={start.isPending} onClick={() => start.mutate()}>
          {t.showStart(formatBytes(SHOWN_BYTES_MAX))}
        </Button>
        {download}
      </Group>
      <Failure error={start.error} />
    </>
  );
}

export function Properties({ content }: { content: Content }): ReactElement {
  const headers = (['messageId', 'correlationId', 'replyTo', 'contentType', 'groupId'] as const).map(
    (key) => [t[key], content[key]] as const,
  );
  return (
    <>
      <Facts of={[[t.fault, content.reason], ...headers]} />
      {content.properties.length > 0 && (
        <List
          label={t.property}
          rows={content.properties}
          rowKey={({ name }) => name}
          columns={[
            { title: t.property, width: '30%', cell: ({ name }) => name },
            { title: t.type, width: 90, cell: ({ type }) => type },
            { title: t.value, cell: ({ text }) => text },
          ]}
        />
      )}
    </>
  );
}
