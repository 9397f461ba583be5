import { Content, DEFAULT_PRIORITY } from './content.ts';
import { Decoder, isText, shortSizeAt } from './decoder.ts';
import { Encoder } from './encoder.ts';
import { DELIVERY_TIME } from './head.ts';
import { Refusal } from './refusal.ts';
import { SectionWalker } from './sections.ts';
import { Code, Descriptor } from './types.ts';

export const TYPE_LENGTH_MAX = 255;

/** The last moment that a date can hold. */
export const TIME_MAX = 8.64e15;

/** A message as it arrived: its content, and what its sender asks of the node. */
export class Draft {
  readonly content: Content;
  /** The size of everything before the body. */
  readonly headBytes: number;
  /** `stmq_to`, and the `to` of the properties section. */
  recipients: string | undefined;
  to: string | undefined;
  replyTo: string | undefined;
  from: string | undefined;
  type: string | undefined;
  dedupId: string | undefined;
  /** The `stmq_id` of a received message that is being sent on. */
  earlierId: string | undefined;
  /** Addressed to this hop only. */
  deliveryAnnotations: Decoder | undefined;

  /** Checks and reads a whole message. The content shares memory with `bytes`. */
  static parse(bytes: Buffer, start = 0, end = bytes.length, elementsMax?: number): Draft {
    const walker = new SectionWalker(elementsMax);
    walker.feed(bytes, start, end, true);
    const draft = new Draft(bytes, start, start + (walker.bodyAt ?? end - start), end);
    draft.content.split = walker.split;
    return draft;
  }

  /** Reads sections that a `SectionWalker` has checked as far as `bodyAt`. */
  constructor(bytes: Buffer, start: number, bodyAt: number, end: number) {
    const content = new Content(bytes);
    this.content = content;
    this.headBytes = bodyAt - start;
    const input = new Decoder(bytes, start, bodyAt);
    let keptAt = start;
    let propertiesAt = bodyAt;
    let properties: Decoder | undefined;
    while (input.at < bodyAt) {
      const sectionAt = input.at;
      const section = input.descriptor() as number;
      if (section === Descriptor.header) this.readHeader(input.list());
      else if (section === Descriptor.deliveryAnnotations) this.deliveryAnnotations = input.map();
      else if (section === Descriptor.messageAnnotations) this.readAnnotations(input.map());
      else if (section === Descriptor.properties) this.readProperties(input.list());
      else {
        propertiesAt = sectionAt;
        properties = input.map();
      }
      if (section <= Descriptor.deliveryAnnotations) keptAt = input.at;
    }
    content.sections = bytes.subarray(keptAt, end);
    content.propertiesAt = propertiesAt - keptAt;
    content.pairsAt = (properties?.at ?? bodyAt) - keptAt;
    content.bodyAt = bodyAt - keptAt;
    if (properties) this.readApplicationProperties(properties);
  }

  /** For a message that has a reply-to. Everything else keeps its bytes. */
  replaceReplyTo(address: string): void {
    const { content } = this;
    const { sections } = content;
    const section = content.section(Descriptor.properties);
    const out = new Encoder(sections.length + address.length + 16).raw(sections, 0, section.at);
    const fields = section.list();
    const { left: count, at: firstAt } = fields;
    const list = out.list();
    out.raw(sections, firstAt, fields.skip(4).at).string(address);
    out.raw(sections, fields.skip().at, fields.end).close(list, count);
    const growth = out.at - fields.end;
    content.sections = out.raw(sections, fields.end).view();
    content.propertiesAt += growth;
    content.pairsAt += growth;
    content.bodyAt += growth;
    this.replyTo = address;
  }

  private readHeader(header: Decoder): void {
    this.content.durable = header.boolean() ?? false;
    this.content.priority = Math.min(header.uint() ?? DEFAULT_PRIORITY, 0xff);
    const ttl = header.uint();
    if (!ttl) return;
    this.content.hasTtl = true;
    this.content.expiresAt = Date.now() + ttl;
  }

  private readAnnotations(annotations: Decoder): void {
    if (annotations.find(DELIVERY_TIME)) this.content.deliverAt = readTime(annotations);
  }

  private readProperties(properties: Decoder): void {
    this.to = properties.skip(2).string();
    this.type = properties.string()?.slice(0, TYPE_LENGTH_MAX) || undefined;
    this.replyTo = properties.string();
    // The other fields are checked here, so that `readHead` can read whatever has been accepted.
    properties.skip().skipText().skipText();
    const expiresAt = readTime(properties);
    properties.integer();
    this.content.grouped = properties.peek() !== Code.null;
    properties.skipText().integer();
    if (expiresAt) this.content.expiresAt = Math.min(expiresAt, this.content.expiresAt || expiresAt);
  }

