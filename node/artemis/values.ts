import {
  type ByteWriter,
  Code,
  type Decoder,
  Encoder,
  MAP_NAME_CHARS_MAX,
  Refusal,
  readValue,
  type TypedValue,
  VALUES_MAX,
  type Value,
  writeValue,
} from '../message/index.ts';
import { type CoreReader, writeBool, writeOptionalString, writeSimple } from './wire.ts';

/** Core's form of a value takes up to this many times its stored size. */
export const CORE_GROWTH_MAX = 3;

const Tag = {
  null: 0,
  boolean: 2,
  byte: 3,
  bytes: 4,
  short: 5,
  int: 6,
  long: 7,
  float: 8,
  double: 9,
  string: 10,
  char: 11,
} as const;

/** Calls `found` with each entry of a block of properties, which is also a map's body, and counts them. */
export function readEntries(input: CoreReader, found: (name: string, value: Value) => void): number {
  const count = input.bool() ? input.u32() : 0;
  for (let index = 1; index <= count; index++) {
    checkCount(2 * index);
    const name = input.familiar();
    const value = readTagged(input, input.u8());
    if (name.length > MAP_NAME_CHARS_MAX) {
      throw new Refusal('too-large', `The name of a value may have ${MAP_NAME_CHARS_MAX} characters`);
    }
    found(name, value);
  }
  return count;
}

/** The same for the body of a stream message, whose strings have another form than those of properties. */
export function readStream(input: CoreReader, found: (item: Value) => void): number {
  let count = 0;
  while (input.left > 0) {
    checkCount(++count);
    const tag = input.u8();
    found(tag === Tag.string ? (input.optionalString() ?? null) : readTagged(input, tag));
  }
  return count;
}

/** The map or stream is one more. */
function checkCount(count: number): void {
  if (count >= VALUES_MAX)
    throw new Refusal('too-large', `A map or a stream may have ${VALUES_MAX} values, with itself and its names`);
}

function readTagged(input: CoreReader, tag: number): Value {
  switch (tag) {
    case Tag.string:
      return input.simple();
    case Tag.byte:
      return { type: 'byte', value: input.i8() };
    case Tag.int:
      return { type: 'int', value: input.i32() };
    case Tag.long:
      return { type: 'long', value: input.bytes.readBigInt64BE(input.advance(8)) };
    case Tag.null:
      return null;
    case Tag.boolean:
      return input.bool();
    case Tag.bytes:
      return input.sized();
    case Tag.short:
      return { type: 'short', value: input.bytes.readInt16BE(input.advance(2)) };
    case Tag.float:
      return { type: 'float', value: input.bytes.readFloatBE(input.advance(4)) };
    case Tag.double:
      return { type: 'double', value: input.bytes.readDoubleBE(input.advance(8)) };
    case Tag.char:
      return { type: 'char', value: String.fromCharCode(input.u16()) };
    default:
      throw new Refusal('malformed', `A value has the unknown type ${tag}`);
  }
}

/** Writes a block of properties whose count is not known ahead. */
export class EntryWriter {
  private readonly out: ByteWriter;
  private readonly countAt: number;
  private count = 0;

  constructor(out: ByteWriter) {
    this.out = out;
    this.countAt = out.u8(1).at;
    out.u32(0);
  }

  /** An undefined value is left out. */
  add(name: string, value: Value | undefined): this {
    if (value === undefined) return this;
    writeTagged(writeSimple(this.out, name), value);
    this.out.patchU32(this.countAt, ++this.count);
    return this;
  }
}

export function writeStreamItem(out: ByteWriter, item: Value): void {
  const value = narrowed(item);
  if (value === null || typeof value === 'string') writeOptionalString(out.u8(Tag.string), value ?? undefined);
  else writeTagged(out, value);
}

function writeTagged(out: ByteWriter, wide: Value): void {
  const value = narrowed(wide);
  if (typeof value === 'string') writeSimple(out.u8(Tag.string), value);
  else if (value === null) out.u8(Tag.null);
  else if (typeof value === 'boolean') writeBool(out.u8(Tag.boolean), value);
  else if (Buffer.isBuffer(value)) out.u8(Tag.bytes).u32(value.length).raw(value);
  else if (value.type === 'byte') out.u8(Tag.byte).u8(value.value);
  else if (value.type === 'short') out.u8(Tag.short).u16(value.value);
  else if (value.type === 'int') out.u8(Tag.int).u32(value.value);
  else if (value.type === 'float') out.u8(Tag.float).f32(value.value);
  else if (value.type === 'double') out.u8(Tag.double).f64(value.value);
  else if (value.type === 'char') out.u8(Tag.char).u16(value.value.charCodeAt(0));
  else {
    out.u8(Tag.long).reserve(8);
    out.at = out.bytes.writeBigInt64BE(value.value as bigint, out.at);
  }
}

/** A nested list or map stays encoded, as `narrowed` would only encode it again. */
export function nextValue(values: Decoder): Value {
  return values.peek() >= Code.list8 ? (values.encoded() as Buffer) : readValue(values);
}

/** The Java type that holds an AMQP value without loss. What Java has no type for stays in its AMQP encoding. */
export function narrowed(value: Value): Value {
  return typeof value !== 'object' || value === null || Buffer.isBuffer(value) ? value : narrowedTyped(value);
}

function narrowedTyped(typed: TypedValue): Value {
  switch (typed.type) {
    case 'ubyte':
      return { type: 'short', value: typed.value };
    case 'ushort':
      return { type: 'int', value: typed.value };
    case 'uint':
    case 'timestamp':
    case 'ulong':
      return typed.value < 2 ** 63 ? long(typed.value) : String(typed.value);
    case 'symbol':
    case 'uuid':
      return typed.value;
    case 'char':
      return typed.value.length === 1 ? typed : typed.value;
    case 'list':
    case 'map':
    case 'other':
      return writeValue(new Encoder(), typed).view();
    default:
      return typed;
  }
}

export function long(value: number | bigint): Value {
  return { type: 'long', value: BigInt(value) };
}
