import type { IncomingMessage, ServerResponse } from 'node:http';
import { userInfo } from 'node:os';
import { pipeline } from 'node:stream/promises';
import { ALL_ROLES } from '../directory/index.ts';
import { INERT, refuseCrossSite } from '../rest/index.ts';
import type { Api } from './api.ts';
import { type ApiError, apiErrorOf } from './errors.ts';
import { identify } from './identify.ts';
import type { Actor, Reply } from './route.ts';

/** Brings an HTTP request to the routes, from the network or from the private socket. */
export async function serveHttp(
  api: Api,
  transport: 'http' | 'local',
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  try {
    refuseCrossSite(request);
  } catch (error) {
    return send((apiErrorOf(error) as ApiError).reply, response);
  }
  const reply = await api.answer({
    method: request.method ?? '',
    url: request.url ?? '',
    contentType: request.headers['content-type'],
    ifMatch: request.headers['if-match'],
    transport,
    http: request,
    identify: () => (transport === 'local' ? localActor() : identify(api.node, request)),
    body: request,
  });
  request.resume();
  return send(reply, response);
}

async function send({ status, headers, body }: Reply, response: ServerResponse): Promise<void> {
  const isWhole = typeof body === 'string' || Buffer.isBuffer(body);
  const length = isWhole && status !== 204 ? ['Content-Length', String(Buffer.byteLength(body))] : [];
  response.writeHead(status, [...Object.entries(headers).flat(), ...length, ...INERT]);
  if (isWhole) response.end(body);
  // A fault on either side cuts the connection, which is all that can be said after the status.
  else await pipeline(body, response).catch(() => {});
}

/** A container may run under a user id that has no name. */
function localActor(): Actor {
  let user = `uid ${process.getuid?.()}`;
  try {
    user = userInfo().username;
  } catch {}
  return { kind: 'admin', name: `local:${user}`, roles: ALL_ROLES };
}