  /** The node's own properties are cut out, so that a recipient sees only those that the node sets. */
  private readApplicationProperties(pairs: Decoder): void {
    const { content } = this;
    const firstPairAt = pairs.at;
    let kept: Encoder | undefined;
    while (pairs.left > 0) {
      const pairAt = pairs.at;
      const passed = passOrdinaryPairs(pairs);
      if (passed > 0) {
        content.pairs += passed;
        kept?.raw(pairs.bytes, pairAt, pairs.at);
        continue;
      }
      const name = readOwnName(pairs);
      if (this.readOwnProperty(name, pairs)) {
        kept ??= new Encoder(content.sections.length + 16)
          .raw(content.sections, 0, content.pairsAt)
          .raw(pairs.bytes, firstPairAt, pairAt);
      } else {
        content.pairs++;
        kept?.raw(pairs.bytes, pairAt, pairs.at);
      }
    }
    if (!kept) return;
    const bodyAt = kept.at;
    content.sections = kept.raw(content.sections, content.bodyAt).view();
    content.bodyAt = bodyAt;
  }

  /** Reads one value. Returns whether the property is the node's to set. */
  private readOwnProperty(name: string | undefined, value: Decoder): boolean {
    switch (name) {
      case 'stmq_to':
        this.recipients = readText(name, value);
        return true;
      case 'stmq_from':
        this.from = readText(name, value);
        return true;
      case 'stmq_id':
        this.earlierId = readText(name, value);
        return true;
      case 'stmq_type':
        this.type = readType(value) ?? this.type;
        return true;
      case 'stmq_dedup_id':
        this.dedupId = readDedupId(value);
        return false;
      case 'stmq_receipt':
        this.content.receipt = readReceipt(value);
        return false;
      default:
        value.skip();
        return name !== undefined && /^stmq_(via|path|notice|ref|reason|replay_of)$/.test(name);
    }
  }
}

const OWN_PREFIX = Buffer.from('stmq_');

function startsAsOwn(bytes: Buffer, textAt: number): boolean {
  let matched = 0;
  while (matched < OWN_PREFIX.length && bytes[textAt + matched] === OWN_PREFIX[matched]) matched++;
  return matched === OWN_PREFIX.length;
}

/** Moves over a run of checked pairs that are short and none of the node's, and returns how many. */
function passOrdinaryPairs(pairs: Decoder): number {
  const { bytes, left } = pairs;
  let { at } = pairs;
  let passed = 0;
  for (; 2 * passed < left; passed++) {
    const code = bytes[at];
    if ((code !== Code.string8 && code !== Code.symbol8) || startsAsOwn(bytes, at + 2)) break;
    const valueAt = at + shortSizeAt(bytes, at);
    const size = shortSizeAt(bytes, valueAt);
    if (size === 0) break;
    at = valueAt + size;
  }
  pairs.at = at;
  pairs.left -= 2 * passed;
  return passed;
}

/** Moves over a key, and decodes it only if it starts as the node's names do. */
function readOwnName(pairs: Decoder): string | undefined {
  const code = pairs.peek();
  if (!isText(code)) throw new Refusal('malformed', 'The name of an application property must be a string');
  if (startsAsOwn(pairs.bytes, pairs.at + (code >= Code.binary32 ? 5 : 2))) return pairs.string();
  pairs.skip();
  return undefined;
}

function readText(name: string, value: Decoder): string | undefined {
  if (isText(value.peek()) || value.peek() === Code.null) return value.string();
  throw new Refusal('malformed', `The property ${name} must be a string`);
}

/** Legacy message types are numbers. */
function readType(value: Decoder): string | undefined {
  const isInteger = value.peek() !== Code.null && value.peek() < Code.binary8;
  const type = isInteger ? String(value.integer()) : readText('stmq_type', value);
  if (type === undefined || type.length <= TYPE_LENGTH_MAX) return type;
  throw new Refusal('too-large', `The property stmq_type may have ${TYPE_LENGTH_MAX} characters`);
}

/** An id of any type serves. Texts compare as texts, other values by their encoding. */
function readDedupId(value: Decoder): string | undefined {
  const code = value.peek();
  const start = value.at;
  value.skip();
  if (code === Code.null) return undefined;
  if (!isText(code)) return `#${value.bytes.toString('latin1', start, value.at)}`;
  const textAt = start + (code >= Code.binary32 ? 5 : 2);
  return textAt === value.at ? undefined : `"${value.bytes.toString('latin1', textAt, value.at)}`;
}

function readReceipt(value: Decoder): boolean {
  const receipt = readText('stmq_receipt', value)?.toLowerCase();
  if (!receipt || receipt === 'delivered') return Boolean(receipt);
  throw new Refusal('not-supported', 'The only value of stmq_receipt is "delivered"');
}

function readTime(value: Decoder): number {
  return Math.min(Math.max(value.integer() ?? 0, 0), TIME_MAX);
}
