import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { password } from '../config/index.ts';
import {
  type Change,
  type Directory,
  LoginRefusal,
  type ProvenAccount,
  proofOf,
  ROLES,
  type Secret,
} from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { section } from '../notation/shapes.ts';
import { checkStillHolds } from './authority.ts';
import { warnOfLogins } from './changes.ts';
import { cookieHeader, readCookie } from './cookie.ts';
import { ApiError } from './errors.ts';
import { actorOf, usesSession } from './identify.ts';
import { type Actor, type ApiRequest, Reply, type Route, route } from './route.ts';

export const grantsSchema = z.array(
  z
    .strictObject({ role: z.enum(ROLES), branch: z.string().optional(), readBodies: z.boolean().optional() })
    .meta({ id: 'Grant' }),
);

const callerSchema = z
  .strictObject({ node: z.string(), name: z.string(), kind: z.enum(['admin', 'subscriber']), roles: grantsSchema })
  .meta({ id: 'Caller' });

export const accountRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/whoami',
    summary: 'Who asks, and with which roles at this node',
    access: ['auditor', 'subscriber'],
    answer: callerSchema,
    handle(request) {
      const { node, http, actor } = request;
      // A program finds the active one of a pair by this route's 503, while the console is to show a standby too.
      return callerOf(http && usesSession(node, http) ? node : request.broker, actor);
    },
  }),
  route({
    method: 'GET',
    path: '/api/endpoint',
    summary: 'Where clients and children connect by AMQP or Core',
    access: ['auditor', 'subscriber'],
    answer: z.strictObject({
      host: z.string().optional().describe('Absent if the node listens at all of its addresses'),
      port: z.int(),
      tls: z.boolean(),
    }),
    handle({ node, active }) {
      const { hostname, port } = new URL(`amqp://${node.status(false).amqp}`);
      const { tlsListeners } = active.settings as { tlsListeners?: readonly string[] };
      const host = hostname === '0.0.0.0' || hostname === '[::]' ? undefined : hostname;
      return { host, port: Number(port), tls: tlsListeners?.includes('amqp') ?? false };
    },
  }),
  route({
    method: 'POST',
    path: '/api/session',
    summary: 'Log a browser in. Its requests then carry the cookie and the header "AOS2-Console: 1"',
    access: 'anyone',
    body: z.strictObject({ user: z.string().max(1024), password: z.string() }),
    answer: callerSchema,
    async handle(request) {
      const account = await prove(request, request.body.user, request.body.password, 401);
      const caller = callerOf(request.node, actorOf(request.node, account));
      return Reply.json(200, caller, replaceSession(request, account));
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/session',
    summary: 'Log a browser out',
    access: 'anyone',
    handle: (request) => new Reply(204, replaceSession(request, undefined)),
  }),
  route({
    method: 'PUT',
    path: '/api/password',
    summary: "Change one's own password. The connections and other sessions that used the old one are closed",
    access: ['auditor', 'subscriber'],
    body: section({ password, current: z.string().optional().describe('The old password. A session needs it') }),
    async handle(request) {
      const { actor, broker, body, node, http } = request;
      const collection = actor.kind === 'admin' ? 'admins' : 'subscribers';
      const key = addressKey(actor.name);
      // A token or a certificate must not be enough to gain a password.
      if (!actor.account || proofOf(actor.account).method !== 'password') throw notByPassword();
      const hasSession = http !== undefined && usesSession(node, http);
      // Nor must a browser that was left open.
      if (hasSession && body.current === undefined) {
        throw ApiError.of(400, [{ path: ['current'], text: 'give the old password' }]);
      }
      if (body.current !== undefined) {
        const { proof } = await prove(request, actor.name, body.current, 403);
        if (proof.method !== 'password') throw notByPassword();
      }
      checkStillHolds(node, actor);
      // A session's own copy is as old as its login.
      const entry = broker.directory.entries[collection].get(key) as Secret;
      const { passwordHash: _, ...rest } = entry;
      const changes = [{ collection, key, entry: { ...rest, password: body.password } } as Change];
      warnOfLogins(request, changes);
      await broker.registry.change(changes, {
        actor: actor.name,
        precondition() {
          if (broker.directory.entries[collection].get(key) === entry) return;
          throw new ApiError(409, `${actor.name} has just been changed; try again`);
        },
      });
      if (!hasSession) return undefined;
      return new Reply(204, replaceSession(request, await prove(request, actor.name, body.password, 401)));
    },
  }),
];

function callerOf({ directory }: { directory: Directory }, { name, kind, roles }: Actor) {
  return { node: directory.node.text, name, kind: kind as 'admin' | 'subscriber', roles };
}

function notByPassword(): ApiError {
  return new ApiError(403, 'Log in at this node with the password that is to be changed; one in LDAP is changed there');
}

function browserOf({ http, transport }: ApiRequest): IncomingMessage {
  if (http && transport === 'http') return http;
  throw new ApiError(403, "A session is had only at a node's own HTTP port");
}

/** A wrong password is answered without the challenge at which a browser would open its own prompt. */
async function prove(request: ApiRequest, user: string, password: string, status: number): Promise<ProvenAccount> {
  try {
    return await request.node.authenticator.ofPassword(user, password, browserOf(request).socket, 'api');
  } catch (error) {
    throw error instanceof LoginRefusal && error.kind === 'wrong' ? new ApiError(status, error.message) : error;
  }
}

/** Ends the session that the request names, and gives the header that sets the next one. */
function replaceSession(request: ApiRequest, account: ProvenAccount | undefined): Reply['headers'] {
  const { node } = request;
  const http = browserOf(request);
  const { sessions } = node.authenticator;
  sessions.end(readCookie(node, http) ?? '');
  return cookieHeader(node, http, account && sessions.open(account));
}
