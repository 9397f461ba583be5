import { ActionIcon, Button, Checkbox, Group, Input, NativeSelect, Stack, TextInput } from '@mantine/core';
import { IconTrash } from '@tabler/icons-react';
import type { ReactElement } from 'react';
import { texts } from '../language/index.ts';
import type { Entry } from './collections.ts';
import type { FieldProps } from './fields.tsx';
import { words } from './words.ts';

const t = texts({
  en: { role: 'Role', branch: 'Branch', bodies: 'Reads bodies', add: 'Add a role', remove: 'Remove the role' },
  ru: { role: 'Роль', branch: 'Ветвь', bodies: 'Читает содержимое', add: 'Добавить роль', remove: 'Убрать роль' },
});

type Grant = NonNullable<Entry['roles']>[number];

export function RolesField({ value, error, onChange }: FieldProps<Grant[]>): ReactElement {
  return (
    <Stack gap="xs" align="stretch">
      <Checkbox
        label={words.everything}
        checked={value === undefined}
        onChange={({ currentTarget }) => onChange(currentTarget.checked ? undefined : [{ role: 'auditor' }])}
      />
      {value?.map((grant, index) => {
        const change = (keys: Partial<Grant>): void => onChange(value.with(index, { ...grant, ...keys }));
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a role has only its place
          <Group key={index} gap="xs" align="flex-end">
            <NativeSelect
              label={t.role}
              data={Object.entries(words.roles).map(([role, label]) => ({ value: role, label }))}
              value={grant.role}
              onChange={({ currentTarget }) => change({ role: currentTarget.value as Grant['role'] })}
            />
            <TextInput
              label={t.branch}
              flex="1 1 120px"
              placeholder={words.everywhere}
              value={grant.branch ?? ''}
              onChange={({ currentTarget }) => change({ branch: currentTarget.value || undefined })}
            />
            <Checkbox
              label={t.bodies}
              mb={8}
              checked={grant.readBodies === true}
              onChange={({ currentTarget }) => change({ readBodies: currentTarget.checked || undefined })}
            />
            <ActionIcon
              variant="default"
              size={36}
              aria-label={t.remove}
              onClick={() => onChange(value.toSpliced(index, 1))}
            >
              <IconTrash size={16} />
            </ActionIcon>
          </Group>
        );
      })}
      {value && (
        <Button variant="default" size="xs" w="fit-content" onClick={() => onChange([...value, { role: 'auditor' }])}>
          {t.add}
        </Button>
      )}
      {error && <Input.Error>{error}</Input.Error>}
    </Stack>
  );
}
