import { Code, Group, NativeSelect, SegmentedControl, Stack } from '@mantine/core';
import { type ReactElement, type ReactNode, useMemo, useState } from 'react';
import { CHARSETS, charsetOf, decode } from './charsets.ts';
import { layOutHex, layOutJson, layOutTelegram, layOutXml, structureOf, type View, visible } from './layouts.ts';
import { t } from './texts.ts';

const LAYOUTS = { text: String, json: layOutJson, xml: layOutXml, telegram: layOutTelegram };

interface Props {
  /** A string has been decoded already, so it has no code page to choose. */
  body: Uint8Array | string;
  contentType?: string;
  actions?: ReactNode;
}

export function BodyViewer({ body, contentType, actions }: Props): ReactElement {
  const isString = typeof body === 'string';
  const [charset, setCharset] = useState(isString ? 'UTF-8' : charsetOf(contentType));
  const [chosen, choose] = useState<View>();
  const text = useMemo(() => (typeof body === 'string' ? body : decode(body, charset)), [body, charset]);
  const structure = structureOf(text);
  const views: View[] = ['text', ...(structure ? [structure] : []), 'hex'];
  // A telegram is written for people, and a body that is cut may end within a character.
  const usual =
    text.slice(0, -1).includes('\ufffd') && !isString
      ? 'hex'
      : structure === 'json' || structure === 'xml'
        ? structure
        : 'text';
  const view = chosen && views.includes(chosen) ? chosen : usual;
  const shown = useMemo(() => {
    if (view !== 'hex') return visible(LAYOUTS[view](text));
    return layOutHex(typeof body === 'string' ? new TextEncoder().encode(body) : body, (line) => decode(line, charset));
  }, [view, text, body, charset]);
  return (
    <Stack gap={6} miw={0}>
      <Group gap="xs">
        <SegmentedControl
          size="xs"
          aria-label={t.view}
          data={views.map((value) => ({ value, label: t.views[value] }))}
          value={view}
          onChange={choose}
        />
        {!isString && (
          <NativeSelect
            size="xs"
            aria-label={t.charset}
            data={CHARSETS}
            value={charset}
            onChange={(event) => setCharset(event.currentTarget.value)}
          />
        )}
        {actions}
      </Group>
      <Code
        block
        role="group"
        aria-label={t.body}
        tabIndex={0}
        mah={420}
        style={{ whiteSpace: view === 'hex' ? 'pre' : 'pre-wrap', overflowWrap: 'anywhere' }}
      >
        {shown}
      </Code>
    </Stack>
  );
}
