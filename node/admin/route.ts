import type { IncomingMessage } from 'node:http';
import type { Logger } from 'pino';
import type { z } from 'zod';
import type { Broker } from '../broker/index.ts';
import type { Account, Grant, Role } from '../directory/index.ts';
import type { ActiveNode, AdministeredNode } from './server.ts';

export const BODY_BYTES_DEFAULT = 4 * 2 ** 20;
/** The most that a route should take, as a body is held in memory. */
export const BODY_BYTES_MAX = 64 * 2 ** 20;

export const JSON_TYPE = { 'Content-Type': 'application/json; charset=utf-8' };
export const WARNING_HEADER = 'AOS2-Warning';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export interface Actor {
  readonly kind: 'admin' | 'subscriber' | 'anonymous';
  /** As the audit has it: an admin's name, `name@node` for one of a node above, or a subscriber's address. */
  readonly name: string;
  /** Only an admin has any. */
  readonly roles: readonly Grant[];
  /** Absent for the private socket and for a request that came down a link. */
  readonly account?: Account | undefined;
}

/** A role admits whoever has it, or a higher one, over some branch. The handler checks which. */
export type Caller = Role | 'subscriber';

export interface Call {
  readonly method: Method;
  /** With its query. */
  readonly path: string;
  /** Sent as JSON. */
  readonly body?: unknown;
  /** For the whole answer. Without it, the child may be silent for ten minutes at a time. */
  readonly timeoutMs?: number | undefined;
}

export interface ApiRequest<Params = unknown, Query = unknown, Body = unknown> {
  readonly actor: Actor;
  readonly params: Params;
  readonly query: Query;
  readonly body: Body;
  /** The body as it came. */
  readonly bytes: Buffer;
  readonly contentType: string | undefined;
  readonly ifMatch: string | undefined;
  readonly transport: 'http' | 'local' | 'link';
  /** Absent for a request that came down a link. */
  readonly http: IncomingMessage | undefined;
  readonly log: Logger;
  /** What a handler adds, in ASCII, goes with a success as the header `AOS2-Warning`. */
  readonly warnings: string[];
  readonly node: AdministeredNode;
  /** To read either of these while the node is not active ends the request with 503. */
  readonly active: ActiveNode;
  readonly broker: Broker;
  /** Runs a route at a node below as this actor, and gives its JSON answer. Throws its error as an `ApiError`. */
  callBelow(node: string, call: Call): Promise<unknown>;
}

export interface Route<Params = unknown, Query = unknown, Body = unknown, Answer = unknown> {
  readonly method: Method;
  /** With `{name}` for each parameter. */
  readonly path: string;
  readonly summary: string;
  /** With `anyone` no login is looked at, and the actor is anonymous. */
  readonly access: 'anyone' | readonly Caller[];
  /** Objects whose values arrive as text. A query key that is not listed is refused. */
  readonly params?: z.ZodType<Params> | undefined;
  readonly query?: z.ZodType<Query> | undefined;
  /** JSON. An empty body is `undefined`. */
  readonly body?: z.ZodType<Body> | undefined;
  /** For OpenAPI, where the handler reads the body further than `body` does. */
  readonly bodyShape?: z.ZodType | undefined;
  /** The media types of a body that the handler reads from `bytes`. */
  readonly rawBody?: readonly string[] | undefined;
  readonly bodyBytesMax?: number | undefined;
  /** JSON. With neither this nor `rawAnswer`, the status is 204. */
  readonly answer?: z.ZodType<unknown, Answer> | undefined;
  /** The media types of an answer that the handler gives as a `Reply`. */
  readonly rawAnswer?: readonly string[] | undefined;
  /** Those of success, the usual one first. */
  readonly statuses?: readonly number[] | undefined;
  handle(request: ApiRequest<Params, Query, Body>): Result<NoInfer<Answer>> | Promise<Result<NoInfer<Answer>>>;
}

type Frozen<Value> = Value extends object ? { readonly [Key in keyof Value]: Frozen<Value[Key]> } : Value;
type Result<Answer> = Frozen<Answer> | Reply;

/** An answer as it travels. A handler returns one for another status, other headers, or a body that is not JSON. */
export class Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** Parts are sent as they come. */
  readonly body: Buffer | string | AsyncIterable<Buffer | string>;

  constructor(status: number, headers: Reply['headers'] = {}, body: Reply['body'] = '') {
    this.status = status;
    this.headers = headers;
    this.body = body;
  }

  static json(status: number, value: unknown, headers: Reply['headers'] = {}): Reply {
    return new Reply(status, { ...JSON_TYPE, ...headers }, JSON.stringify(value));
  }
}

/** Gives the handler the types of the schemas. */
export function route<Params, Query, Body, Answer = void>(definition: Route<Params, Query, Body, Answer>): Route {
  return definition as Route;
}

export function statusesOf({ statuses, answer, rawAnswer }: Route): readonly number[] {
  return statuses ?? [answer || rawAnswer ? 200 : 204];
}
