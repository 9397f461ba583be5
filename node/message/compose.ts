import { digitsIn } from './bytes.ts';
import type { Content } from './content.ts';
import { Draft } from './draft.ts';
import { Encoder } from './encoder.ts';
import type { Label } from './label.ts';
import { Code, Descriptor } from './types.ts';

/** One recipient's copy of a message. */
export interface Copy {
  readonly label: Label;
  readonly counter: number;
  /** Recipients, comma-separated. */
  readonly to: string;
}

/** The addresses in a copy's `to`, with the groups that lead to them. */
export function namesIn(to: string): string[] {
  return to.split(/[,;=]/);
}

const UINT_MAX = 0xffffffff;
const HYPHEN = 0x2d;
const ID_KEY = Buffer.from(new Encoder().ascii('stmq_id').view());
const TO_KEY = Buffer.from(new Encoder().ascii('stmq_to').view());

/** The header as this hop sends it: with the time left to live (AMQP 3.2.1) and the earlier attempts. */
export function writeHeader(out: Encoder, content: Content, deliveryCount: number): void {
  const header = out.list(Descriptor.header);
  out.boolean(content.durable).ubyte(content.priority);
  out.uint(content.hasTtl ? Math.min(Math.max(content.expiresAt - Date.now(), 1), UINT_MAX) : undefined);
  out.boolean(false).uint(deliveryCount).close(header, 5);
}

/** The same sections as `writeOwnSections`, with `stmq_*` spliced in. */
export function writeLabelledSections(out: Encoder, copy: Copy, content: Content): void {
  const map = openProperties(out, content);
  const { label, counter, to } = copy;
  const { properties } = label;
  const { origin } = label.fields;
  out.raw(properties.bytes).raw(ID_KEY);
  out.sized(Code.string8, origin.length + 1 + digitsIn(counter));
  out.latin1(origin).u8(HYPHEN).decimal(counter).raw(TO_KEY).string(to);
  out.close(map, 2 * (content.pairs + properties.pairs + 2));
}

/** The sections from the message annotations to the body, as the sender wrote them. */
export function writeOwnSections(out: Encoder, content: Content): void {
  if (content.pairs > 0) out.close(openProperties(out, content), 2 * content.pairs);
  else out.raw(content.sections, 0, content.propertiesAt);
}

/** The message as its sender could send it again, without what lies in a blob. */
export function encodeContent(content: Content): Buffer {
  const out = new Encoder(content.sections.length + 64);
  writeHeader(out, content, 0);
  writeOwnSections(out, content);
  return out.raw(content.sections, content.bodyAt).view();
}

function openProperties(out: Encoder, content: Content): number {
  const map = out.raw(content.sections, 0, content.propertiesAt).map(Descriptor.applicationProperties);
  out.raw(content.sections, content.pairsAt, content.bodyAt);
  return map;
}

/** A durable text message that answers the message with the given encoded message-id. */
export function composeReply(text: string, messageId: Buffer | undefined): Content {
  const out = new Encoder();
  const properties = out.list(Descriptor.properties);
  out.null(5).encoded(messageId).close(properties, 6);
  out.descriptor(Descriptor.amqpValue).string(text);
  const { content } = Draft.parse(out.view());
  content.durable = true;
  return content;
}
