import { Refusal } from './refusal.ts';

/** Below this length a loop is quicker than a call into the runtime. */
export const SHORT_BYTES = 40;

/** A buffer that grows as it is written. Numbers are big-endian. */
export class ByteWriter {
  bytes: Buffer;
  at = 0;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafe(capacity);
  }

  /** What has been written. It shares memory with the writer. */
  view(): Buffer {
    return this.bytes.subarray(0, this.at);
  }

  rewind(): this {
    this.at = 0;
    return this;
  }

  reserve(length: number): void {
    if (this.at + length > this.bytes.length) this.grow(length);
  }

  /** Moves over bytes that the caller will fill, and returns where they start. `bytes` may be a new buffer then. */
  claim(length: number): number {
    const { at } = this;
    if (at + length > this.bytes.length) this.grow(length);
    this.at = at + length;
    return at;
  }

  u8(value: number): this {
    const at = this.claim(1);
    this.bytes[at] = value;
    return this;
  }

  u16(value: number): this {
    const at = this.claim(2);
    const { bytes } = this;
    bytes[at] = value >>> 8;
    bytes[at + 1] = value;
    return this;
  }

  u32(value: number): this {
    this.patchU32(this.claim(4), value);
    return this;
  }

  /** A whole number within 2^53 of zero. */
  i64(value: number): this {
    return this.u32(Math.floor(value / 2 ** 32)).u32(value >>> 0);
  }

  f32(value: number): this {
    this.reserve(4);
    this.at = this.bytes.writeFloatBE(value, this.at);
    return this;
  }

  f64(value: number): this {
    this.reserve(8);
    this.at = this.bytes.writeDoubleBE(value, this.at);
    return this;
  }

  patchU32(at: number, value: number): void {
    const { bytes } = this;
    bytes[at] = value >>> 24;
    bytes[at + 1] = value >>> 16;
    bytes[at + 2] = value >>> 8;
    bytes[at + 3] = value;
  }

  /** An integer from 0 to 2^53, seven bits to a byte, low bits first. */
  varint(value: number): this {
    this.reserve(8);
    const { bytes } = this;
    let { at } = this;
    let rest = value;
    for (; rest > 0x7f; rest = rest > 0x7fffffff ? Math.floor(rest / 0x80) : rest >>> 7) bytes[at++] = rest | 0x80;
    bytes[at] = rest;
    this.at = at + 1;
    return this;
  }

  raw(source: Buffer, start = 0, end = source.length): this {
    if (end <= start) return this;
    this.reserve(end - start);
    if (end - start > SHORT_BYTES) {
      this.at += source.copy(this.bytes, this.at, start, end);
      return this;
    }
    const { bytes } = this;
    let { at } = this;
    for (let from = start; from < end; from++) bytes[at++] = source[from] as number;
    this.at = at;
    return this;
  }

  /** One byte for each character, with no length. */
  latin1(text: string): this {
    const at = this.claim(text.length);
    const { bytes } = this;
    for (let index = 0; index < text.length; index++) bytes[at + index] = text.charCodeAt(index);
    return this;
  }

  /** A whole number as `digitsIn(value)` decimal digits. `String` would keep each in a cache of the old generation. */
  decimal(value: number): this {
    const start = this.claim(digitsIn(value));
    const { bytes } = this;
    for (let at = this.at - 1, rest = value; at >= start; at--) {
      const tens = Math.floor(rest / 10);
      bytes[at] = 0x30 + (rest - 10 * tens);
      rest = tens;
    }
    return this;
  }

  /** With no length. */
  utf8(text: string): this {
    const isShort = text.length <= SHORT_BYTES;
    this.reserve(isShort ? 3 * text.length : Buffer.byteLength(text));
    const { bytes, at } = this;
    let index = 0;
    if (isShort) {
      for (; index < text.length && text.charCodeAt(index) < 0x80; index++) bytes[at + index] = text.charCodeAt(index);
    }
    this.at = at + (index === text.length ? index : bytes.write(text, at));
    return this;
  }

  /** UTF-8 after its length. */
  text(text: string): this {
    const length = Buffer.byteLength(text);
    this.varint(length).reserve(length);
    this.at += this.bytes.write(text, this.at);
    return this;
  }

  private grow(length: number): void {
    const larger = Buffer.allocUnsafe(Math.max(this.bytes.length * 2, this.at + length));
    this.bytes.copy(larger, 0, 0, this.at);
    this.bytes = larger;
  }
}

export function digitsIn(value: number): number {
  let digits = 1;
  for (let bound = 10; bound <= value; bound *= 10) digits++;
  return digits;
}

/** Reads what `ByteWriter` writes, and refuses to read past `end`. */
export class ByteReader {
  readonly bytes: Buffer;
  at: number;
  readonly end: number;

  constructor(bytes: Buffer, start = 0, end = bytes.length) {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
  }

  /** Moves over `length` bytes and returns where they start. */
  advance(length: number): number {
    const start = this.at;
    if (length > this.end - start) throw new Refusal('malformed', 'A value is longer than the data that holds it');
    this.at = start + length;
    return start;
  }

  u8(): number {
    return this.bytes[this.advance(1)] as number;
  }

  u32(): number {
    return this.bytes.readUInt32BE(this.advance(4));
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 0x80) {
      const byte = this.u8();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  }

  raw(length: number): Buffer {
    return this.bytes.subarray(this.advance(length), this.at);
  }

  latin1(length: number): string {
    return this.bytes.toString('latin1', this.advance(length), this.at);
  }

  text(length = this.varint()): string {
    return this.bytes.toString('utf8', this.advance(length), this.at);
  }
}
