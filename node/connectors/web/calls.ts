import type { ServiceDefinition } from '../../directory/index.ts';
import { addressKey, checkValues, type Head } from '../../message/index.ts';
import { badRequest, liesUnder, percentEncoded, rawBytes, representBody } from '../../rest/index.ts';
import type { Outgoing } from '../kind.ts';
import { ACTION, CALLED } from './header-rules.ts';
import { giveHeaders, headerOf, type Passed, textOf } from './headers.ts';
import { envelopeBytes } from './respond.ts';
import * as soap from './soap.ts';
import { termsOf } from './terms.ts';

const CALLED_MAX = 32;
const TARGET_LENGTH_MAX = 8000;
/** A server may hang up on more, which would look like an outage and stop the queue. */
const HEADERS_LENGTH_MAX = 8000;
/** The REST mapping gives further headers, which only `passHeaders` may let through here. */
const BODY_HEADERS = ['content-type', 'content-encoding'];
const NOT_IN_A_PATH = /[^\w.~!$&'()*+,;=:@%/-]+/g;
const NOT_IN_A_QUERY = /[^\w.~!$&'()*+,=:@%/?[\]-]+/g;

export interface Call {
  readonly method: string;
  /** With the query. The host is no part of a call. */
  readonly path: string;
  /** Names and values in turn. */
  readonly headers: string[];
  readonly body: Buffer | undefined;
  /** The value of `stmq_called` from here on. */
  readonly called: string;
  /** With SOAP: whether the message held the envelope, or only what goes into one. */
  readonly soap?: 'envelope' | 'payload';
}

/** Makes the HTTP requests of one outbound service. */
export class Calls {
  readonly url: URL;
  private readonly service: ServiceDefinition;
  private readonly key: string;
  private readonly own: readonly string[];
  /** What a message may set: none that the administrator has. */
  private readonly passed: readonly Passed[];

  constructor(service: ServiceDefinition) {
    const { user, password = '', token, tokenHeader, headers = {} } = service;
    const own = new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    if (user !== undefined) own.set('authorization', `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`);
    if (token !== undefined)
      own.set(tokenHeader?.toLowerCase() ?? 'authorization', tokenHeader ? token : `Bearer ${token}`);
    this.service = service;
    this.url = new URL(service.url as string);
    this.key = addressKey(service.address as string);
    this.own = [...own].flatMap(([name, value]) => [name, rawBytes(value) as string]);
    this.passed = termsOf(service).requestHeaders.filter(([name]) => !own.has(name));
  }

  /** Throws an `HttpError` or a refusal, which does not quote the message, if that can never be sent. */
  async callFor(outgoing: Outgoing, head: Head): Promise<Call> {
    const call = await this.compose(outgoing, head);
    if (call.headers.reduce((sum, text) => sum + text.length, 0) > HEADERS_LENGTH_MAX) {
      throw badRequest(`its properties may make ${HEADERS_LENGTH_MAX} bytes of headers`);
    }
    call.headers.push(...this.own);
    return call;
  }

  /** With the headers that come of the message. */
  private async compose({ id, copy, content }: Outgoing, head: Head): Promise<Call> {
    const { properties } = head;
    if (copy.label.fields.notice) throw badRequest('a notice is not passed on to a web service');
    const called = this.calledAfter(textOf(properties, CALLED));
    const path = this.pathFor(textOf(properties, 'http_path'), textOf(properties, 'http_query'));
    const headers = giveHeaders(properties, this.passed);
    headers.push('idempotency-key', percentEncoded(id, /[^!-~]+/g), 'stmq-called', called);
    const method = this.methodFor(textOf(properties, 'http_method'));
    if (method === 'GET' || method === 'HEAD') return { method, path, headers, called, body: undefined };
    checkValues(content);
    const shown = representBody(head, content);
    const version = this.service.soap ?? textOf(properties, 'soap_version');
    if (version === undefined) {
      headers.push(...shown.headers.filter((_, index) => BODY_HEADERS.includes(shown.headers[index & ~1] as string)));
      return { method, path, headers, called, body: shown.body as Buffer };
    }
    if (version !== '1.1' && version !== '1.2') throw badRequest('soap_version must be 1.1 or 1.2');
    const action = textOf(properties, 'soap_action') ?? this.service.action ?? '';
    if (!ACTION.test(action)) throw badRequest('soap_action must be a URI, with no spaces or quotes');
    const xml = await soap.inspect(await envelopeBytes(shown), headerOf(shown.headers, 'content-type')).catch(() => {
      throw badRequest(`SOAP needs well-formed XML of at most ${soap.ENVELOPE_BYTES_MAX} bytes, with no DOCTYPE`);
    });
    if (xml.version && xml.version !== version) throw badRequest(`the envelope is not one of SOAP ${version}`);
    headers.push(...soap.callHeaders(version, action));
    const body = Buffer.from(xml.version ? xml.text : soap.wrapped(version, xml.text));
    return { method, path, headers, called, body, soap: xml.version ? 'envelope' : 'payload' };
  }

  private calledAfter(earlier: string | undefined): string {
    if (earlier === undefined) return this.key;
    const keys = earlier.split(',', CALLED_MAX);
    if (keys.includes(this.key) || keys.length === CALLED_MAX) {
      throw badRequest(`it goes round in a loop: its ${CALLED} says that it comes of a call to this service`);
    }
    if (!/^[\w.,-]{1,8192}$/.test(earlier)) throw badRequest(`${CALLED} must be a list of addresses`);
    return `${earlier},${this.key}`;
  }

  private methodFor(asked: string | undefined): string {
    const { methods = ['POST'] } = this.service;
    const method = asked?.toUpperCase() ?? (methods[0] as string);
    if (methods.includes(method)) return method;
    throw badRequest(`http_method must be among the service's "methods": ${methods.join(', ')}`);
  }

  private pathFor(subPath = '', query = ''): string {
    const { url } = this;
    if (subPath === '' && query === '') return url.pathname + url.search;
    if (!this.service.subPaths) throw badRequest('http_path and http_query need "subPaths: true" in the service');
    const asked = new URL(url);
    if (subPath !== '') {
      const tail = percentEncoded(subPath.replace(/^\/+/, ''), NOT_IN_A_PATH);
      asked.pathname = `${url.pathname.replace(/\/$/, '')}/${tail}`;
      if (!liesUnder(asked, url)) throw badRequest("http_path may not lead out of the service's URL");
    }
    const added = percentEncoded(query, NOT_IN_A_QUERY);
    const fixed = new Set([...url.searchParams.keys()].map((name) => name.toLowerCase()));
    for (const name of new URLSearchParams(added).keys()) {
      if (fixed.has(name.toLowerCase())) throw badRequest("http_query may not repeat a parameter of the service's URL");
    }
    const path = asked.pathname + url.search + (added && `${url.search ? '&' : '?'}${added}`);
    if (path.length > TARGET_LENGTH_MAX) throw badRequest(`a path and query may have ${TARGET_LENGTH_MAX} characters`);
    return path;
  }
}
