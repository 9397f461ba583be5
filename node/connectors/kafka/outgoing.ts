import {
  type Body,
  type Content,
  type Copy,
  isTyped,
  jmsCorrelationId,
  Refusal,
  readBody,
  readHead,
  type Value,
} from '../../message/index.ts';
import { FIELDS, PLACE } from './names.ts';
import type { Header, KafkaRecord } from './records.ts';

const TEXT = 'text/plain;charset=utf-8';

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
export function toRecord(content: Content, copy: Copy | undefined, keyProperty = 'kafka_key'): KafkaRecord {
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
