import { randomUUID } from 'node:crypto';
import { type Body, type Head, JMS_KINDS, PRIORITIES, TIME_MAX, type Value } from '../../message/index.ts';
import { badRequest } from '../errors.ts';
import type { Exchange } from '../exchange.ts';
import { Parameters, percentDecoded } from '../parameters.ts';
import { DELIVERY_COUNT, FIELDS, KIND, POSTED, PROPERTY_PREFIX, TYPE_PREFIX } from './fields.ts';
import { propertyOfHeader, rawText, readHeaderText } from './header-text.ts';
import { parseValue } from './value-text.ts';

const KINDS: readonly Body['kind'][] = [...JMS_KINDS, 'value'];
const QUERY_NAMES = ['priority', 'durable', 'ttl', 'expiration'];

/** What the headers and the query of a send say about its message. */
export interface Posted {
  readonly head: Partial<Head> & Pick<Head, 'annotations' | 'properties'>;
  /** Undefined leaves it to the content type. */
  kind: Body['kind'] | undefined;
}

/** With `asArtemis`, the message is what the JMS applications behind Artemis's REST interface expect. */
export function readPosted({ request, destination, query }: Exchange, asArtemis: boolean): Posted {
  const posted = readPostedHeaders(request, destination.name, asArtemis);
  if (query !== '') readQuery(posted.head, Parameters.parse(query, asArtemis ? undefined : QUERY_NAMES));
  return posted;
}

export function readPostedHeaders(request: Exchange['request'], to: string, asArtemis = false): Posted {
  const properties = new Map<string, Value>();
  const posted: Posted = {
    kind: asArtemis ? 'bytes' : undefined,
    head: {
      messageId: `ID:${randomUUID()}`,
      to,
      createdAt: Date.now(),
      contentType: asSymbol(request.headers['content-type']),
      contentEncoding: asSymbol(request.headers['content-encoding']),
      annotations: new Map(),
      properties,
    },
  };
  const types: [property: string, type: string][] = [];
  const { rawHeaders } = request;
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index] as string;
    const bytes = rawHeaders[index + 1] as string;
    const lower = name.toLowerCase();
    const kept = propertyOfHeader(lower);
    if (kept) {
      const isInHead = /^content-(type|length|encoding)$/.test(lower) && asSymbol(bytes) === bytes;
      if (asArtemis || !isInHead) append(properties, kept, rawText(name, bytes));
    } else if (/^stmq[_-]/.test(lower)) properties.set(lower.replaceAll('-', '_'), readHeaderText(name, bytes));
    else if (lower.startsWith(TYPE_PREFIX)) types.push([percentDecoded(name.slice(TYPE_PREFIX.length)), bytes]);
    else if (lower.startsWith('message.')) readMessageHeader(posted, name, readHeaderText(name, bytes));
  }
  for (const [property, type] of types) giveType(properties, property, type);
  if (asArtemis) properties.set(POSTED, true);
  return posted;
}

/** AMQP keeps a content type as a symbol, which is ASCII. */
export function asSymbol(bytes: string | undefined): string | undefined {
  return bytes?.replace(/[\x80-\xff]+/g, '_');
}

function append(properties: Map<string, Value>, name: string, text: string): void {
  properties.set(name, properties.has(name) ? `${properties.get(name)},${text}` : text);
}

function readMessageHeader(posted: Posted, name: string, text: string): void {
  const lower = name.toLowerCase();
  const field = FIELDS.get(lower);
  if (field) Object.assign(posted.head, field.parse(text, name));
  else if (lower.startsWith(PROPERTY_PREFIX)) {
    append(posted.head.properties, percentDecoded(name.slice(PROPERTY_PREFIX.length)), text);
  } else if (lower === KIND) {
    posted.kind = KINDS.find((kind) => kind === text);
    if (!posted.kind) throw badRequest(`${KIND} must be one of ${KINDS.join(', ')}`);
  } else if (lower !== DELIVERY_COUNT) {
    const known = [`${PROPERTY_PREFIX}NAME`, `${TYPE_PREFIX}NAME`, KIND, ...FIELDS.keys()];
    throw badRequest(`The header ${name} is unknown; there are ${known.join(', ')}`);
  }
}

function giveType(properties: Map<string, Value>, name: string, type: string): void {
  const text = properties.get(name);
  if (typeof text !== 'string') throw badRequest(`${TYPE_PREFIX}${name} needs one ${PROPERTY_PREFIX}${name}`);
  properties.set(name, parseValue(`The property ${name}`, type, text));
}

function readQuery(head: Posted['head'], query: Parameters): void {
  head.durable = query.flag('durable') ?? head.durable;
  // Artemis ignores a priority that is out of range.
  const priority = query.integer('priority', -(2 ** 31), 2 ** 31 - 1) ?? -1;
  if (priority >= 0 && priority < PRIORITIES) head.priority = priority;
  const ttl = query.integer('ttl', 0, TIME_MAX);
  head.expiresAt = query.integer('expiration', 0, TIME_MAX) ?? (ttl ? Date.now() + ttl : head.expiresAt);
}
