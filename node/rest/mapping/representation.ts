import type { OutgoingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { type Broker, type Delivery, LargeBody } from '../../broker/index.ts';
import {
  attempt,
  type Body,
  type Content,
  type Copy,
  type Head,
  JAVA_OBJECT,
  Refusal,
  readBody,
  readHead,
  type Skimmed,
  skimBody,
  VALUES_MAX,
} from '../../message/index.ts';
import { HttpError } from '../errors.ts';
import { DELIVERY_COUNT, FIELDS, KIND, POSTED, PROPERTY_PREFIX, TYPE_PREFIX } from './fields.ts';
import { headerName, headerOfProperty, headerText, rawBytes } from './header-text.ts';
import { formatJsonBody, formatJsonValues } from './json-body.ts';
import { formatValue } from './value-text.ts';

/** A client that reads nothing of its answer for this long is cut off. */
export const STALLED_MS_MAX = 60_000;

const EMPTY = Buffer.alloc(0);
const STMQ_HEADER = /^stmq_[a-z_]+$/;
const OTHER_CHARSET = /;\s*charset=(?!"?utf-?8\b)[^;]*/i;

/** A message that is out at a reader. */
export interface Held {
  readonly delivery: Delivery;
  readonly content: Content;
}

/** All that showing a message takes. */
export interface Shown {
  readonly delivery: { readonly entry: Copy; readonly count: number };
  readonly content: Content;
}

/** A message in HTTP, for a pull's response or a push's request. It can be transmitted once. */
export interface Representation {
  /** Names and values in turn. */
  readonly headers: string[];
  readonly body: Buffer | LargeBody;
}

/** Gives messages their form in HTTP. Large bodies that must be converted in memory take turns. */
export class Presenter {
  private readonly broker: Broker;
  /** For text and bytes that state no type. */
  private readonly defaultType: string | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(broker: Broker, defaultType?: string) {
    this.broker = broker;
    this.defaultType = defaultType;
  }

  async present<Result>(held: Shown, use: (representation: Representation) => Promise<Result>): Promise<Result> {
    const { broker, defaultType } = this;
    const { content } = held;
    if (!content.blob) return use(represent(held, content, defaultType));
    const large = await LargeBody.open(broker, content);
    if (large) return use(represent(held, large, defaultType));
    const result = this.turn.then(async () => use(represent(held, await broker.wholeContent(content), defaultType)));
    this.turn = result.catch(() => {});
    return result;
  }
}

function represent({ delivery, content }: Shown, source: Content | LargeBody, defaultType?: string): Representation {
  const head = readHead(content, delivery.entry);
  const shown = attempt(() => representBody(head, source, defaultType));
  if (shown instanceof Refusal) {
    throw new HttpError(500, `A body of more than ${VALUES_MAX} values has no JSON form; use AMQP`);
  }
  const { kind, body, headers: entity } = shown;
  const headers = [KIND, kind, DELIVERY_COUNT, String(delivery.count + 1)];
  for (const [name, field] of FIELDS) {
    const value = field.format(head);
    if (value !== undefined) headers.push(name, headerText(String(value)));
  }
  addProperties(headers, head);
  return { headers: headers.concat(entity), body };
}

/**
 * With only the headers that describe the body. The properties that stand for those leave the head. Throws a refusal
 * for a body of too many values.
 */
export function representBody(
  head: Head,
  source: Content | LargeBody,
  defaultType?: string,
): Representation & Pick<Body, 'kind'> {
  const decoded =
    source instanceof LargeBody ? readBody(source.likeness, head) : (skimBody(source) ?? readBody(source, head));
  const body = source instanceof LargeBody ? source : bytesOf(decoded);
  const entity = takeEntityHeaders(head);
  describeBody(entity, decoded, defaultType);
  const headers: string[] = [];
  for (const [name, value] of entity) headers.push(name, value);
  // Last, because Node.js recodes a Content-Disposition that follows it.
  if (body.length !== undefined) headers.push('Content-Length', String(body.length));
  return { kind: decoded.kind, headers, body };
}

/** Resolves when all of it has been handed to the operating system. */
export function transmit({ body }: Representation, to: OutgoingMessage): Promise<void> {
  if (body instanceof LargeBody) return pipeline(body.chunks(), to);
  // A pipeline would take as long as all the rest of a small message's way.
  return new Promise((resolve, reject) => {
    const cut = (): void => reject(new Error('The connection ended before all was written'));
    to.on('error', reject).once('close', cut);
    to.write(body, (error) => {
      to.off('close', cut);
      if (error || to.socket?.destroyed) cut();
      else resolve();
    });
    to.end();
  });
}

function bytesOf(body: Body | Skimmed): Buffer {
  if ('utf8' in body) return body.utf8;
  if ('values' in body) return formatJsonValues(body.kind, body.values);
  if (body.kind === 'none') return EMPTY;
  if (body.kind === 'text') return body.bytes ?? Buffer.from(body.text ?? '');
  return 'bytes' in body ? body.bytes : Buffer.from(formatJsonBody(body));
}

/** Takes the properties that stand for headers out of the head. One that cannot be a header stays a property. */
function takeEntityHeaders({ properties, contentType, contentEncoding }: Head): Map<string, string> {
  const entity = new Map<string, string>();
  const add = (header: string, text: string | undefined): boolean => {
    const bytes = text && rawBytes(text);
    if (bytes) entity.set(header, bytes);
    return Boolean(bytes);
  };
  add('content-type', contentType);
  add('content-encoding', contentEncoding);
  for (const [name, value] of properties) {
    const header = headerOfProperty(name);
    if (name === POSTED || (header && typeof value === 'string' && add(header, value))) properties.delete(name);
  }
  entity.delete('content-length');
  return entity;
}

function addProperties(headers: string[], { properties }: Head): void {
  for (const [name, value] of properties) {
    const { type, text } = formatValue(value);
    const isOwn = type === 'string' && STMQ_HEADER.test(name);
    headers.push(isOwn ? name : PROPERTY_PREFIX + headerName(name), headerText(text));
    if (type !== 'string') headers.push(TYPE_PREFIX + headerName(name), type);
  }
}

/** What the sender said of the body holds only as far as the node sends the sender's bytes. */
function describeBody(entity: Map<string, string>, body: Body | Skimmed, defaultType: string | undefined): void {
  const stated = entity.get('content-type') ?? defaultType;
  if (!('bytes' in body)) entity.delete('content-encoding');
  if (body.kind === 'none') entity.delete('content-type');
  else if (body.kind === 'object') entity.set('content-type', JAVA_OBJECT);
  else if (body.kind === 'bytes') entity.set('content-type', stated ?? 'application/octet-stream');
  else if (body.kind !== 'text') entity.set('content-type', 'application/json');
  else {
    const type = 'bytes' in body ? stated : stated?.replace(OTHER_CHARSET, '; charset=utf-8');
    entity.set('content-type', type ?? 'text/plain; charset=utf-8');
  }
}
