import { Group, TextInput } from '@mantine/core';
import type { ReactElement } from 'react';
import { useQueryParameter } from '../shell/place.tsx';
import { t } from './texts.ts';

/** What `TimeFilters` has put into the URL, as the API takes it. */
export function useTimes(): { since: string; until: string } {
  return { since: useQueryParameter('since')[0], until: useQueryParameter('until')[0] };
}

/** The fields show local time. The URL has UTC, so that a link means the same in every time zone. */
export function TimeFilters(): ReactElement {
  return (
    <Group gap="sm">
      <TimeFilter parameter="since" />
      <TimeFilter parameter="until" />
    </Group>
  );
}

function TimeFilter({ parameter }: { parameter: 'since' | 'until' }): ReactElement {
  const [stored, store] = useQueryParameter(parameter);
  const at = new Date(stored);
  const local = new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
  return (
    <TextInput
      type="datetime-local"
      label={t[parameter]}
      max="9999-12-31T23:59"
      defaultValue={local}
      onChange={({ currentTarget: { value } }) => store(new Date(value).toJSON())}
    />
  );
}
