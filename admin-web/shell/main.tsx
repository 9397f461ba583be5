import '@mantine/core/styles.layer.css';
import './theme.css';
import { MantineProvider } from '@mantine/core';
import { MutationCache, QueryCache, QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { ApiError } from '../api/index.ts';
import { language } from '../language/index.ts';
import { Gate, LOGIN_KEY } from './gate.tsx';
import { theme } from './theme.ts';

/** A login that has ended shows in any request. The gate then asks again, and shows the login page at the same URL. */
function onError(error: Error): void {
  if (error instanceof ApiError && error.status === 401) client.invalidateQueries({ queryKey: LOGIN_KEY });
}

const client: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    // A node on loopback or on a closed network answers while the browser thinks itself offline.
    queries: { retry: false, staleTime: 1000, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});

document.documentElement.lang = language;
createRoot(document.getElementById('console') as HTMLElement).render(
  // Both would be style elements, which the content security policy forbids. theme.css has what is needed of them.
  <MantineProvider theme={theme} defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
    <QueryClientProvider client={client}>
      <Router base="/console">
        <Gate />
      </Router>
    </QueryClientProvider>
  </MantineProvider>,
);
