import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import type { Logger } from 'pino';
import { z } from 'zod';
import { EVERYTHING, permits } from '../directory/index.ts';
import { addressKey, parseAddress } from '../message/index.ts';
import { checkStillHolds } from './authority.ts';
import { callDown, sendDown } from './below.ts';
import { checkBulk, jsonOf, readBody, tooLarge } from './bodies.ts';
import { ApiError, apiErrorOf, parse } from './errors.ts';
import {
  type Actor,
  type ApiRequest,
  BODY_BYTES_DEFAULT,
  Reply,
  type Route,
  statusesOf,
  WARNING_HEADER,
} from './route.ts';
import { ROUTES } from './routes.ts';
import { Sends } from './sends.ts';
import type { ActiveNode, AdministeredNode } from './server.ts';
import { Uploads } from './uploads.ts';

const ANONYMOUS: Actor = { kind: 'anonymous', name: 'anonymous', roles: [] };
/** A subscriber's largest body is a sub-subscriber's entry, and there are far more of them than admins. */
const OTHERS_BODY_BYTES_MAX = 2 ** 16;
const NO_QUERY = z.strictObject({}, { error: 'this route takes no such parameter' });

/** A request as a transport brings it. The body is read only once the actor has been admitted. */
export interface Incoming {
  readonly method: string;
  readonly url: string;
  readonly contentType: string | undefined;
  readonly ifMatch?: string | undefined;
  readonly transport: ApiRequest['transport'];
  readonly http?: IncomingMessage | undefined;
  readonly body: Readable;
  identify(): Actor | Promise<Actor>;
}

interface Admitted {
  readonly route: Route;
  readonly params: Record<string, string>;
  readonly query: Record<string, string>;
  readonly path: string;
  readonly actor: Actor;
  /** The node below that it is for. */
  readonly target: string | undefined;
}

/** Runs the routes, whichever way a request has come. */
export class Api {
  readonly node: AdministeredNode;
  private readonly log: Logger;
  private readonly uploads = new Uploads();
  private readonly sends = new Sends();

  constructor(node: AdministeredNode, log: Logger) {
    this.node = node;
    this.log = log;
  }

  /** Never rejects. */
  async answer(incoming: Incoming): Promise<Reply> {
    const { active } = this.node;
    try {
      return await this.run(incoming);
    } catch (cause) {
      const error = apiErrorOf(cause);
      if (error) return error.reply;
      if (active && active !== this.node.active) {
        return new ApiError(503, 'The node has lost its database. A change may or may not be stored').reply;
      }
      this.log.error({ err: cause, path: incoming.url.split('?')[0] }, 'an API request failed');
      return new ApiError(500, "The request failed; the node's log has the cause").reply;
    } finally {
      this.uploads.end(incoming);
      this.sends.end(incoming);
    }
  }

  private async run(incoming: Incoming): Promise<Reply> {
    const { node } = this;
    const [, path = '', search] = /^([^?]*)\??(.*)$/s.exec(incoming.url) ?? [];
    const { route, params } = match(incoming.method, path);
    const { node: target, ...query } = queryOf(search);
    const isForBelow = target !== undefined && parseAddress(target).key !== node.directory.node.key;
    if (isForBelow && !path.startsWith('/api/')) throw new ApiError(400, 'Only the routes under /api take "node"');
    const actor = route.access === 'anyone' && !isForBelow ? ANONYMOUS : await incoming.identify();
    admit(route, actor, incoming.transport);
    return this.serve(incoming, { route, params, query, path, actor, target: isForBelow ? target : undefined });
  }

