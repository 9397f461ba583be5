import { Alert, Button, Group, Paper, Stack, Text, TextInput, Title } from '@mantine/core';
import { useMutation, useQueryClient } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ApiError, api } from '../api/index.ts';
import { Failure, submitting } from '../ui/index.ts';
import classes from './layout.module.css';
import logo from './logo.svg';
import { Preferences } from './preferences.tsx';
import { t } from './texts.ts';

export function Login(): ReactElement {
  const client = useQueryClient();
  const { mutate, error, isPending } = useMutation({
    mutationFn: (form: FormData) =>
      api('POST /api/session', { body: { user: String(form.get('user')), password: String(form.get('password')) } }),
    // What was read under an earlier login is not this one's to see.
    onSuccess: () => client.resetQueries(),
  });
  const isWrong = error instanceof ApiError && error.status === 401;
  return (
    <main className={classes.login}>
      <Paper withBorder p="xl" w={380} maw="100%" shadow="sm">
        <form onSubmit={submitting((form) => mutate(form))}>
          <Stack>
            <Group gap="sm" wrap="nowrap">
              <img src={logo} alt="" width={44} height={44} />
              <div>
                <Title order={1} size="h3">
                  AOS-2
                </Title>
                <Text c="dimmed" size="sm">
                  {t.tagline}
                </Text>
              </div>
            </Group>
            <TextInput name="user" label={t.user} autoComplete="username" required withAsterisk={false} autoFocus />
            <TextInput
              name="password"
              type="password"
              label={t.password}
              autoComplete="current-password"
              required
              withAsterisk={false}
            />
            {isWrong ? <Alert color="red">{t.wrongLogin}</Alert> : <Failure error={error} />}
            <Button type="submit" loading={isPending}>
              {t.logIn}
            </Button>
          </Stack>
        </form>
      </Paper>
      <Preferences />
    </main>
  );
}
