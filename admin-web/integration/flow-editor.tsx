import { Button, FileButton, Group, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { api, ONCE, type Schemas } from '../api/index.ts';
import { words } from '../directory/words.ts';
import { useNode } from '../shell/index.ts';
import { Columns, ConfirmButton, Failure, FormButton, Page, Panel, textOf } from '../ui/index.ts';
import { CodeField } from './code.tsx';
import { Conflict, EditorActions, type Files, Source, useEditing } from './editor.tsx';
import { t } from './flow-texts.ts';
import type { Stored } from './stored.ts';
import { base64Of, Trial } from './trial.tsx';

const PAUSE_MS = 600;
const FILES_BYTES_MAX = 2 ** 21;

export function FlowEditor({
  stored,
  template,
}: {
  stored?: Stored<Schemas['Flow']>;
  template?: string;
}): ReactElement {
  const editing = useEditing('flows', stored, template);
  const { parsed, files, change } = editing;
  const allFiles = { ...files, ...(parsed.value?.files as Files | undefined) };
  const more = Object.keys(allFiles).length > 0 ? { files: allFiles } : {};
  const flow = parsed.value && { ...parsed.value, ...more };
  const written = JSON.stringify(flow);
  const [settled] = useDebouncedValue(written, PAUSE_MS);
  const node = useNode();
  const check = useQuery({
    queryKey: ['flow-check', node, settled],
    queryFn: ({ signal }) => api('POST /api/flow-checks', { node, signal, body: JSON.parse(settled) }).then(() => true),
    enabled: settled !== undefined,
    retry: false,
    ...ONCE,
  });
  const isChecked = settled === written && !check.isPending;
  const error = editing.error ?? (isChecked ? check.error : null);
  return (
    <Page title={stored?.entry.address ?? t.add} actions={<EditorActions editing={editing} more={more} />}>
      <Conflict editing={editing} more={more} />
      <Columns minWidth={440}>
        <Stack miw={0}>
          <Panel title={t.tabs.source}>
            <Source editing={editing} error={error} />
            {flow && !error && (
              <Text size="sm" role="status" aria-busy={!isChecked} c={isChecked ? 'var(--good)' : 'dimmed'}>
                {isChecked ? t.valid : t.checking}
              </Text>
            )}
          </Panel>
          <FilesPanel files={files} onChange={(changed) => change({ files: changed })} />
        </Stack>
        <Trial flow={flow} />
      </Columns>
    </Page>
  );
}

/** What is not UTF-8 is kept as it is, and cannot be edited here. */
async function contentOf(file: File): Promise<Files[string]> {
  if (file.size > FILES_BYTES_MAX) throw new Error(t.fileTooLarge);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return { base64: base64Of(bytes) };
  }
}

function FilesPanel({ files, onChange }: { files: Files; onChange(files: Files): void }): ReactElement {
  const [picked, pick] = useState<string>();
  const names = Object.keys(files);
  const name = names.find((each) => each === picked) ?? names[0];
  const put = (file: string, content: Files[string]): void => {
    onChange({ ...files, [file]: content });
    pick(file);
  };
  const upload = useMutation({ mutationFn: contentOf, onSuccess: (content, file) => put(file.name, content) });
  const add = async (form: FormData): Promise<void> => {
    const file = textOf(form, 'name') ?? '';
    if (names.includes(file)) throw new Error(t.fileExists);
    put(file, '');
  };
  const actions = (
    <>
      <FormButton label={t.newFile} title={t.newFile} action={t.newFile} onSubmit={add}>
        <TextInput name="name" label={t.fileName} required pattern=".*\S.*" data-autofocus />
      </FormButton>
      <FileButton key={upload.submittedAt} onChange={(file) => file && upload.mutate(file)}>
        {(props) => (
          <Button variant="default" {...props}>
            {t.upload}
          </Button>
        )}
      </FileButton>
    </>
  );
  const content = name === undefined ? undefined : files[name];
  return (
    <Panel title={t.files} actions={actions}>
      <Failure error={upload.error} />
      {name !== undefined && (
        <Group gap="xs">
          <NativeSelect
            flex={1}
            aria-label={t.files}
            data={names}
            value={name}
            onChange={(event) => pick(event.currentTarget.value)}
          />
          <ConfirmButton
            title={t.removeFile(name)}
            loss={t.fileLoss}
            action={words.remove}
            onConfirm={async () =>
              onChange(Object.fromEntries(Object.entries(files).filter(([each]) => each !== name)))
            }
          />
        </Group>
      )}
      {name !== undefined && typeof content === 'string' ? (
        <CodeField label={name} text={content} onChange={(text) => put(name, text)} />
      ) : (
        <Text size="sm" c="dimmed">
          {content ? t.binary : t.noFiles}
        </Text>
      )}
    </Panel>
  );
}
