import { Group, Stack } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { type Answer, type Schemas, useApi } from '../api/index.ts';
import { formatNumber, texts, wordFor } from '../language/index.ts';
import { isUnder, pathOf, To, useMay, useQueryParameter } from '../shell/index.ts';
import { Facts, Loaded, Panel } from '../ui/index.ts';
import { hasAddress } from './collections.ts';
import { EntryPanels } from './entry.tsx';
import { MoveProgress } from './move.tsx';
import { StateBadge, StateButton } from './state.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    inherited: 'from a branch above',
    subscribers: 'Subscribers below',
    waiting: 'Waiting in the branch',
    goes: 'A message to it goes',
    kinds: {
      subscriber: 'to the queue of',
      link: 'over the link to',
      queue: 'to the local queue',
      topic: 'to the topic',
      flow: 'to the flow',
    },
    nowhere: 'nowhere: it has no recipient',
    more: (count: string) => `and to ${count} more`,
    probe: 'Where would this address go?',
    sent: 'Sent',
    received: 'Received',
    audit: 'Audit',
    there: (node: string) => `Open at ${node}`,
    flow: 'Open the flow',
  },
  ru: {
    inherited: 'от вышестоящей ветви',
    subscribers: 'Абонентов в ветви',
    waiting: 'В очередях ветви',
    goes: 'Сообщение пойдёт',
    kinds: {
      subscriber: 'в очередь абонента',
      link: 'по каналу к узлу',
      queue: 'в локальную очередь',
      topic: 'в тему',
      flow: 'в поток',
    },
    nowhere: 'никуда: получателя нет',
    more: (count) => `и ещё по адресам: ${count}`,
    probe: 'Проверить маршрут',
    sent: 'Отправленные',
    received: 'Полученные',
    audit: 'Аудит',
    there: (node) => `Открыть на узле ${node}`,
    flow: 'Открыть поток',
  },
});

const DESTINATIONS_SHOWN_MAX = 4;

/** All that the picked node knows of an address, be it an entry's, a branch or a stranger's. */
export function Address({ address, node }: { address: string; node: string }): ReactElement {
  const [moving] = useQueryParameter('moving');
  const found = useApi('GET /api/hierarchy', { query: { branch: address, limit: 1 } }, { live: true });
  return (
    <Stack>
      {moving && <MoveProgress address={address} />}
      <Loaded query={found}>
        {({ branch: place }) =>
          place && (
            <>
              <Summary place={place} node={node} />
              {place.entry && place.entry.collection !== 'flows' && (
                <EntryPanels collection={place.entry.collection} name={place.entry.name} />
              )}
            </>
          )
        }
      </Loaded>
    </Stack>
  );
}

function Summary({ place, node }: { place: Schemas['Place']; node: string }): ReactElement {
  const { address, entry, entries, subscribers, messages, effectiveState } = place;
  const may = useMay();
  const enabled = may('auditor', address);
  const own = useApi('GET /api/states/{address}', { params: { address } }, { enabled }).data;
  const routing = useApi('GET /api/routing', { query: { to: address } }, { enabled }).data;
  const [first] = routing?.destinations ?? [];
  const isDirect = entry === undefined || entry.collection === 'children' || entry.collection === 'routes';
  const child = isDirect && first?.kind === 'link' && isUnder(first.name, node) ? first.name : undefined;
  const isInChild = child !== undefined && child !== address && entry === undefined;
  const state = (
    <Group gap="xs">
      <StateBadge state={effectiveState} />
      {own && (own.state === effectiveState ? own.reason : t.inherited)}
    </Group>
  );
  return (
    <Panel
      title={entry && !hasAddress(entry.collection) ? entry.name : address}
      actions={own && !isInChild && may('operator', address) && <StateButton own={own} below={subscribers} />}
    >
      <Facts
        of={[
          [words.keys.address, entry && !hasAddress(entry.collection) && address],
          [words.state, enabled && !isInChild && state],
          [t.subscribers, entries > 0 && formatNumber(subscribers)],
          [t.waiting, entries > 0 && formatNumber(messages)],
          [t.goes, routing && (entry || entries === 0) && <Way routing={routing} />],
        ]}
      />
      <Group gap="md">
        {child && (
          <To path="/directory" query={{ address, node: child }} fw={600}>
            {t.there(child)}
          </To>
        )}
        {entry?.collection === 'flows' && (
          <To path={pathOf`/flows/${entry.name}`} fw={600}>
            {t.flow}
          </To>
        )}
        <To path="/probe" query={{ to: address }}>
          {t.probe}
        </To>
        <To path="/journal" query={{ from: address }}>
          {t.sent}
        </To>
        <To path="/journal" query={{ to: address }}>
          {t.received}
        </To>
        <To path="/audit" query={{ branch: address }}>
          {t.audit}
        </To>
      </Group>
    </Panel>
  );
}

function Way({ routing: { destinations, total } }: { routing: Answer<'GET /api/routing'> }): ReactNode {
  if (total === 0) return t.nowhere;
  return (
    <>
      {destinations.slice(0, DESTINATIONS_SHOWN_MAX).map(({ kind, name, to }) => (
        <div key={`${kind} ${name} ${to}`}>
          {wordFor(t.kinds, kind)} {name}
        </div>
      ))}
      {total > DESTINATIONS_SHOWN_MAX && t.more(formatNumber(total - DESTINATIONS_SHOWN_MAX))}
    </>
  );
}
