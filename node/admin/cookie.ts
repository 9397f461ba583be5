import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import type { AdministeredNode } from './server.ts';

/** No page of another origin can send it, as the node answers no preflight. */
export const CONSOLE_HEADER = 'AOS2-Console';

export function isFromConsole({ headers }: IncomingMessage): boolean {
  return CONSOLE_HEADER.toLowerCase() in headers;
}

/** The secret of the session that a request names. */
export function readCookie(node: AdministeredNode, request: IncomingMessage): string | undefined {
  const { cookie } = request.headers;
  return cookie && new RegExp(`(?:^|; *)${cookieName(node, request)}=([\\w-]+)`).exec(cookie)?.[1];
}

/** Without a secret it removes the cookie. */
export function cookieHeader(node: AdministeredNode, request: IncomingMessage, secret = ''): Record<string, string> {
  // Behind a proxy that ends TLS, only the page's origin tells.
  const isSecure = (request.socket as TLSSocket).encrypted || request.headers.origin?.startsWith('https:');
  const parts = [`${cookieName(node, request)}=${secret}`, 'Path=/api', 'HttpOnly', 'SameSite=Strict'];
  return { 'Set-Cookie': [...parts, ...(isSecure ? ['Secure'] : []), ...(secret ? [] : ['Max-Age=0'])].join('; ') };
}

/** A browser keeps one jar for all the ports of a host. */
function cookieName({ directory }: AdministeredNode, { headers }: IncomingMessage): string {
  return `aos2-${createHash('sha256').update(`${directory.node.key} ${headers.host}`).digest('hex').slice(0, 12)}`;
}
