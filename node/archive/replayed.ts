import { type Content, DEFAULT_PRIORITY, Decoder, Descriptor, Encoder } from '../message/index.ts';

/** What the sender asked of the node for the original. */
const REQUESTS = ['stmq_dedup_id', 'stmq_receipt', 'stmq_notify'];
const EXPIRY_FIELD = 8;

/**
 * The content that a replay sends: without the original's expiry and requests, which the next node and the recipient
 * would read from its sections. All have one priority, or a later message could pass an earlier one.
 */
export function replayed(original: Content): Content {
  const { sections, pairsAt, bodyAt } = original;
  const out = new Encoder(sections.length + 32);
  const section = original.section(Descriptor.properties);
  const sectionAt = section.at;
  const fields = section.list();
  if (fields.left <= EXPIRY_FIELD) out.raw(sections, 0, original.propertiesAt);
  else {
    const { left: count, at: firstAt } = fields;
    const list = out.raw(sections, 0, sectionAt).list();
    out.raw(sections, firstAt, fields.skip(EXPIRY_FIELD).at).null();
    out.raw(sections, fields.skip().at, fields.end).close(list, count);
  }
  const content = original.with({ priority: DEFAULT_PRIORITY, expiresAt: 0, hasTtl: false, receipt: false, pairs: 0 });
  content.propertiesAt = out.at;
  content.pairsAt = out.raw(sections, original.propertiesAt, pairsAt).at;
  for (const pairs = new Decoder(sections, pairsAt, bodyAt, 2 * original.pairs); pairs.left > 0; ) {
    const pairAt = pairs.at;
    const isRequest = REQUESTS.includes(pairs.string() as string);
    pairs.skip();
    if (isRequest) continue;
    out.raw(sections, pairAt, pairs.at);
    content.pairs++;
  }
  content.bodyAt = out.at;
  content.sections = out.raw(sections, bodyAt).view();
  return content;
}
