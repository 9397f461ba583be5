import { z } from 'zod';
import { DEFAULT_PARENT_ROLES, isUnder, ROLES } from '../directory/index.ts';
import type { Caller, Inbound, Outbound } from '../links/index.ts';
import { addressKey } from '../message/index.ts';
import type { Api, Incoming } from './api.ts';
import { readAnswer, unreadable } from './bodies.ts';
import { commonRoles } from './common-roles.ts';
import { ApiError, errorSchema } from './errors.ts';
import { type Actor, type Call, Reply, WARNING_HEADER } from './route.ts';
import { type ActiveNode, API_CALL } from './server.ts';

/** All that a child can put into an answer that its parent's site gives. */
const PASSED_HEADERS = ['Content-Disposition', 'ETag', 'Retry-After', 'Allow', WARNING_HEADER];

const requestHead = z.object({
  method: z.string(),
  url: z.string().startsWith('/api/'),
  contentType: z.string().optional(),
  ifMatch: z.string().optional(),
  name: z.string().regex(/^\P{C}+@[\w.:-]+$/u),
  roles: z.array(z.object({ role: z.enum(ROLES), branch: z.string().optional(), readBodies: z.boolean().optional() })),
});

const replyHead = z.object({
  // A 401 would tell the client that its login at the parent has failed.
  status: z.union([z.int().min(200).max(299), z.literal(400), z.int().min(402).max(599)]),
  headers: z.record(z.string(), z.string().regex(/^[ -~]{0,1000}$/)),
});

/** A request on its way down. */
export type Descent = Pick<Incoming, 'method' | 'url' | 'contentType' | 'ifMatch' | 'transport'> & {
  readonly actor: Actor;
  readonly bytes: Buffer;
  readonly timeoutMs?: number | undefined;
  /** Besides JSON. An answer of any other type is passed on as bytes. */
  readonly answerTypes?: readonly string[] | undefined;
};

/** Passes a request to the child on the way to `target`. Its URL must not name a node. */
export async function sendDown({ broker, links }: ActiveNode, target: string, descent: Descent): Promise<Reply> {
  const { method, url, contentType, ifMatch, transport, actor, bytes, timeoutMs, answerTypes = [] } = descent;
  const { node, entries } = broker.directory;
  if (actor.kind !== 'admin') throw new ApiError(403, 'Only an admin can reach the nodes below');
  const [child] = [...entries.children.keys()]
    .filter((key) => isUnder(target, key))
    .sort((a, b) => b.length - a.length);
  if (child === undefined)
    throw new ApiError(404, `${target} is no node below ${node.text}; GET /api/nodes lists them`);
  const head: z.input<typeof requestHead> = {
    method,
    url: `${url}${url.includes('?') ? '&' : '?'}node=${addressKey(target)}`,
    contentType,
    ifMatch,
    name: transport === 'link' ? actor.name : `${actor.name}@${node.text}`,
    roles: [...actor.roles],
  };
  const reply = await links.call(child, API_CALL, { head, body: [bytes] }, timeoutMs);
  const { data } = replyHead.safeParse(reply.head);
  if (!data) {
    reply.body.destroy();
    throw unreadable(child);
  }
  const headers = Object.entries(data.headers).filter(([name]) => PASSED_HEADERS.includes(name));
  const type = data.headers['Content-Type'];
  if (type !== undefined) {
    const isKnown = ['application/json', ...answerTypes].includes(type.replace(/; charset=utf-8$/, ''));
    headers.push(['Content-Type', isKnown ? type : 'application/octet-stream']);
  }
  return new Reply(data.status, Object.fromEntries(headers), reply.body);
}

/** As `sendDown`, with JSON both ways. */
export async function callDown(
  active: ActiveNode,
  target: string,
  { method, path, body, timeoutMs }: Call,
  asker: Pick<Descent, 'actor' | 'transport'>,
): Promise<unknown> {
  const bytes = Buffer.from(JSON.stringify(body) ?? '');
  const reply = await sendDown(active, target, {
    ...asker,
    method,
    url: path,
    contentType: 'application/json',
    bytes,
    timeoutMs,
  });
  const json = await readAnswer(reply.body as AsyncIterable<Buffer>, target);
  if (reply.status < 300) return json;
  const { data } = errorSchema.loose().safeParse(json);
  throw data ? new ApiError(reply.status, data.error, data.problems) : unreadable(target);
}

/** Serves a neighbour's request. The parent is believed as to who asks, and gets no more than the config gives it. */
export async function serveLink(api: Api, request: Inbound, caller: Caller): Promise<Outbound> {
  const { data } = requestHead.safeParse(request.head);
  const { node, definition } = api.node.directory;
  const allowed = definition.parent?.roles ?? DEFAULT_PARENT_ROLES;
  const roles = commonRoles(data?.roles ?? [], allowed);
  let reply: Reply;
  if (caller.role !== 'parent') reply = new ApiError(403, `${node.text} takes no requests from its children`).reply;
  else if (!data) reply = new ApiError(400, `${node.text} cannot read the request`).reply;
  else if (roles.length === 0) {
    reply = new ApiError(403, `${node.text} allows ${data.name} nothing; parent.roles in its config decides`).reply;
  } else {
    reply = await api.answer({
      ...data,
      contentType: data.contentType,
      transport: 'link',
      identify: () => ({ kind: 'admin', name: data.name, roles }),
      body: request.body,
    });
  }
  const { status, headers, body } = reply;
  return { head: { status, headers }, body: typeof body === 'string' || Buffer.isBuffer(body) ? [body] : body };
}
