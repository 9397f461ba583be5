import { Group, Paper, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { ReactElement, ReactNode } from 'react';
import classes from './ui.module.css';

interface Titled {
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, about, actions, children }: Titled & { about?: ReactNode }): ReactElement {
  useDocumentTitle(`${title} · AOS-2`);
  return (
    <Stack>
      <Group justify="space-between" align="flex-start">
        <div className={classes.heading}>
          <Title order={1} size="h3">
            {title}
          </Title>
          {about && (
            <Text component="div" c="dimmed" size="sm">
              {about}
            </Text>
          )}
        </div>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}

export function Panel({ title, actions, children }: Partial<Titled>): ReactElement {
  return (
    <Paper component="section" aria-label={title} withBorder p="md" miw={0}>
      <Stack gap="sm">
        {(title || actions) && (
          <Group justify="space-between">
            {title && (
              <Title order={2} size="h5">
                {title}
              </Title>
            )}
            {actions && <Group gap="xs">{actions}</Group>}
          </Group>
        )}
        {children}
      </Stack>
    </Paper>
  );
}

/** As many equal columns as fit. */
export function Columns({ minWidth = 360, children }: { minWidth?: number; children: ReactNode }): ReactElement {
  const gridTemplateColumns = `repeat(auto-fit, minmax(min(${minWidth}px, 100%), 1fr))`;
  return (
    <div className={classes.columns} style={{ gridTemplateColumns }}>
      {children}
    </div>
  );
}

/** Names and their values. Those without a value are left out. */
export function Facts({
  of,
  inRow,
}: {
  inRow?: boolean;
  of: readonly (readonly [name: string, value: ReactNode])[];
}): ReactElement {
  return (
    <dl className={classes.facts} data-in-row={inRow}>
      {of
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Figure({ label, children }: { label: string; children: ReactNode }): ReactElement {
  return (
    <Paper withBorder px="md" py="xs">
      <Text c="dimmed" size="xs">
        {label}
      </Text>
      <Text component="div" fz={22} fw={600} lh={1.3}>
        {children}
      </Text>
    </Paper>
  );
}
