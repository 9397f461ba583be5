import { Code, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ApiError, api, type Request, type Schemas } from '../api/index.ts';
import { useMay } from '../shell/index.ts';
import { Loaded } from '../ui/index.ts';
import { useReach } from './outcome.tsx';
import { t } from './texts.ts';

type Trace = Schemas['Trace'];
type Content = NonNullable<Schemas['Message']['content']>;
type Kind = Request<'GET /api/backlogs/{kind}/{name}'>['params']['kind'];

export function useMayRead(node: string | undefined): boolean {
  const isReached = useReach()(node ?? '');
  return useMay(isReached ? node : undefined)('readBodies') && isReached;
}

/** The journal has no bodies. A node has one in its archive, or in the queue where a copy still lies. */
async function contentOf({ id, hops }: Trace, node: string): Promise<Content | null> {
  const archived = await api('GET /api/archived/messages/{id}', { node, params: { id } }).catch((error) =>
    error instanceof ApiError && error.status === 404 ? undefined : Promise.reject(error),
  );
  if (archived?.content) return archived.content;
  const lying = hops
    .flatMap((hop) => (hop.node === node ? hop.copies : []))
    .find(({ outcome }) => outcome === 'waiting' || outcome === 'dead');
  if (!lying?.queue) return null;
  const query = { selector: `stmq_id = '${id.replaceAll("'", "''")}'`, content: true, limit: 1 };
  const params = { kind: lying.queueKind as Kind, name: lying.queue };
  const { items } = await (lying.outcome === 'dead'
    ? api('GET /api/dead-letters', { node, query })
    : api('GET /api/backlogs/{kind}/{name}/messages', { node, params, query }));
  return items[0]?.content ?? null;
}

export function Body({ trace, node }: { trace: Trace; node: string }): ReactElement {
  // Each reading is audited, so none is repeated unasked.
  const query = useQuery({
    queryKey: ['body', node, trace.id],
    queryFn: () => contentOf(trace, node),
    staleTime: 'static',
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {(content) =>
        content?.body ? (
          <Shown {...content.body} />
        ) : (
          <Text size="sm" c="dimmed">
            {content ? t.largeBody : t.noBody(node)}
          </Text>
        )
      }
    </Loaded>
  );
}

function Shown({ text, base64 = '' }: NonNullable<Content['body']>): ReactElement {
  const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  return (
    <Code block style={{ whiteSpace: 'pre-wrap' }}>
      {text ?? new TextDecoder().decode(bytes)}
    </Code>
  );
}
