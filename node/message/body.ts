import { isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import type { Content } from './content.ts';
import { Decoder } from './decoder.ts';
import { Encoder } from './encoder.ts';
import type { Head } from './head.ts';
import { Refusal } from './refusal.ts';
import { SectionWalker } from './sections.ts';
import { Code, Descriptor } from './types.ts';
import { isTyped, readItems, readValue, type Value, writeItems, writeValue } from './value.ts';

/** A body as the kinds of JMS message see it. */
export type Body =
  | { readonly kind: 'none' }
  /** `bytes` are set when the text was sent as data, in the charset of its content type. */
  | { readonly kind: 'text'; readonly text: string | null; readonly bytes?: Buffer }
  /** An object is in Java's serialisation, which the node never opens. */
  | { readonly kind: 'bytes' | 'object'; readonly bytes: Buffer }
  | { readonly kind: 'map'; readonly entries: ReadonlyMap<string, Value> }
  | { readonly kind: 'stream'; readonly items: readonly Value[] }
  /** Any other AMQP value, such as a number. */
  | { readonly kind: 'value'; readonly value: Value };

/** The annotation in which JMS clients state the kind, as its place in `JMS_KINDS`. */
export const JMS_KIND = 'x-opt-jms-msg-type';
export const JMS_KINDS: readonly Body['kind'][] = ['none', 'object', 'map', 'bytes', 'stream', 'text'];
export const JAVA_OBJECT = 'application/x-java-serialized-object';

/** In a body that is converted, which holds up the whole node. The body itself counts, and so does each name in a map. */
export const VALUES_MAX = 2 ** 20;
/** V8 hashes a longer string by its length alone, so filling a `Map` with such names takes quadratic time. */
export const MAP_NAME_CHARS_MAX = 16_383;

const TEXTUAL_TYPE = /^\s*(text\/|application\/([^;]*\+)?(xml|xml-dtd|json|javascript|ecmascript)\s*(;|$))/i;
const CHARSET = /;\s*charset="?([^\s";]+)/i;
const EMPTY = Buffer.alloc(0);

/** The content must be whole, with no part of it left in a blob. Bytes share memory with it. */
export function readBody(content: Content, head: Pick<Head, 'annotations' | 'contentType'>): Body {
  checkValues(content);
  const stated = head.annotations.get(JMS_KIND);
  const kind = isTyped(stated) ? JMS_KINDS[Number(stated.value)] : undefined;
  const data: Buffer[] = [];
  let items: Value[] | undefined;
  for (const input = new Decoder(content.sections, content.bodyAt); input.at < input.end; ) {
    const section = input.descriptor();
    if (section === Descriptor.amqpValue) return fromValue(readValue(input), kind);
    if (section === Descriptor.data) data.push(input.binary() ?? EMPTY);
    else if (section !== Descriptor.amqpSequence) input.skip();
    else {
      items ??= [];
      for (const item of readItems(input.list())) items.push(item);
    }
  }
  if (items) return { kind: 'stream', items };
  if (data.length === 0) return fromValue(null, kind);
  return fromData(data.length === 1 ? (data[0] as Buffer) : Buffer.concat(data), kind, head.contentType ?? '');
}

/** Throws if a whole content has too many values for `readBody`. Each that is decoded takes a byte at least. */
export function checkValues({ sections, bodyAt }: Content): void {
  if (sections.length - bodyAt <= VALUES_MAX) return;
  try {
    new SectionWalker(VALUES_MAX).feed(sections, bodyAt, sections.length, true);
  } catch {
    throw new Refusal('too-large', `A body of more than ${VALUES_MAX} values can be read only over AMQP`);
  }
}

