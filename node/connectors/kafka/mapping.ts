import { isUtf8 } from 'node:buffer';
import {
  type Body,
  type Content,
  type Copy,
  encodeHead,
  type Head,
  isTyped,
  jmsCorrelationId,
  Refusal,
  readBody,
  readHead,
  type Value,
  writeBody,
} from '../../message/index.ts';
import type { FetchedRecord, Header, KafkaRecord } from './records.ts';

const KEY = 'kafka_key';
/** They say where a record was, and would mislead in another. */
const PLACE = /^kafka_(topic|partition|offset|key)$/;
const ASCII = /^[ -~]+$/;
const TEXT = 'text/plain;charset=utf-8';

/** The headers that stand for a message's own fields. */
const FIELDS = new Map<string, 'contentType' | 'contentEncoding' | 'messageId' | 'correlationId' | 'subject'>([
  ['content-type', 'contentType'],
  ['content-encoding', 'contentEncoding'],
  ['message-id', 'messageId'],
  ['correlation-id', 'correlationId'],
  ['stmq_type', 'subject'],
]);

function bytesOf(name: string, value: Value): Header[1] {
  if (typeof value === 'boolean') return String(value);
  if (!isTyped(value)) return value;
  if (typeof value.value !== 'object') return String(value.value);
  throw new Refusal(
    'not-supported',
    `a header holds text or bytes, and the property ${name} is of the type ${value.type}`,
  );
}

function bodyBytesOf(body: Body): Buffer | null {
  if ('bytes' in body && body.bytes) return body.bytes;
  if (body.kind === 'none') return null;
  if (body.kind === 'text') return body.text === null ? null : Buffer.from(body.text);
  throw new Refusal('not-supported', `a record holds text or bytes, and this body is of the kind "${body.kind}"`);
}

/** With `copy`, the node's own properties become headers too. */
export function toRecord(content: Content, copy: Copy | undefined, keyProperty = KEY): KafkaRecord {
  const head = readHead(content, copy);
  const { properties } = head;
  const body = readBody(content, head);
  // A string goes out in UTF-8, whatever charset its sender has stated.
  if (body.kind === 'text' && !body.bytes)
    head.contentType = head.contentType?.replace(/;\s*charset=[^;]*/i, '') ?? TEXT;
  const key = bytesOf(keyProperty, properties.get(keyProperty) ?? head.groupId ?? null);
  const headers: Header[] = [];
  for (const [name, field] of FIELDS) {
    const value = head[field] ?? null;
    if (value === null || properties.has(name)) continue;
    headers.push([name, typeof value === 'string' ? value : (jmsCorrelationId(value) ?? null)]);
  }
  for (const [name, value] of properties) if (!PLACE.test(name)) headers.push([name, bytesOf(name, value)]);
  return { key: typeof key === 'string' ? Buffer.from(key) : key, value: bodyBytesOf(body), headers };
}

function propertyOf(bytes: Header[1]): Value {
  return Buffer.isBuffer(bytes) && isUtf8(bytes) ? bytes.toString() : bytes;
}

export interface Origin {
  readonly topic: string;
  readonly partition: number;
  /** For records that state none. */
  readonly contentType: string | undefined;
}

/** The kind of the body is left unstated, so that its content type makes it text or bytes for a JMS client. */
export function toMessage({ key, value, headers, offset, timestamp }: FetchedRecord, origin: Origin): Buffer {
  const properties = new Map<string, Value>();
  const head: Partial<Head> = { properties, contentType: origin.contentType, createdAt: Math.max(timestamp, 0) };
  for (const [name, bytes] of headers) {
    const field = FIELDS.get(name);
    const text = propertyOf(bytes);
    if (field && typeof text === 'string' && (!field.startsWith('content') || ASCII.test(text))) head[field] = text;
    else if (!name.startsWith('stmq_') && name !== KEY) properties.set(name, text);
  }
  properties.set('kafka_topic', origin.topic);
  properties.set('kafka_partition', { type: 'int', value: origin.partition });
  properties.set('kafka_offset', { type: 'long', value: BigInt(offset) });
  if (key !== null) properties.set(KEY, propertyOf(key));
  const out = encodeHead(head, value === null ? 'none' : undefined, value?.length);
  writeBody(out, value === null ? { kind: 'none' } : { kind: 'bytes', bytes: value });
  return out.view();
}
