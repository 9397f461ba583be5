import {
  keepPreviousData,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
} from '@tanstack/react-query';
import { useMemo } from 'react';
import { useNode } from '../shell/place.tsx';
import { notify } from '../ui/notices.tsx';
import { type Answer, answerOf, api, type Given, type Request, type RouteName, respond } from './client.ts';

export const LIVE_MS = 3000;

/** For a reading that the audit records: it is not repeated unasked, and not kept once it is out of sight. */
export const ONCE = { staleTime: 'static', gcTime: 0 } as const;

export interface Reading {
  once?: boolean;
  /** Reads again every few seconds while the tab is in sight. */
  live?: boolean;
  enabled?: boolean;
  /** Shows the last answer while a changed request loads, as a list should under its filter. */
  keep?: boolean;
}

type Getter = Extract<RouteName, `GET ${string}`>;
type Lister = { [Name in Getter]: Answer<Name> extends { items: unknown[] } ? Name : never }[Getter];
export type Item<Name extends Lister> = Answer<Name> extends { items: (infer Each)[] } ? Each : never;

export interface Pages<Each> {
  /** Absent until the first page has come. */
  data: Each[] | undefined;
  total: number | undefined;
  error: Error | null;
  hasMore: boolean;
  isFetching: boolean;
  more(): void;
  refetch(): void;
}

function optionsOf({ once, live, enabled, keep }: Reading) {
  return {
    ...(once && ONCE),
    enabled,
    refetchInterval: live ? LIVE_MS : undefined,
    placeholderData: keep ? keepPreviousData : undefined,
  };
}

/** Reads a route at the picked node. */
export function useApi<Name extends Getter>(
  name: Name,
  ...[request, reading = {}]: Given<Name, [reading?: Reading]>
): UseQueryResult<Answer<Name>> {
  const asked = { node: useNode(), ...request };
  return useQuery({
    queryKey: [name, asked],
    queryFn: ({ signal }) => api(name, ...([{ ...asked, signal }] as unknown as Given<Name>)),
    ...optionsOf(reading),
  }) as UseQueryResult<Answer<Name>>;
}

/** Reads a list at the picked node, a page at a time. */
export function usePages<Name extends Lister>(
  name: Name,
  ...[request, reading = {}]: Given<Name, [reading?: Reading]>
): Pages<Item<Name>> {
  type Page = { items: Item<Name>[]; total?: number; next?: string };
  const asked: { node?: string | null; query?: object } = { node: useNode(), ...request };
  const { data, error, hasNextPage, isFetching, fetchNextPage, refetch } = useInfiniteQuery({
    queryKey: [name, asked, 'pages'],
    queryFn: ({ signal, pageParam: cursor }) =>
      api(
        name,
        ...([{ ...asked, query: { ...asked.query, cursor }, signal }] as unknown as Given<Name>),
      ) as Promise<Page>,
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ next }) => next,
    ...optionsOf({ keep: true, ...reading }),
    // Reading again takes a request for each page, so a list that has been scrolled far stands still.
    refetchInterval: ({ state }) => (reading.live && (state.data?.pages.length ?? 0) <= 2 ? LIVE_MS : false),
  });
  return {
    data: useMemo(() => data?.pages.flatMap(({ items }) => items), [data]),
    total: data?.pages[0]?.total,
    error,
    hasMore: hasNextPage,
    isFetching,
    more: () => void fetchNextPage({ cancelRefetch: false }),
    refetch,
  };
}

/** Changes something at the picked node, shows the node's warning, and has all that is on the screen read again. */
export function useAction<Name extends RouteName>(name: Name): UseMutationResult<Answer<Name>, Error, Request<Name>> {
  const node = useNode();
  const client = useQueryClient();
  return useMutation({
    async mutationFn(request: Request<Name>) {
      const response = await respond(name, ...([{ node, ...request }] as unknown as Given<Name>));
      const warning = response.headers.get('AOS2-Warning');
      if (warning) notify(warning, 'warning');
      return answerOf<Name>(response);
    },
    onSuccess: () => void client.invalidateQueries(),
  });
}
