import { isUtf8 } from 'node:buffer';
import { checkValues, MAP_NAME_CHARS_MAX } from './body.ts';
import type { Content } from './content.ts';
import { Decoder, isText } from './decoder.ts';
import { Code, Descriptor } from './types.ts';

/** A body that is left encoded, to be converted straight into another form. A map has names and values in turn. */
export type Skimmed =
  { readonly kind: 'text'; readonly utf8: Buffer } | { readonly kind: 'map' | 'stream'; readonly values: Decoder };

/** For a string, a map or a list that is all of a whole content's body. Anything else is left to `readBody`. */
export function skimBody(content: Content): Skimmed | undefined {
  const { sections, bodyAt } = content;
  if (bodyAt === sections.length) return undefined;
  const input = new Decoder(sections, bodyAt);
  const section = input.descriptor();
  if (section !== Descriptor.amqpValue && section !== Descriptor.amqpSequence) return undefined;
  if (new Decoder(sections, bodyAt).skip().at < sections.length) return undefined;
  const code = input.peek();
  if (code === Code.list8 || code === Code.list32) {
    checkValues(content);
    return { kind: 'stream', values: input.list() };
  }
  if (section === Descriptor.amqpSequence) return undefined;
  if (code === Code.map8 || code === Code.map32) {
    checkValues(content);
    const values = input.map();
    return hasOnlyNames(values) ? { kind: 'map', values } : undefined;
  }
  if (code !== Code.string8 && code !== Code.string32) return undefined;
  const utf8 = input.raw(input.width(input.next()));
  return isUtf8(utf8) ? { kind: 'text', utf8 } : undefined;
}

function hasOnlyNames({ bytes, at, end, left }: Decoder): boolean {
  for (const map = new Decoder(bytes, at, end, left); map.left > 0; map.skip()) {
    const nameAt = map.at;
    if (!isText(map.peek()) || map.skip().at - nameAt > MAP_NAME_CHARS_MAX) return false;
  }
  return true;
}
