import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Headers, type HttpError, unavailable } from './errors.ts';
import { beginReply, originOf, reply } from './exchange.ts';

const NEXT_LINK = /^\/[!->@-~]+\/(consume-next|acknowledge-next)[-\d]*(?=\?|$)/;

/** A body that has begun can only be cut off, so that the client does not take a part for the whole. */
export function refuse(response: ServerResponse, { status, headers, message }: HttpError): void {
  if (response.headersSent) {
    if (!response.writableEnded) response.destroy();
  } else if (status === 503 || status === 429) {
    replyAndClose(response, status, [...headers, ...(status === 503 ? sameLink(response.req) : [])], `${message}\n`);
  } else reply(response, status, headers, `${message}\n`);
}

/**
 * For a request that will be made again, so that those which are pipelined behind it do not overtake it. The rest of
 * its body is read first, as closing on unread bytes would reset the connection, and the client might miss the answer.
 */
function replyAndClose(response: ServerResponse, status: number, headers: Headers, text: string): void {
  beginReply(response, status, [...headers, 'Connection', 'close'], text).write(text);
  if (response.req.complete) response.end();
  else response.req.once('end', () => response.end()).resume();
}

/** For a node that is starting, stopping, a standby, or without its database. */
export function answerInactive(response: ServerResponse, state: string): void {
  refuse(response, unavailable(`The node is not active: ${state}`));
}

/** An Artemis client takes any 503 to a pull for an empty queue, and goes on with the link that it finds there. */
function sameLink(request: IncomingMessage): Headers {
  const [path, rel] = NEXT_LINK.exec(request.url ?? '') ?? [];
  const origin = originOf(request);
  return path && origin ? [`msg-${rel}`, origin + path] : [];
}
