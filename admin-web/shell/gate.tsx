import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ApiError, api } from '../api/index.ts';
import { Loaded } from '../ui/index.ts';
import { Layout } from './layout.tsx';
import { Login } from './login.tsx';
import { type Who, WhoContext } from './session.tsx';

export const LOGIN_KEY = ['login'];

/** All tabs share the cookie. If another has logged in as somebody else, nothing of this one's may stay. */
async function whoIs(before: Who | null | undefined): Promise<Who | null> {
  const who = await api('GET /api/whoami').catch((error) =>
    error instanceof ApiError && error.status === 401 ? null : Promise.reject(error),
  );
  if (!before || !who || (who.name === before.name && who.kind === before.kind)) return who;
  location.replace('/console/');
  return null;
}

export function Gate(): ReactElement {
  const login = useQuery({ queryKey: LOGIN_KEY, queryFn: ({ client }) => whoIs(client.getQueryData(LOGIN_KEY)) });
  if (login.data === undefined) return <Loaded query={login}>{() => null}</Loaded>;
  if (login.data === null) return <Login />;
  return (
    <WhoContext value={login.data}>
      <Layout />
    </WhoContext>
  );
}
