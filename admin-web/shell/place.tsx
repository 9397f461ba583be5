import { Anchor, type AnchorProps } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { Link, useParams, useSearch } from 'wouter';
import { withQuery } from '../api/client.ts';
import { useWho } from './session.tsx';

type Query = Parameters<typeof withQuery>[1];

/** The router's own copy is decoded in part, so a percent sign in a value would be decoded twice. */
function useQuery(): URLSearchParams {
  useSearch();
  return new URLSearchParams(location.search);
}

/** The picked node below, or nothing for the node of the login. */
export function useNode(): string | undefined {
  return useQuery().get('node') ?? undefined;
}

/** State that lives in the URL's query. A change replaces the entry of the browser's history. */
export function useQueryParameter(name: string, usual = ''): [string, (value: string | null) => void] {
  const parameters = useQuery();
  const set = (value: string | null): void => {
    const next = new URLSearchParams(location.search);
    if (value && value !== usual) next.set(name, value);
    else next.delete(name);
    history.replaceState(null, '', withQuery(location.pathname, Object.fromEntries(next)));
  };
  return [parameters.get(name) ?? usual, set];
}

/** A path with its values encoded: pathOf`/queues/${kind}/${name}`. */
export function pathOf(parts: TemplateStringsArray, ...values: string[]): string {
  // The router decodes a path in part, so a percent sign must survive one decoding more.
  return String.raw(parts, ...values.map((value) => encodeURIComponent(value.replaceAll('%', '%25'))));
}

/** The value of `:name` in a path made by `pathOf`. */
export function usePathParameter(name: string): string {
  const value = useParams<Record<string, string>>()[name] ?? '';
  return value.replace(/%[2-4][\dA-F]/gi, (code) => decodeURIComponent(code)).replaceAll('%25', '%');
}

/** Makes URLs for `Link` and `navigate` that stay at the picked node, unless the query has a `node` of its own. */
export function useHref(): (path: string, query?: Query) => string {
  const node = useNode();
  const own = useWho().node;
  return (path, query) => {
    const values = { node, ...query };
    return withQuery(path, { ...values, node: values.node === own ? undefined : values.node });
  };
}

export function To({
  path,
  query,
  ...rest
}: AnchorProps & { path: string; query?: Query; children: ReactNode }): ReactElement {
  return <Anchor component={Link} inherit href={useHref()(path, query)} {...rest} />;
}
