import { Button, Group, Text } from '@mantine/core';
import { IconPaperclip } from '@tabler/icons-react';
import { type ReactElement, useRef } from 'react';
import { formatBytes, texts } from '../language/index.ts';

const t = texts({
  en: { choose: 'Choose a file', none: 'No file is chosen' },
  ru: { choose: 'Выбрать файл', none: 'Файл не выбран' },
});

interface Props {
  file: File | undefined;
  accept?: string;
  onChange(file: File): void;
}

/** The browser's own control would speak the browser's language, and ignore a mended file of the same name. */
export function FilePicker({ file, accept, onChange }: Props): ReactElement {
  const input = useRef<HTMLInputElement>(null);
  return (
    <Group gap="sm">
      <input
        ref={input}
        type="file"
        hidden
        accept={accept}
        onChange={({ currentTarget }) => {
          if (currentTarget.files?.[0]) onChange(currentTarget.files[0]);
          currentTarget.value = '';
        }}
      />
      <Button variant="default" leftSection={<IconPaperclip size={16} />} onClick={() => input.current?.click()}>
        {t.choose}
      </Button>
      <Text size="sm" c={file ? undefined : 'dimmed'} style={{ overflowWrap: 'anywhere' }}>
        {file ? `${file.name}, ${formatBytes(file.size)}` : t.none}
      </Text>
    </Group>
  );
}
