import { ActionIcon, Button, Group, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { IconMoon, IconSun } from '@tabler/icons-react';
import type { ReactElement } from 'react';
import { language, switchLanguage } from '../language/index.ts';
import { t } from './texts.ts';

export function Preferences(): ReactElement {
  // To suspend the transitions would write a style element.
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const isDark = useComputedColorScheme() === 'dark';
  const other = language === 'ru' ? 'en' : 'ru';
  return (
    <Group gap={4} wrap="nowrap">
      <Button
        variant="subtle"
        color="gray"
        size="compact-sm"
        fw={400}
        lang={other}
        onClick={() => switchLanguage(other)}
      >
        {t.otherLanguage}
      </Button>
      <ActionIcon
        variant="subtle"
        color="gray"
        aria-label={t.theme}
        title={t.theme}
        onClick={() => setColorScheme(isDark ? 'light' : 'dark')}
      >
        {isDark ? <IconSun size={18} /> : <IconMoon size={18} />}
      </ActionIcon>
    </Group>
  );
}