/** A whole content that is `split`, with its body in one section and no footer. No value is decoded. */
export function joinSections(content: Content): Content {
  const { sections, bodyAt } = content;
  const input = new Decoder(sections, bodyAt);
  const out = new Encoder(sections.length + 16).raw(sections, 0, bodyAt);
  let sizeAt: number | undefined;
  let items = 0;
  while (input.at < input.end) {
    const section = input.descriptor();
    if (section === Descriptor.data) {
      sizeAt ??= out.descriptor(section).u8(Code.binary32).u32(0).at - 4;
      out.raw(input.binary() ?? EMPTY).patchU32(sizeAt, out.at - sizeAt - 4);
    } else if (section === Descriptor.amqpSequence) {
      const list = input.list();
      sizeAt ??= out.list(section);
      items += list.left;
      out.raw(sections, list.at, list.end).close(sizeAt, items);
    } else input.skip();
  }
  return content.with({ sections: out.view(), split: false });
}

/** For data of that content type. Throws for an unknown charset, and `decode` for data that is not valid in it. */
export function textDecoderFor(contentType = ''): TextDecoder {
  return new TextDecoder(charsetIn(contentType), { fatal: true, ignoreBOM: true });
}

export function charsetIn(contentType: string | undefined): string | undefined {
  return contentType ? CHARSET.exec(contentType)?.[1] : undefined;
}

/** For valid UTF-8. Most readers want only the bytes, so it is decoded when the text is first asked for. */
export function utf8Text(bytes: Buffer): Body {
  let text: string | undefined;
  return {
    kind: 'text',
    bytes,
    get text(): string {
      text ??= bytes.toString();
      return text;
    },
  };
}

function fromValue(value: Value, kind: Body['kind'] | undefined): Body {
  if (typeof value === 'string') return { kind: 'text', text: value };
  if (Buffer.isBuffer(value)) return { kind: 'bytes', bytes: value };
  if (value === null) {
    if (kind === 'text') return { kind, text: null };
    if (kind === 'bytes' || kind === 'object') return { kind, bytes: EMPTY };
    if (kind === 'map') return { kind, entries: new Map() };
    return kind === 'stream' ? { kind, items: [] } : { kind: 'none' };
  }
  if (isTyped(value) && value.type === 'list') return { kind: 'stream', items: value.value };
  if (isTyped(value) && value.type === 'map') {
    const name = (key: Value): Value => (isTyped(key) && key.type === 'symbol' ? key.value : key);
    const pairs = value.value.map(([key, item]) => [name(key), item] as const);
    if (pairs.every((pair): pair is [string, Value] => isMapName(pair[0]))) {
      return { kind: 'map', entries: new Map(pairs) };
    }
  }
  return { kind: 'value', value };
}

function isMapName(key: Value): boolean {
  return typeof key === 'string' && key.length <= MAP_NAME_CHARS_MAX;
}

/** Data that is not valid in its stated charset stays bytes. */
function fromData(bytes: Buffer, kind: Body['kind'] | undefined, contentType: string): Body {
  if (kind === 'object' || (!kind && contentType === JAVA_OBJECT)) return { kind: 'object', bytes };
  if (kind ? kind !== 'text' : !TEXTUAL_TYPE.test(contentType)) return { kind: 'bytes', bytes };
  if (/^utf-8$/i.test(charsetIn(contentType) ?? 'utf-8') && isUtf8(bytes)) return utf8Text(bytes);
  try {
    return { kind: 'text', text: textDecoderFor(contentType).decode(bytes), bytes };
  } catch {
    return { kind: 'bytes', bytes };
  }
}

export function writeBody(out: Encoder, body: Body): void {
  if (body.kind === 'stream') writeItems(out.descriptor(Descriptor.amqpSequence), body.items);
  else if ('bytes' in body && body.bytes) out.descriptor(Descriptor.data).binary(body.bytes);
  else {
    out.descriptor(Descriptor.amqpValue);
    if (body.kind === 'map') writeValue(out, { type: 'map', value: [...body.entries] });
    else if (body.kind === 'text') writeValue(out, body.text);
    else writeValue(out, body.kind === 'value' ? body.value : null);
  }
}
