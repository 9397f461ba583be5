import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Destination } from './destination.ts';
import { badRequest, type Headers, HttpError } from './errors.ts';
import { Parameters, percentDecoded, percentEncoded } from './parameters.ts';

const FORM_BYTES_MAX = 2 ** 17;
export const FORM_TYPE = 'application/x-www-form-urlencoded';
const HOST = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;

/** Whatever a body holds, a browser neither runs it nor keeps it. */
export const INERT: Headers = [
  ...['Content-Security-Policy', "sandbox; default-src 'none'"],
  ...['X-Content-Type-Options', 'nosniff'],
  ...['Cache-Control', 'no-store'],
];

/** One request to a collection, such as `/queues`, and its response. */
export class Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly destination: Destination;
  /** The decoded segments after the destination's name. */
  readonly path: readonly string[];
  readonly query: string;
  readonly origin: string;

  constructor(request: IncomingMessage, response: ServerResponse) {
    this.request = request;
    this.response = response;
    const origin = originOf(request);
    if (!origin) throw badRequest('The Host header must be a name or an address, and a port');
    this.origin = origin;
    const url = request.url ?? '';
    const mark = url.indexOf('?');
    this.query = mark < 0 ? '' : url.slice(mark + 1);
    const [, collection, name = '', ...path] = (mark < 0 ? url : url.slice(0, mark)).split('/').map(percentDecoded);
    this.destination = { kind: collection === 'topics' ? 'topic' : 'queue', name };
    this.path = path.at(-1) === '' ? path.slice(0, -1) : path;
  }

  /** The body's length, unless it comes in chunks. */
  get statedBytes(): number | undefined {
    const { 'content-length': length } = this.request.headers;
    return length === undefined ? undefined : Number(length);
  }

  /** The absolute URL of the destination, or of something under it. */
  link(...path: string[]): string {
    const { kind, name } = this.destination;
    return [name, ...path].reduce((url, part) => `${url}/${percentEncoded(part)}`, `${this.origin}/${kind}s`);
  }

  /** Returns the method if it is one of these. */
  allow(...methods: string[]): string {
    const { method = '' } = this.request;
    if (methods.includes(method)) return method;
    throw new HttpError(405, `This URL takes ${methods.join(' or ')}`, ['Allow', methods.join(', ')]);
  }

  notFound(): HttpError {
    return new HttpError(404, `There is nothing at this URL. HEAD ${this.link()} gives the links`);
  }

  /**
   * Feeds the body to `take`, which may hold back the rest with a promise, or refuse it by throwing. What follows a
   * fault is discarded.
   */
  read(bytesMax: number, take: (chunk: Buffer, bytes: number) => Promise<unknown> | undefined): Promise<void> {
    const { request } = this;
    const tooLarge = (): HttpError => new HttpError(413, `The body may take ${bytesMax} bytes`);
    return new Promise((resolve, reject) => {
      if ((this.statedBytes ?? 0) > bytesMax) throw tooLarge();
      let bytes = 0;
      const onData = (chunk: Buffer): void => {
        try {
          bytes += chunk.length;
          if (bytes > bytesMax) throw tooLarge();
          const backlog = take(chunk, bytes);
          if (!backlog) return;
          request.pause();
          void backlog.then(() => request.resume());
        } catch (error) {
          request.off('data', onData);
          reject(error);
        }
      };
      const onClose = (): void => {
        if (!request.readableEnded) reject(badRequest('The request ended before its body did'));
      };
      request.on('data', onData).on('end', resolve).on('close', onClose);
      if (request.destroyed) onClose();
    });
  }

  async readWhole(bytesMax: number, grown?: (bytes: number) => void): Promise<Buffer> {
    const chunks: Buffer[] = [];
    await this.read(bytesMax, (chunk, bytes) => {
      grown?.(bytes);
      chunks.push(chunk);
      return undefined;
    });
    return Buffer.concat(chunks);
  }

  /** The fields of the form and of the query. Another encoding is refused, as ignoring `autoAck` could lose messages. */
  async form(known?: readonly string[]): Promise<Parameters> {
    const body = await this.readWhole(FORM_BYTES_MAX);
    const type = this.request.headers['content-type']?.toLowerCase() ?? FORM_TYPE;
    if (body.length > 0 && !type.startsWith(FORM_TYPE)) throw new HttpError(415, `Send the fields as ${FORM_TYPE}`);
    return Parameters.parse(`${body.toString().replace(/^\ufeff/, '')}&${this.query}`, known);
  }

  reply(status: number, headers: Headers = [], text = '', type?: string): void {
    reply(this.response, status, headers, text, type);
  }
}

/** How the client has reached the node. Undefined for a `Host` that cannot stand in a link. */
export function originOf({ headers, socket }: IncomingMessage): string | undefined {
  const { host = '', 'x-forwarded-proto': scheme } = headers;
  return HOST.test(host) ? `${'encrypted' in socket || scheme === 'https' ? 'https' : 'http'}://${host}` : undefined;
}

export function reply(response: ServerResponse, status: number, headers: Headers, text: string, type?: string): void {
  if (!response.headersSent) beginReply(response, status, headers, text, type).end(text);
}

/** Writes the head of a reply with that text. */
export function beginReply(
  response: ServerResponse,
  status: number,
  headers: Headers,
  text: string,
  type?: string,
): ServerResponse {
  const all = [...headers];
  if (text) all.push('Content-Type', `${type ?? 'text/plain'}; charset=utf-8`, ...INERT);
  if (status !== 204) all.push('Content-Length', String(Buffer.byteLength(text)));
  return response.writeHead(status, all);
}
