import type { Message, Options } from 'amqplib';
import {
  Descriptor,
  encodeHead,
  type Head,
  idFromJms,
  JAVA_OBJECT,
  jmsCorrelationId,
  Refusal,
  readBody,
  readHead,
  type Value,
} from '../../message/index.ts';
import type { Incoming, Outgoing } from '../kind.ts';
import { REPEAT } from '../properties.ts';
import type { Headers } from './headers.ts';
import { NAME_BYTES_MAX } from './schema.ts';

/** The header that RabbitMQ's deduplication plugin reads. It also tells which message has been returned. */
export const DUPLICATE_ID = 'x-deduplication-header';
/** RabbitMQ's own name for a body that is still in its AMQP 1.0 sections. */
const SECTIONS = 'message/vnd.rabbitmq.amqp';
/** RabbitMQ would send copies to the queues that these name. */
const ROUTING_HEADERS = ['CC', 'BCC'];
/** They change with each delivery. */
const COUNTING_HEADERS = ['x-delivery-count', 'x-acquired-count'];
/** RabbitMQ closes the channel at a longer one. */
const EXPIRATION_MS_MAX = 315_360_000_000;
const LONG_MAX = 2n ** 63n - 1n;
const EMPTY = Buffer.alloc(0);

const FIELD_TYPES = { ubyte: 'uint8', ushort: 'uint16', uint: 'uint32' } as const;

/** Throws a refusal for what RabbitMQ cannot carry. */
export function toPublication(message: Outgoing, headers: Headers): { body: Buffer; options: Options.Publish } {
  const { content, copy, labelled, repeats } = message;
  const head = readHead(content, labelled ? copy : undefined);
  const { body, contentType } = bodyOf(message, head);
  const fields: [string, unknown][] = [];
  for (const [name, value] of head.properties) if (!ROUTING_HEADERS.includes(name)) fields.push([name, toField(value)]);
  fields.push([DUPLICATE_ID, message.id]);
  if (repeats > 0) fields.push([REPEAT, true]);
  if (head.replyTo === 'amq.rabbitmq.reply-to')
    throw new Refusal('not-supported', 'a connector takes no direct replies');
  const options = {
    persistent: true,
    mandatory: true,
    headers: headers.tableOf(fields),
    priority: head.priority,
    messageId: short('message-id', jmsCorrelationId(head.messageId)),
    correlationId: short('correlation-id', jmsCorrelationId(head.correlationId)),
    replyTo: short('reply-to', head.replyTo),
    type: short('type', head.subject ?? copy.label.fields.type),
    contentType: short('content type', contentType),
    contentEncoding: short('content encoding', head.contentEncoding),
    timestamp: head.createdAt > 0 ? Math.floor(head.createdAt / 1000) : undefined,
    expiration: head.expiresAt ? Math.min(Math.max(head.expiresAt - Date.now(), 1), EXPIRATION_MS_MAX) : undefined,
  };
  return { body, options: options as Options.Publish };
}

function bodyOf({ content }: Outgoing, head: Head): { body: Buffer; contentType: string | undefined } {
  const body = readBody(content, head);
  const { contentType } = head;
  if (body.kind === 'none') return { body: EMPTY, contentType };
  if (body.kind === 'object') return { body: body.bytes, contentType: JAVA_OBJECT };
  if ('bytes' in body && body.bytes) return { body: body.bytes, contentType };
  if (body.kind !== 'text') return { body: content.sections.subarray(content.bodyAt), contentType: SECTIONS };
  return {
    body: Buffer.from(body.text ?? ''),
    contentType: contentType?.replace(/charset=[^;]*/i, 'charset=utf-8') ?? 'text/plain; charset=utf-8',
  };
}

function short(field: string, text: string | undefined): string | undefined {
  if (text === undefined || Buffer.byteLength(text) <= NAME_BYTES_MAX) return text;
  throw new Refusal('too-large', `its ${field} is longer than ${NAME_BYTES_MAX} bytes`);
}

function toField(value: Value): unknown {
  if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return value;
  switch (value.type) {
    case 'ubyte':
    case 'ushort':
    case 'uint':
      return { '!': FIELD_TYPES[value.type], value: value.value };
    case 'float':
    case 'double':
      // RabbitMQ takes a number that Erlang lacks for a broken frame.
      return Number.isFinite(value.value) ? { '!': value.type, value: value.value } : String(value.value);
    case 'byte':
    case 'short':
    case 'int':
    case 'long':
      return { '!': value.type, value: value.value };
    case 'ulong':
      return value.value <= LONG_MAX ? { '!': 'long', value: value.value } : String(value.value);
    case 'timestamp':
      return { '!': 'timestamp', value: Math.max(Math.floor(value.value / 1000), 0) };
    case 'list':
      return value.value.map(toField);
    case 'map':
      return {
        '!': 'table',
        value: Object.fromEntries(value.value.map(([key, item]) => [toField(key), toField(item)])),
      };
    default:
      return value.value;
  }
}

/** The AMQP 1.0 form, but for the expiry, so that it is the same at each delivery. */
export function fromDelivery({
  content,
  properties: fields,
}: Message): Pick<Incoming, 'bytes' | 'headBytes' | 'fault'> {
  const properties = new Map<string, Value>();
  let fault: string | undefined;
  for (const name in fields.headers) {
    try {
      if (!COUNTING_HEADERS.includes(name)) properties.set(name, fromField(fields.headers[name]));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      fault = 'a header is nested too deeply, and is left out';
    }
  }
  const isSections = fields.contentType === SECTIONS;
  const head = {
    priority: fields.priority,
    messageId: fields.messageId === undefined ? null : idFromJms(fields.messageId),
    correlationId: fields.correlationId === undefined ? null : idFromJms(fields.correlationId),
    replyTo: fields.replyTo,
    subject: fields.type,
    contentType: isSections ? undefined : fields.contentType,
    contentEncoding: fields.contentEncoding,
    createdAt: Math.min(1000 * (fields.timestamp ?? 0), Number.MAX_SAFE_INTEGER),
    properties,
  };
  const out = encodeHead(head, undefined, content.length);
  if (isSections) return { bytes: out.raw(content).view(), headBytes: undefined, fault };
  const headBytes = out.at;
  return { bytes: out.descriptor(Descriptor.data).binary(content).view(), headBytes, fault };
}

/** amqplib does not tell a number's width. A property of AMQP 1.0 cannot be a table or a list. */
function fromField(field: unknown): Value {
  if (typeof field === 'number') {
    if (field === (field | 0)) return { type: 'int', value: field };
    const isLong = Number.isInteger(field) && Math.abs(field) < 2 ** 63;
    return isLong ? { type: 'long', value: BigInt(field) } : { type: 'double', value: field };
  }
  if (typeof field !== 'object' || field === null || Buffer.isBuffer(field)) return field as Value;
  const { '!': type, value } = field as { '!'?: string; value: number };
  return type === 'timestamp' && Number.isSafeInteger(1000 * value)
    ? { type, value: 1000 * value }
    : JSON.stringify(field);
}
