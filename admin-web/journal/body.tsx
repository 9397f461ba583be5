import { Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { ApiError, api, ONCE, type Schemas, urlOf } from '../api/index.ts';
import { type Content, Body as Shown } from '../body/index.ts';
import { bodyUrlOf, type QueueName, readWaiting } from '../queues/source.ts';
import { useMay } from '../shell/index.ts';
import { Loaded } from '../ui/index.ts';
import { useReach } from './outcome.tsx';
import { t } from './texts.ts';

type Trace = Schemas['Trace'];

export function useMayRead(node: string | undefined): boolean {
  const isReached = useReach()(node ?? '');
  return useMay(isReached ? node : undefined)('readBodies') && isReached;
}

/** The journal has no bodies. A node has one in its archive, or in the queue where a copy still lies. */
async function findBody({ id, hops }: Trace, node: string): Promise<{ content: Content; url: string } | null> {
  const request = { node, params: { id } };
  const archived = await api('GET /api/archived/messages/{id}', request).catch((error) =>
    error instanceof ApiError && error.status === 404 ? undefined : Promise.reject(error),
  );
  if (archived?.content)
    return { content: archived.content, url: urlOf('GET /api/archived/messages/{id}/body', request) };
  const lying = hops
    .flatMap((hop) => (hop.node === node ? hop.copies : []))
    .find(({ outcome }) => outcome === 'waiting' || outcome === 'dead');
  if (!lying?.queue) return null;
  const queue = { kind: lying.queueKind as QueueName['kind'], name: lying.queue };
  const content = (await readWaiting(node, queue, id))?.content;
  return content ? { content, url: bodyUrlOf(node, queue, id) } : null;
}

export function Body({ trace, node }: { trace: Trace; node: string }): ReactElement {
  const query = useQuery({ queryKey: ['body', node, trace.id], queryFn: () => findBody(trace, node), ...ONCE });
  return (
    <Loaded query={query}>
      {(found) =>
        found ? (
          <Shown {...found} id={trace.id} />
        ) : (
          <Text size="sm" c="dimmed">
            {t.noBody(node)}
          </Text>
        )
      }
    </Loaded>
  );
}
