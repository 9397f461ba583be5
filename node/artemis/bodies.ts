import { transcode } from 'node:buffer';
import {
  asRefusal,
  type Body,
  type ByteWriter,
  Code,
  Descriptor,
  type Encoder,
  encodeHead,
  type Head,
  isTyped,
  Refusal,
  type Skimmed,
  writeBody,
  writeValue,
} from '../message/index.ts';
import { EntryWriter, narrowed, nextValue, readEntries, readStream, writeStreamItem } from './values.ts';
import { CoreReader, writeOptionalSimple } from './wire.ts';

/** A message's type byte, by the kind of its body. */
export const BodyType = { none: 0, object: 2, text: 3, bytes: 4, map: 5, stream: 6 } as const;

type Kind = keyof typeof BodyType;

const KINDS = new Map<number, Kind>(Object.entries(BodyType).map(([kind, type]) => [type, kind as Kind]));

/** Marks bytes that are a Core body as it came: users of the Core API may put anything into any type of message. */
const VERBATIM_TYPE = 'x-opt-core-type';

/** A whole message in the AMQP encoding. */
export interface Encoded {
  readonly out: Encoder;
  readonly bodyAt: number;
}

/** A body that does not have the form of its type stays bytes, and `head` notes the type for Core recipients. */
export function encodeSent(head: Head, type: number, bytes: Buffer): Encoded {
  const kind = KINDS.get(type);
  try {
    if (kind) return encodeAs(kind, head, bytes);
  } catch (error) {
    if (asRefusal(error).code !== 'malformed') throw error;
  }
  markVerbatim(head, type);
  return encodeAs('bytes', head, bytes);
}

export function markVerbatim(head: Head, type: number): void {
  head.annotations.set(VERBATIM_TYPE, { type: 'ubyte', value: type });
}

/** Each value is written as soon as it is read, as keeping a million of them would take far longer. */
function encodeAs(kind: Kind, head: Head, bytes: Buffer): Encoded {
  const input = new CoreReader(bytes);
  const out = encodeHead(head, kind, bytes.length);
  const bodyAt = out.at;
  if (kind === 'bytes') writeBody(out, { kind, bytes: input.raw(input.left) });
  else if (kind === 'object') writeBody(out, { kind, bytes: input.left > 0 ? input.sized() : bytes });
  else if (kind === 'stream') {
    const list = out.list(Descriptor.amqpSequence);
    const count = readStream(input, (item) => writeValue(out, item));
    out.close(list, count);
  } else if (kind === 'map') {
    const map = out.map(Descriptor.amqpValue);
    const count = input.left > 0 ? readEntries(input, (name, value) => writeValue(out.string(name), value)) : 0;
    out.close(map, 2 * count);
  } else if (kind === 'text' && input.left > 0 && input.bool()) {
    const utf8 = asUtf8(input.sized());
    out.descriptor(Descriptor.amqpValue).sized(Code.string8, utf8.length).raw(utf8);
  } else writeBody(out, { kind: 'none' });
  if (input.left > 0) throw new Refusal('malformed', 'A body goes on after its end');
  return { out, bodyAt };
}

function asUtf8(utf16: Buffer): Buffer {
  try {
    if (utf16.length % 2 === 0) return transcode(utf16, 'utf16le', 'utf8');
  } catch {
    // UTF-8 cannot hold half of a surrogate pair.
  }
  throw new Refusal('malformed', 'A text is not valid UTF-16');
}

/** Returns the message's type byte. */
export function writeCoreBody(out: ByteWriter, body: Body | Skimmed, head: Head): number {
  switch (body.kind) {
    case 'text':
      if ('utf8' in body) {
        const utf16 = transcode(body.utf8, 'utf8', 'utf16le');
        out.u8(1).u32(utf16.length).raw(utf16);
      } else writeOptionalSimple(out, body.text ?? undefined);
      break;
    case 'bytes':
      out.raw(body.bytes);
      return typeOfBytes(head);
    case 'object':
      if (body.bytes.length > 0) out.u32(body.bytes.length).raw(body.bytes);
      break;
    case 'map': {
      const entries = new EntryWriter(out);
      if ('entries' in body) for (const [name, value] of body.entries) entries.add(name, value);
      else while (body.values.left > 0) entries.add(body.values.name(), nextValue(body.values));
      break;
    }
    case 'stream':
      if ('items' in body) for (const item of body.items) writeStreamItem(out, item);
      else while (body.values.left > 0) writeStreamItem(out, nextValue(body.values));
      break;
    case 'value': {
      const value = narrowed(body.value);
      if (Buffer.isBuffer(value)) return writeCoreBody(out, { kind: 'bytes', bytes: value }, head);
      return writeCoreBody(out, { kind: 'text', text: String(isTyped(value) ? value.value : value) }, head);
    }
  }
  return BodyType[body.kind];
}

export function typeOfBytes({ annotations }: Head): number {
  const type = annotations.get(VERBATIM_TYPE);
  return isTyped(type) && type.type === 'ubyte' ? type.value : BodyType.bytes;
}
