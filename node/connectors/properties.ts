import { type Content, Decoder, Descriptor, Encoder, type Value, writeValue } from '../message/index.ts';

/** Set on a message that the receiving side may have had before. */
export const REPEAT = 'stmq_repeat';

/** The content with the application property set, or without a value removed. All else keeps its bytes. */
export function withProperty(content: Content, name: string, value?: Value): Content {
  const { sections, propertiesAt, bodyAt } = content;
  if (value === undefined && !sections.subarray(content.pairsAt, bodyAt).includes(name, 0, 'latin1')) return content;
  const out = new Encoder(sections.length + name.length + 32).raw(sections, 0, propertiesAt);
  const map = out.map(Descriptor.applicationProperties);
  const pairsAt = out.at;
  let pairs = value === undefined ? 0 : 1;
  for (const input = new Decoder(sections, content.pairsAt, bodyAt, 2 * content.pairs); input.left > 0; ) {
    const pairAt = input.at;
    const isKept = input.string() !== name;
    input.skip();
    if (!isKept) continue;
    out.raw(sections, pairAt, input.at);
    pairs++;
  }
  if (value !== undefined) writeValue(out.string(name), value);
  const end = out.close(map, 2 * pairs).at;
  return content.with({ sections: out.raw(sections, bodyAt).view(), pairsAt, bodyAt: end, pairs });
}