  private async serve(incoming: Incoming, { route, params, query, path, actor, target }: Admitted): Promise<Reply> {
    const { node } = this;
    const bytesMax = route.bodyBytesMax ?? (actor.kind === 'admin' ? BODY_BYTES_DEFAULT : OTHERS_BODY_BYTES_MAX);
    const declaredBytes = Math.min(Number(incoming.http?.headers['content-length'] ?? bytesMax), bytesMax);
    if (actor.kind !== 'subscriber') this.uploads.begin(incoming, declaredBytes);
    else if (route.rawBody) {
      const key = addressKey(actor.name);
      this.sends.begin(incoming, key, node.directory.entries.subscribers.get(key)?.createdBy, declaredBytes);
    }
    const bytes = await read(incoming, bytesMax);
    checkStillHolds(node, actor);
    const { contentType, ifMatch, transport, http } = incoming;
    if (target !== undefined) {
      const url = `${path}?${new URLSearchParams(query)}`;
      return sendDown(activeOf(node), target, { ...incoming, url, actor, bytes, answerTypes: route.rawAnswer });
    }
    if (route.body) checkBulk(bytes, Math.max(bytesMax, BODY_BYTES_DEFAULT));
    const warnings: string[] = [];
    const result = await route.handle({
      warnings,
      actor,
      params: route.params && parse(route.params, params),
      query: parse(route.query ?? NO_QUERY, query),
      body: route.body && parse(route.body, jsonOf(bytes)),
      bytes,
      contentType,
      ifMatch,
      transport,
      http,
      log: this.log,
      node,
      get active() {
        return activeOf(node);
      },
      get broker() {
        return activeOf(node).broker;
      },
      callBelow: async (below, call) => callDown(activeOf(node), below, call, { actor, transport }),
    });
    const [status = 200] = statusesOf(route);
    const reply = result instanceof Reply ? result : route.answer ? Reply.json(status, result) : new Reply(status);
    if (warnings.length === 0) return reply;
    return new Reply(reply.status, { ...reply.headers, [WARNING_HEADER]: warnings.join(' ') }, reply.body);
  }
}

function activeOf(node: AdministeredNode): ActiveNode {
  if (node.active) return node.active;
  throw new ApiError(503, `The node is not active: its state is ${node.status().state}`);
}

/** Of two paths that fit, the one with fewer parameters wins. */
function match(method: string, path: string): { route: Route; params: Record<string, string> } {
  const parts = path.replace(/(?<=.)\/$/, '').split('/');
  const fitting = ROUTES.flatMap((route) => {
    const pattern = route.path.split('/');
    const fits = (part: string, place: number): boolean => part.startsWith('{') || part === parts[place];
    if (pattern.length !== parts.length || !pattern.every(fits)) return [];
    return [{ route, pairs: pattern.flatMap((part, at) => (part.startsWith('{') ? [[part, parts[at]]] : [])) }];
  }).sort((left, right) => left.pairs.length - right.pairs.length);
  if (fitting.length === 0)
    throw new ApiError(404, 'Not found. GET /health/live, /health/ready, /metrics, /api/status or /api/openapi.json');
  const found = fitting.find(({ route }) => route.method === (method === 'HEAD' ? 'GET' : method));
  if (!found) {
    const methods = fitting.map(({ route }) => route.method).join(', ');
    throw new ApiError(405, `This URL takes ${methods}`, undefined, { Allow: methods });
  }
  try {
    const pairs = found.pairs.map(([name = '', value = '']) => [name.slice(1, -1), decodeURIComponent(value)]);
    return { route: found.route, params: Object.fromEntries(pairs) };
  } catch {
    throw new ApiError(400, 'The path is not percent-encoded UTF-8; write a percent sign as %25');
  }
}

function admit({ access }: Route, { kind, name, roles }: Actor, transport: Incoming['transport']): void {
  if (access === 'anyone') return;
  const isAdmitted = access.some((caller) =>
    caller === 'subscriber' ? kind === caller : roles.some(({ branch = EVERYTHING }) => permits(roles, caller, branch)),
  );
  if (isAdmitted) return;
  if (access.length === 1 && access[0] === 'subscriber') {
    throw new ApiError(403, `${name} is no subscriber, and so has no messages of its own`);
  }
  const needed = access.filter((caller) => kind !== 'admin' || caller !== 'subscriber').join(' or ');
  const remedy = transport === 'link' ? '; parent.roles in the config of each node on the way must allow that too' : '';
  throw new ApiError(403, `${name} may not do this: it is for the role ${needed}${remedy}`);
}

function queryOf(search: string | undefined): Record<string, string> {
  const pairs = [...new URLSearchParams(search)];
  const query = Object.fromEntries(pairs);
  if (Object.keys(query).length < pairs.length) throw new ApiError(400, 'Give each parameter of the query once');
  return query;
}

/** What follows a body that is too large is left for the transport to discard, so that the answer still gets out. */
async function read({ body, http }: Incoming, bytesMax: number): Promise<Buffer> {
  if (Number(http?.headers['content-length']) > bytesMax) throw tooLarge(bytesMax);
  try {
    return await readBody(body.iterator({ destroyOnReturn: false }), bytesMax);
  } catch (error) {
    throw apiErrorOf(error) ?? new ApiError(400, 'The request ended before its body did');
  }
}
