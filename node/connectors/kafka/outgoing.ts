import {
  type ByteWriter,
  Code,
  type Content,
  type Copy,
  Decoder,
  Descriptor,
  isText,
  isTyped,
  jmsCorrelationId,
  type Label,
  Refusal,
  readBody,
  readHead,
  readValue,
  type Value,
} from '../../message/index.ts';
import { FIELDS, type Field, PLACE_NAMES } from './names.ts';
import { type Header, writeBytes, writeSpan } from './records.ts';

const TEXT = 'text/plain;charset=utf-8';

/** All of a record that does not depend on its place in a batch. */
export interface WrittenRecord {
  readonly bytes: Buffer;
  readonly key: Buffer | null;
}

/** A property that is more than a header. */
interface Special {
  readonly name: string;
  readonly bytes: Buffer;
  readonly isPlace: boolean;
}

function bytesOf(name: string, value: Value): Header[1] {
  if (typeof value === 'boolean') return String(value);
  if (!isTyped(value)) return value;
  if (typeof value.value !== 'object') return String(value.value);
  throw new Refusal(
    'not-supported',
    `a header holds text or bytes, and the property ${name} is of the type ${value.type}`,
  );
}

function holdsBytes(code: number): boolean {
  return isText(code) || code === Code.binary8 || code === Code.binary32;
}

/** Copies the text or the bytes that `input` stands before. */
function copySized(out: ByteWriter, input: Decoder): void {
  writeSpan(out, input.bytes, input.advance(input.width(input.next())), input.at);
}

/** Gives whether the body is a string. */
function writeValueOf(out: ByteWriter, content: Content): boolean {
  const input = new Decoder(content.sections, content.bodyAt);
  if (!content.split && input.at < input.end && input.descriptor() !== Descriptor.amqpSequence) {
    const code = input.peek();
    const isString = code === Code.string8 || code === Code.string32;
    if (isString || code === Code.binary8 || code === Code.binary32) {
      copySized(out, input);
      return isString;
    }
  }
  const body = readBody(content, readHead(content));
  if ('bytes' in body && body.bytes) writeBytes(out, body.bytes);
  else if (body.kind === 'text') writeBytes(out, body.text);
  else if (body.kind === 'none') writeBytes(out, null);
  else throw new Refusal('not-supported', `a record holds text or bytes, and this body is of the kind "${body.kind}"`);
  return body.kind === 'text' && !body.bytes;
}

function readFields(content: Content): Record<Field | 'groupId', Value | undefined> {
  const fields = content.section(Descriptor.properties).list();
  return {
    messageId: readValue(fields),
    subject: fields.skip(2).string(),
    correlationId: readValue(fields.skip()),
    contentType: fields.string(),
    contentEncoding: fields.string(),
    groupId: fields.skip(2).string(),
  };
}

function pairsOf({ sections, pairsAt, bodyAt, pairs }: Content): Decoder {
  return new Decoder(sections, pairsAt, bodyAt, 2 * pairs);
}

/** Makes records of messages straight from their bytes, as decoding them would take longer than all the rest. */
export class RecordWriter {
  private readonly keyProperty: string;
  private readonly specials: readonly Special[];
  private labelled: { readonly label: Label; readonly headers: Buffer } | undefined;

  constructor(keyProperty = 'kafka_key') {
    this.keyProperty = keyProperty;
    this.specials = [...new Set([keyProperty, ...PLACE_NAMES, ...FIELDS.keys()])].map((name) => ({
      name,
      bytes: Buffer.from(name),
      isPlace: PLACE_NAMES.includes(name),
    }));
  }

  /** The record shares memory with `out`. With `copy`, the node's own properties become headers too. */
  write(out: ByteWriter, content: Content, copy?: Copy): WrittenRecord {
    const start = out.at;
    const fields = readFields(content);
    const { specials, count } = this.survey(content);
    const keyValue = specials?.get(this.keyProperty) ?? this.ownKey(content, copy) ?? fields.groupId ?? null;
    const keyBytes = bytesOf(this.keyProperty, keyValue);
    const key = typeof keyBytes === 'string' ? Buffer.from(keyBytes) : keyBytes;
    writeBytes(out, key);
    // A string goes out in UTF-8, whatever charset its sender has stated.
    if (writeValueOf(out, content)) {
      fields.contentType = (fields.contentType as string | undefined)?.replace(/;\s*charset=[^;]*/i, '') ?? TEXT;
    }
    if (copy?.label.fields.type !== undefined) fields.subject = undefined;
    const headers: Header[] = [];
    for (const [name, field] of FIELDS) {
      const value = fields[field] ?? null;
      if (value === null || specials?.has(name)) continue;
      headers.push([name, typeof value === 'string' ? value : (jmsCorrelationId(value) ?? null)]);
    }
    out.varint(2 * (headers.length + count + (copy ? copy.label.values.length + 2 : 0)));
    for (const [name, value] of headers) writeBytes(writeBytes(out, name), value);
    this.writeProperties(out, content, count < content.pairs);
    if (copy) this.writeOwn(out, copy);
    return { bytes: out.bytes.subarray(start, out.at), key };
  }

  private ownKey(content: Content, copy: Copy | undefined): Value | undefined {
    const { keyProperty } = this;
    return keyProperty.startsWith('stmq_') ? readHead(content, copy).properties.get(keyProperty) : undefined;
  }

  /** Gives the values of the special properties, and how many properties become headers. */
  private survey(content: Content): { specials: Map<string, Value> | undefined; count: number } {
    let specials: Map<string, Value> | undefined;
    let count = content.pairs;
    for (const input = pairsOf(content); input.left > 0; ) {
      const special = this.readName(input);
      if (special) specials = (specials ?? new Map()).set(special.name, readValue(input));
      else input.skip();
      if (special?.isPlace) count--;
    }
    return { specials, count };
  }

  private readName(input: Decoder): Special | undefined {
    const length = input.width(input.next());
    const start = input.advance(length);
    for (const special of this.specials) {
      const { bytes } = special;
      if (bytes.length !== length) continue;
      let same = 0;
      while (same < length && bytes[same] === input.bytes[start + same]) same++;
      if (same === length) return special;
    }
    return undefined;
  }

  private writeProperties(out: ByteWriter, content: Content, hasPlace: boolean): void {
    for (const input = pairsOf(content); input.left > 0; ) {
      const nameAt = input.at;
      if (hasPlace && this.readName(new Decoder(input.bytes, nameAt))?.isPlace) {
        input.skip(2);
        continue;
      }
      copySized(out, input);
      if (holdsBytes(input.peek())) copySized(out, input);
      else writeBytes(out, bytesOf(new Decoder(input.bytes, nameAt).string() as string, readValue(input)));
    }
  }

  /** A run of messages from one sender shares a label, whose headers are then encoded once. */
  private writeOwn(out: ByteWriter, { label, counter, to }: Copy): void {
    if (this.labelled?.label === label) out.raw(this.labelled.headers);
    else {
      const start = out.at;
      for (const [name, value] of label.values) writeBytes(writeBytes(out, name), value);
      this.labelled = { label, headers: Buffer.from(out.bytes.subarray(start, out.at)) };
    }
    writeBytes(writeBytes(out, 'stmq_id'), label.id(counter));
    writeBytes(writeBytes(out, 'stmq_to'), to);
  }
}
