import type { Copy } from './compose.ts';
import type { Content } from './content.ts';
import { Decoder, isText } from './decoder.ts';
import type { Encoder } from './encoder.ts';
import { Descriptor } from './types.ts';
import { readValue, type Value, writeValue } from './value.ts';

/** All of a message but its body, decoded. Selectors read it, and other protocols convert to and from it. */
export interface Head {
  durable: boolean;
  priority: number;
  /** Milliseconds since 1970, or 0 for none. */
  expiresAt: number;
  deliverAt: number;
  createdAt: number;
  messageId: Value;
  correlationId: Value;
  to: string | undefined;
  /** JMSType. */
  subject: string | undefined;
  replyTo: string | undefined;
  contentType: string | undefined;
  contentEncoding: string | undefined;
  groupId: string | undefined;
  /** Signed, as in JMS, where -1 ends the group. */
  groupSequence: number | undefined;
  /** The message annotations. */
  annotations: Map<string, Value>;
  /** The application properties. */
  properties: Map<string, Value>;
}

export const DELIVERY_TIME = 'x-opt-delivery-time';
/** The annotations in which JMS clients state the kinds of destination and of reply-to. */
export const JMS_DESTINATION_KIND = 'x-opt-jms-dest';
export const JMS_REPLY_TO_KIND = 'x-opt-jms-reply-to';

/** With `copy`, the properties include the node's `stmq_*`, as a recipient sees them. */
export function readHead(content: Content, copy?: Copy): Head {
  const { durable, priority, expiresAt, deliverAt, sections } = content;
  const annotations = readNamed(content.section(Descriptor.messageAnnotations).map());
  const properties = readNamed(new Decoder(sections, content.pairsAt, content.bodyAt, 2 * content.pairs));
  if (copy) {
    for (const [name, value] of copy.label.values) properties.set(name, value);
    properties.set('stmq_id', copy.label.id(copy.counter)).set('stmq_to', copy.to);
  }
  const fields = content.section(Descriptor.properties).list();
  return {
    durable,
    priority,
    expiresAt,
    deliverAt,
    messageId: readValue(fields),
    to: fields.skip().string(),
    subject: fields.string(),
    replyTo: fields.string(),
    correlationId: readValue(fields),
    contentType: fields.string(),
    contentEncoding: fields.string(),
    createdAt: fields.skip().integer() ?? 0,
    groupId: fields.string(),
    groupSequence: signed(fields.integer()),
    annotations,
    properties,
  };
}

/** The group of a content that has one, and whether this message ends it. */
export function readGroup(content: Content): { readonly id: string; readonly last: boolean } {
  const fields = content.section(Descriptor.properties).list().skip(10);
  return { id: fields.string() ?? '', last: signed(fields.integer()) === -1 };
}

function signed(value: number | undefined): number | undefined {
  return value === undefined ? undefined : value | 0;
}

/** Annotations may also have numbers as keys; those are left out. */
function readNamed(map: Decoder): Map<string, Value> {
  const named = new Map<string, Value>();
  while (map.left > 0) {
    if (isText(map.peek())) named.set(map.name(), readValue(map));
    else map.skip(2);
  }
  return named;
}

/** Writes the properties section. */
export function writeFields(out: Encoder, head: Partial<Head>): void {
  const time = (value: number | undefined): Value => (value ? { type: 'timestamp', value } : null);
  const symbol = (value: string | undefined): Value => (value === undefined ? null : { type: 'symbol', value });
  const fields = out.list(Descriptor.properties);
  writeValue(out, head.messageId).null().string(head.to).string(head.subject).string(head.replyTo);
  writeValue(out, head.correlationId);
  writeValue(out, symbol(head.contentType));
  writeValue(out, symbol(head.contentEncoding));
  writeValue(out, time(head.expiresAt));
  writeValue(out, time(head.createdAt)).string(head.groupId);
  out.uint(head.groupSequence === undefined ? undefined : head.groupSequence >>> 0).close(fields, 12);
}
