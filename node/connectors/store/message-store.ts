import { hash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';
import type { Broker } from '../../broker/index.ts';
import { addressKey, TIME_MAX } from '../../message/index.ts';
import {
  type Asking,
  asSymbol,
  badRequest,
  type Exchange,
  HttpError,
  INERT,
  type Mount,
  Parameters,
  REQUEST_BYTES,
  rawBytes,
  rawText,
  STALLED_MS_MAX,
  type Subscriber,
  unavailable,
} from '../../rest/index.ts';
import { LOGIN_HEADER } from '../web/header-rules.ts';
import { keptHeaders } from './kept-headers.ts';
import { Shelf } from './shelf.ts';

const BODY_BYTES_MAX = 2 ** 24;
const NAME_LENGTH_MAX = 1000;
const BASIC = /^Basic /i;

type Hold = (bytes: number) => void;

/** MARS's Store: keeps a message until a time, for whoever has its token, and may then send it to a queue. */
export class MessageStore implements Mount {
  private readonly broker: Broker;
  private readonly shelf: Shelf;

  constructor(broker: Broker) {
    this.broker = broker;
    this.shelf = new Shelf(broker);
  }

  /** A Bearer token in `Authorization` is the message's, and must never be tried as a login. */
  asking({ socket, headers }: IncomingMessage): Asking {
    const own = headers[LOGIN_HEADER] as string | undefined;
    const authorization = own ?? (BASIC.test(headers.authorization ?? '') ? headers.authorization : undefined);
    return { socket, headers: authorization === undefined ? {} : { authorization } };
  }

  async serve(exchange: Exchange, subscriber: Subscriber): Promise<void> {
    const [requestId, stray] = exchange.path;
    if (exchange.destination.name !== 'message' || stray !== undefined) {
      throw new HttpError(404, 'The store has POST /store/message and GET /store/message/REQID');
    }
    exchange.allow(requestId === undefined ? 'POST' : 'GET');
    subscriber.login.producer();
    await subscriber.buffering((hold) => {
      const weigh = (bytes: number): void => hold(REQUEST_BYTES + bytes);
      weigh(0);
      if (requestId === undefined) return this.keep(exchange, subscriber, weigh);
      return this.fetch(exchange, subscriber, requestId, weigh);
    });
  }

  stop(): void {
    this.shelf.stop();
  }

  private async keep(exchange: Exchange, subscriber: Subscriber, weigh: Hold): Promise<void> {
    const { request } = exchange;
    const { capacity } = this.broker;
    const { quota } = subscriber.login;
    const parameters = parametersOf(exchange);
    const systemId = required(parameters, 'sys_id');
    const requestId = required(parameters, 'reqid');
    const key = keyOf(request, subscriber, systemId, requestId);
    const dueMs = timeOf(required(parameters, 'waitbefore'));
    const queue = parameters.text('queuename');
    const patterns = parameters.text('headerpatterns');
    const head = {
      owner: subscriber.login.name,
      systemId,
      requestId,
      contentType: asSymbol(request.headers['content-type']),
      contentEncoding: asSymbol(request.headers['content-encoding']),
      headers: patterns === undefined ? [] : await keptHeaders(request, patterns),
    };
    if (queue?.includes('\0')) throw badRequest('queuename may not hold a zero byte');
    if (queue !== undefined) subscriber.login.producer().plan(queue);
    const body = await exchange.readWhole(Math.min(BODY_BYTES_MAX, quota.sizeLimits.bodyBytesMax), weigh);
    subscriber.checkOpen();
    if (capacity.room([], 1) === 0) throw unavailable("The node's storage limit is reached");
    quota.spend();
    await this.shelf.put({ key, dueMs, queue }, { head, body });
    exchange.reply(200, [], 'stored\n');
  }

  private async fetch(exchange: Exchange, subscriber: Subscriber, requestId: string, weigh: Hold): Promise<void> {
    const { request, response } = exchange;
    const parameters = parametersOf(exchange);
    const key = keyOf(request, subscriber, required(parameters, 'sys_id'), requestId);
    const stored = await this.shelf.fetch(key, parameters.text('mode')?.toLowerCase() === 'remove', (bytes) => {
      if (response.destroyed || response.headersSent) throw badRequest('The request ended before its turn');
      weigh(bytes);
    });
    if (!stored) throw new HttpError(404, 'No message is stored under this sys_id, reqid and token');
    const { head, body } = stored;
    const headers = [...INERT, 'Content-Type', head.contentType ?? 'application/octet-stream'];
    if (head.contentEncoding) headers.push('Content-Encoding', head.contentEncoding);
    for (const [name, text] of head.headers) headers.push(name, rawBytes(text) ?? '');
    if (response.headersSent) return;
    response.setTimeout(STALLED_MS_MAX).writeHead(200, [...headers, 'Content-Length', String(body.length)]);
    await finished(response.end(body)).catch(() => {});
  }
}

/** Each is a header, or else in the query, with its name in any case. */
function parametersOf({ request: { headers }, query }: Exchange): Parameters {
  const fields = Parameters.parse(query.replace(/(^|&)[^=&]*/g, (name) => name.toLowerCase()));
  return new Parameters((name) => {
    const bytes = headers[name] ?? headers[name.replaceAll('_', '-')];
    return typeof bytes === 'string' ? rawText(name, bytes) : fields.text(name);
  });
}

function required(parameters: Parameters, name: string): string {
  const text = parameters.text(name);
  if (text === undefined) throw badRequest(`The header ${name} is missing`);
  if (text.length > NAME_LENGTH_MAX) throw badRequest(`${name} may have ${NAME_LENGTH_MAX} characters`);
  return text;
}

/** Java's greatest long is a common way to say "for ever". */
function timeOf(text: string): number {
  if (!/^\d{1,19}$/.test(text)) throw badRequest('waitbefore must be a time in milliseconds since 1970');
  return Math.min(Number(text), TIME_MAX);
}

/** Anyone could guess the empty token, so a message without one is its subscriber's alone. */
function keyOf({ headers }: IncomingMessage, { login }: Subscriber, systemId: string, requestId: string): Buffer {
  const { authorization = '' } = headers;
  const isLogin = BASIC.test(authorization) && headers[LOGIN_HEADER] === undefined;
  const token = authorization === '' || isLogin ? '' : /^Bearer(?: +|$)(.*)$/is.exec(authorization)?.[1];
  if (token === undefined) throw badRequest("Authorization must be Bearer and the message's token");
  return hash('sha256', JSON.stringify([systemId, requestId, token, token ? '' : addressKey(login.name)]), 'buffer');
}
