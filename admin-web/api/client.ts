import type { Routes, Schemas } from './routes.d.ts';

export type { Schemas };
export type RouteName = keyof Routes;
export type Answer<Name extends RouteName> = Routes[Name]['answer'];
export type Request<Name extends RouteName> = Routes[Name]['request'] & Options;
/** The request may be left out where it needs nothing. */
export type Given<Name extends RouteName, Rest extends unknown[] = []> =
  object extends Request<Name> ? [request?: Request<Name>, ...rest: Rest] : [request: Request<Name>, ...rest: Rest];

interface Options {
  /** A node below. To a hook, `null` says the node of the login, whichever is picked. */
  node?: string | null;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

type Values = Record<string, string | number | boolean | null | undefined>;
type AnyRequest = Options & { params?: Values; query?: Values; body?: unknown };

/** With the status 0, the node has not answered. */
export class ApiError extends Error {
  readonly status: number;
  readonly problems: NonNullable<Schemas['Error']['problems']>;

  constructor(status: number, { error, problems = [] }: Partial<Schemas['Error']>) {
    super(error);
    this.status = status;
    this.problems = problems;
  }
}

/** Leaves out what is empty. */
export function withQuery(path: string, values: Values): string {
  const pairs = Object.entries(values).flatMap(([key, value]) => ((value ?? '') === '' ? [] : [[key, String(value)]]));
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export function urlOf<Name extends RouteName>(name: Name, ...[request]: Given<Name>): string {
  const { params = {}, query, node } = (request ?? {}) as AnyRequest;
  const path = name.replace(/^\w+ /, '').replace(/\{(\w+)\}/g, (_, key) => encodeURIComponent(String(params[key])));
  return withQuery(path, { ...query, node });
}

/** Any request to the node, with the console's login. Throws an `ApiError` for all but a success. */
export async function send(url: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set('AOS2-Console', '1');
  const response = await fetch(url, { ...init, headers }).catch((cause: Error) => {
    throw init.signal?.aborted ? cause : new ApiError(0, { error: cause.message });
  });
  if (response.ok) return response;
  throw new ApiError(response.status, await response.json().catch(() => ({ error: response.statusText })));
}

/** For those who need the answer's headers. A `Blob` goes as it is, with its own type. */
export function respond<Name extends RouteName>(name: Name, ...given: Given<Name>): Promise<Response> {
  const { body, headers, signal } = (given[0] ?? {}) as AnyRequest;
  const isJson = body !== undefined && !(body instanceof Blob);
  return send(urlOf(name, ...given), {
    method: name.split(' ')[0],
    headers: { ...(isJson && { 'Content-Type': 'application/json' }), ...headers },
    body: isJson ? JSON.stringify(body) : body,
    signal,
  });
}

export async function answerOf<Name extends RouteName>(response: Response): Promise<Answer<Name>> {
  if (response.status === 204) return undefined as Answer<Name>;
  return response.headers.get('Content-Type')?.startsWith('application/json')
    ? response.json()
    : (response.blob() as never);
}

export async function api<Name extends RouteName>(name: Name, ...given: Given<Name>): Promise<Answer<Name>> {
  return answerOf<Name>(await respond(name, ...given));
}
