import type { IncomingMessage } from 'node:http';
import type { Account, ProvenAccount } from '../directory/index.ts';
import { doorway } from '../socket/index.ts';
import { CONSOLE_HEADER, isFromConsole, readCookie } from './cookie.ts';
import { ApiError } from './errors.ts';
import type { Actor } from './route.ts';
import type { AdministeredNode } from './server.ts';

/** Who has sent a request from the network. */
export async function identify(node: AdministeredNode, request: IncomingMessage): Promise<Actor> {
  const account = usesSession(node, request) ? ofSession(node, request) : node.authenticator.ofRequest(request);
  const actor = actorOf(node, await account);
  if (actor.kind === 'admin') doorway.admit(request.socket, true);
  return actor;
}

/** The console never goes by credentials that the browser has cached, not even its downloads, which have no header. */
export function usesSession(node: AdministeredNode, request: IncomingMessage): boolean {
  return isFromConsole(request) || Boolean(readCookie(node, request));
}

export function actorOf(node: AdministeredNode, account: Account): Actor {
  const { principal } = account;
  if (principal.kind === 'admin') return { ...principal, account };
  const name = principal.address.text;
  const hindrance =
    principal.kind === 'child'
      ? `${name} is a node, and its login is for its link only`
      : node.active?.broker.hindrance(principal);
  if (hindrance) throw new ApiError(403, hindrance);
  return { kind: 'subscriber', name, roles: [], account };
}

function ofSession(node: AdministeredNode, request: IncomingMessage): ProvenAccount {
  const { authenticator, active } = node;
  if (request.method !== 'GET' && request.method !== 'HEAD' && !isFromConsole(request)) {
    throw new ApiError(403, `With a session's cookie, a change needs the header "${CONSOLE_HEADER}: 1"`);
  }
  const secret = readCookie(node, request) ?? '';
  const account = authenticator.sessions.use(secret);
  if (account && authenticator.honours(account) && !active?.broker.hindrance(account.principal)) return account;
  authenticator.sessions.end(secret);
  throw new ApiError(401, 'There is no session, or it has ended; log in');
}
