import { Alert, Badge, Button, Center, Loader, Stack } from '@mantine/core';
import { IconAlertTriangle, IconInbox } from '@tabler/icons-react';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import type { ReactElement, ReactNode } from 'react';
import { ApiError } from '../api/client.ts';
import { t } from './texts.ts';

export const TONE_COLORS = { good: 'green', warning: 'yellow', bad: 'red', info: 'blue', neutral: 'gray' } as const;
export type Tone = keyof typeof TONE_COLORS;

export function Status({ tone, children }: { tone: Tone; children: ReactNode }): ReactElement {
  return (
    <Badge color={TONE_COLORS[tone]} fz="xs" miw="max-content">
      {children}
    </Badge>
  );
}

export function Loading(): ReactElement {
  return (
    <Center p="xl" role="status" aria-label={t.loading} aria-busy>
      <Loader size="sm" />
    </Center>
  );
}

export function Empty({ children = t.nothing }: { children?: ReactNode }): ReactElement {
  return (
    <Stack align="center" gap={6} p="xl" c="dimmed" ta="center">
      <IconInbox size={28} stroke={1.3} />
      <div>{children}</div>
    </Stack>
  );
}

/** Shows nothing without an error. The node's own words, which name the cause and the remedy, are English. */
export function Failure({ error, retry }: { error: Error | null | undefined; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const titles: Record<number, string> = t.statuses;
  const title = (error instanceof ApiError && titles[error.status]) || t.failed;
  return (
    <Alert color="red" title={title} icon={<IconAlertTriangle />} flex="none">
      <Stack gap="xs" align="flex-start">
        <span lang="en" style={{ whiteSpace: 'pre-line' }}>
          {error.message}
        </span>
        {retry && (
          <Button size="xs" variant="default" onClick={() => retry()}>
            {t.retry}
          </Button>
        )}
      </Stack>
    </Alert>
  );
}

/** For a page that is not live. */
export function RefreshButton(): ReactElement {
  const client = useQueryClient();
  const { mutate, isPending } = useMutation({ mutationFn: () => client.invalidateQueries() });
  return (
    <Button variant="default" size="xs" loading={isPending} onClick={() => mutate()}>
      {t.refresh}
    </Button>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What was read before a failure stays in sight, under the failure. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: LoadedProps<Data>): ReactElement {
  return (
    <>
      <Failure error={error} retry={refetch} />
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
