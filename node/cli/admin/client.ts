import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { Failure, oneLine } from '../../notation/index.ts';
import { http, https } from '../../socket/http.ts';
import { remark } from '../terminal.ts';
import { baseUrl } from './access.ts';
import { ApiFailure, type Call, type ErrorAnswer } from './calls.ts';
import type { Access } from './options.ts';

/** Of silence. A purge of millions of messages is answered only at its end. */
const SILENCE_MS_MAX = 600_000;
const GREETING_MS_MAX = 30_000;
const IDENTITY_TOKEN = /^aos2_/;

export interface Answer {
  readonly bytes: Buffer;
  readonly etag: string | undefined;
}

export interface Identity {
  readonly node: string;
  readonly name: string;
  readonly kind: string;
  readonly roles: readonly { readonly role: string; readonly branch?: string; readonly readBodies?: boolean }[];
}

/** Calls the HTTP interface of one process. It follows no redirect, so a login goes only where it was meant to. */
export class ApiClient {
  /** The URL or the config, for messages. */
  readonly place: string;
  private readonly target: RequestOptions;
  private readonly prefix: string;

  static overSocket(socketPath: string, config: string): ApiClient {
    return new ApiClient(config, { socketPath }, '/');
  }

  static async overNetwork(access: Access): Promise<ApiClient> {
    const { protocol, hostname, port, origin, pathname } = baseUrl(access);
    const { pem } = protocol === 'https:' ? (await import('../client/tls.ts')).readTlsOptions(access, true) : {};
    const target = { ...pem, rejectUnauthorized: true, protocol, hostname: hostname.replace(/^\[|\]$/g, ''), port };
    const anonymous = new ApiClient(origin, target, pathname);
    const authorization = await anonymous.authorization(access);
    return authorization ? new ApiClient(origin, { ...target, headers: { authorization } }, pathname) : anonymous;
  }

  private constructor(place: string, target: RequestOptions, prefix: string) {
    this.place = place;
    this.target = target;
    this.prefix = prefix;
  }

  async whoami(node: string | undefined): Promise<Identity> {
    const identity = await this.json<Identity>('GET', 'api/whoami', { query: { node }, silenceMsMax: GREETING_MS_MAX });
    if (typeof identity.node !== 'string') throw this.stranger();
    return identity;
  }

  async json<Value>(method: string, route: string, call: Call): Promise<Value> {
    const { bytes } = await this.send(method, route, call);
    const value = bytes.length === 0 ? {} : parsed(bytes);
    if (!value) throw this.stranger();
    return value as Value;
  }

  async send(method: string, route: string, call: Call): Promise<Answer> {
    const response = await this.stream(method, route, call);
    return { bytes: await this.explained(buffer(response)), etag: response.headers.etag };
  }

  /** An answer of success, whose body is still to come. */
  async stream(method: string, route: string, call: Call): Promise<IncomingMessage> {
    const response = await this.explained(this.exchange(method, route, call));
    const { statusCode = 0 } = response;
    const warning = response.headers['aos2-warning'];
    if (warning) remark(oneLine(`Warning: ${warning}`));
    if (statusCode < 300) return response;
    const answer = parsed(await this.explained(buffer(response))) as ErrorAnswer | undefined;
    throw typeof answer?.error === 'string'
      ? new ApiFailure(statusCode, answer)
      : this.stranger(` (HTTP ${statusCode})`);
  }

  stranger(detail: string = ''): Error {
    return new Error(`${this.place} does not answer as a node's admin API does${detail}`);
  }

  private explained<Value>(work: Promise<Value>): Promise<Value> {
    return work.catch(async (error: NodeJS.ErrnoException) => {
      const { socketCause } = await import('../../socket/index.ts');
      const kind = error instanceof Failure ? error.kind : 'failed';
      const remedy = /SELF_SIGNED|^UNABLE_TO_(VERIFY|GET)/.test(error.code ?? '')
        ? "; name the node's CA with --ca"
        : '';
      throw new Failure(kind, `No answer from the node at ${this.place}: ${socketCause(error)}${remedy}`);
    });
  }

  private async authorization({ user, password, token = '' }: Access): Promise<string | undefined> {
    if (!token) return user && `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
    if (!/^[\w.-]+$/.test(token.trim()))
      throw new Failure('badInput', '--token: it is no token; paste it whole, and alone');
    if (!IDENTITY_TOKEN.test(token.trim())) return `Bearer ${token.trim()}`;
    const call = { body: { ident_token: token.trim() }, silenceMsMax: GREETING_MS_MAX };
    return `Bearer ${(await this.json<{ access_token: string }>('POST', 'auth-common/auth', call)).access_token}`;
  }

  private async exchange(method: string, route: string, call: Call): Promise<IncomingMessage> {
    const { request } = this.target.protocol === 'https:' ? https : http;
    const { query = {}, body, headers, silenceMsMax = SILENCE_MS_MAX } = call;
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
    const content = body === undefined || Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
    const described = content && { 'content-type': 'application/json', 'content-length': content.length };
    const pending = request({
      ...this.target,
      method,
      path: `${this.prefix}${route}${search.size > 0 ? `?${search}` : ''}`,
      headers: { ...this.target.headers, ...described, ...headers },
      timeout: silenceMsMax,
      // A kept connection may be closed by the node just as it is used again, and a change cannot be repeated blindly.
      agent: false,
    });
    pending.on('timeout', () => pending.destroy(new Failure('timedOut', `it was silent for ${silenceMsMax / 1000}s`)));
    // A refusal may come, and the connection end, while the body is still being sent.
    pending.on('error', () => {});
    const [response] = (await once(pending.end(content), 'response')) as [IncomingMessage];
    return response;
  }
}

function parsed(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
