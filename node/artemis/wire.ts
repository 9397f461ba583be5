import { ByteReader, type ByteWriter, decodeName, Refusal } from '../message/index.ts';

/** A string has one of three forms, by its length. */
const PACKED_CHARS_MIN = 9;
const SIMPLE_CHARS_MIN = 0xfff;
/** Up to this length a loop is quicker than a call into the runtime. */
const SHORT_CHARS = 32;
const NAME_CHARS_MAX = 1024;

/** Reads the primitives of the Core protocol. A "simple" string is UTF-16LE after its size in bytes. */
export class CoreReader extends ByteReader {
  get left(): number {
    return this.end - this.at;
  }

  bool(): boolean {
    return this.u8() !== 0;
  }

  i8(): number {
    return (this.u8() << 24) >> 24;
  }

  u16(): number {
    return (this.u8() << 8) | this.u8();
  }

  i32(): number {
    return this.u32() | 0;
  }

  /** Beyond 2^53 it is rounded. */
  i64(): number {
    return this.i32() * 2 ** 32 + this.u32();
  }

  /** Bytes after their count. */
  sized(): Buffer {
    return this.raw(this.u32());
  }

  simple(): string {
    return this.bytes.toString('utf16le', this.skipSimple(), this.at);
  }

  /** A simple string that is likely to have been seen before. */
  familiar(): string {
    return decodeName(this.bytes, this.skipSimple(), this.at, 2);
  }

  /** Of an address or a queue. */
  name(): string {
    const name = this.familiar();
    if (name.length <= NAME_CHARS_MAX) return name;
    throw new Refusal('too-large', `A name may have ${NAME_CHARS_MAX} characters`);
  }

  optionalSimple(): string | undefined {
    return this.bool() ? this.simple() : undefined;
  }

  string(): string {
    const length = this.u32();
    if (length >= SIMPLE_CHARS_MIN) return this.simple();
    let text = '';
    if (length < PACKED_CHARS_MIN) {
      while (text.length < length) text += String.fromCharCode(this.u16());
      return text;
    }
    const packed = new ByteReader(this.raw(this.u16()));
    while (packed.at < packed.end) text += String.fromCharCode(readUnit(packed));
    return text;
  }

  optionalString(): string | undefined {
    return this.bool() ? this.string() : undefined;
  }

  /** Moves over a simple string, and returns where its characters start. */
  private skipSimple(): number {
    const size = this.u32();
    if (size % 2 === 1) throw new Refusal('malformed', 'A UTF-16 string has an odd number of bytes');
    return this.advance(size);
  }
}

/** As in UTF-8, but each half of a surrogate pair is encoded alone. */
function readUnit(input: ByteReader): number {
  const first = input.u8();
  if (first < 0x80) return first;
  if (first < 0xc0 || first >= 0xf0) throw new Refusal('malformed', 'A string has a byte that starts no character');
  const second = input.u8() & 0x3f;
  return first < 0xe0 ? ((first & 0x1f) << 6) | second : ((first & 0x0f) << 12) | (second << 6) | (input.u8() & 0x3f);
}

function writeUnit(out: ByteWriter, unit: number): void {
  if (unit < 0x80) out.u8(unit);
  else if (unit < 0x800) out.u8(0xc0 | (unit >> 6)).u8(0x80 | (unit & 0x3f));
  else out.u8(0xe0 | (unit >> 12)).u16(0x8080 | ((unit << 2) & 0x3f00) | (unit & 0x3f));
}

export function writeBool(out: ByteWriter, value: boolean): ByteWriter {
  return out.u8(value ? 0xff : 0);
}

export function writeSimple(out: ByteWriter, text: string): ByteWriter {
  const { length } = text;
  out.u32(2 * length).reserve(2 * length);
  const { bytes } = out;
  if (length > SHORT_CHARS) bytes.write(text, out.at, 'utf16le');
  else {
    for (let index = 0, { at } = out; index < length; index++) {
      const unit = text.charCodeAt(index);
      bytes[at++] = unit;
      bytes[at++] = unit >> 8;
    }
  }
  out.at += 2 * length;
  return out;
}

export function writeOptionalSimple(out: ByteWriter, text: string | undefined): ByteWriter {
  return text === undefined ? out.u8(0) : writeSimple(out.u8(1), text);
}

export function writeString(out: ByteWriter, text: string): ByteWriter {
  const { length } = text;
  out.u32(length);
  if (length >= SIMPLE_CHARS_MIN) return writeSimple(out, text);
  if (length < PACKED_CHARS_MIN) {
    for (let index = 0; index < length; index++) out.u16(text.charCodeAt(index));
    return out;
  }
  const start = out.u16(0).at;
  for (let index = 0; index < length; index++) writeUnit(out, text.charCodeAt(index));
  out.bytes.writeUInt16BE(out.at - start, start - 2);
  return out;
}

export function writeOptionalString(out: ByteWriter, text: string | undefined): ByteWriter {
  return text === undefined ? out.u8(0) : writeString(out.u8(1), text);
}
