import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { ApiError, LIVE_MS, respond, type Schemas } from '../api/index.ts';
import { pathOf, useNode } from '../shell/index.ts';

interface Entries {
  flows: Schemas['Flow'];
  tables: Schemas['Table'];
  connectors: Schemas['Connector'];
  services: Schemas['Service'];
}

export type Collection = keyof Entries;

export interface Stored<Entry = Entries[Collection]> {
  entry: Entry;
  /** For the `If-Match` of a change. Only an entry that is yet to be made has none. */
  tag?: string;
}

/** Every collection has the same routes, so those of flows lend their types to all. */
export function routesOf(collection: Collection) {
  const all = `/api/${collection}` as '/api/flows';
  const one = `${all}/{address}` as const;
  return { create: `POST ${all}`, read: `GET ${one}`, put: `PUT ${one}`, remove: `DELETE ${one}` } as const;
}

export function pathOfEntry(collection: Collection, name: string): string {
  const isDialling = collection === 'connectors' || collection === 'services';
  return isDialling ? pathOf`/connectors/${collection}/${name}` : pathOf`/${collection}/${name}`;
}

export function ifMatch(tag: string | undefined): Record<string, string> {
  return tag ? { 'If-Match': tag } : {};
}

/** `otherwise` stands for an entry that is not there. */
export function useStored<Name extends Collection>(
  collection: Name,
  name: string,
  { live, otherwise }: { live?: boolean; otherwise?: Entries[Name] } = {},
): UseQueryResult<Stored<Entries[Name]>> {
  const request = { params: { address: name }, node: useNode() };
  return useQuery({
    queryKey: ['stored', collection, request],
    async queryFn({ signal }): Promise<Stored<Entries[Name]>> {
      try {
        const response = await respond(routesOf(collection).read, { ...request, signal });
        return { entry: await response.json(), tag: response.headers.get('ETag') ?? '*' };
      } catch (error) {
        if (otherwise && error instanceof ApiError && error.status === 404) return { entry: otherwise };
        throw error;
      }
    },
    refetchInterval: live ? LIVE_MS : undefined,
  });
}
