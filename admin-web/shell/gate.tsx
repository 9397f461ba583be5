import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ApiError, api } from '../api/index.ts';
import { Loaded } from '../ui/index.ts';
import { Layout } from './layout.tsx';
import { Login } from './login.tsx';
import { WhoContext } from './session.tsx';

export const LOGIN_KEY = ['login'];

export function Gate(): ReactElement {
  const login = useQuery({
    queryKey: LOGIN_KEY,
    queryFn: () =>
      api('GET /api/whoami').catch((error) =>
        error instanceof ApiError && error.status === 401 ? null : Promise.reject(error),
      ),
  });
  if (login.data === undefined) return <Loaded query={login}>{() => null}</Loaded>;
  if (login.data === null) return <Login />;
  return (
    <WhoContext value={login.data}>
      <Layout />
    </WhoContext>
  );
}
