import { ByteWriter, SHORT_BYTES } from './bytes.ts';
import { Code } from './types.ts';

/** Writes AMQP values. `undefined` becomes null. */
export class Encoder extends ByteWriter {
  null(count = 1): this {
    for (let index = 0; index < count; index++) this.u8(Code.null);
    return this;
  }

  boolean(value: boolean): this {
    return this.u8(value ? Code.true : Code.false);
  }

  ubyte(value: number): this {
    return this.coded(Code.ubyte, value);
  }

  ushort(value: number | undefined): this {
    return value === undefined ? this.null() : this.u8(Code.ushort).u16(value);
  }

  uint(value: number | undefined): this {
    if (value === undefined) return this.null();
    return value < 0x100 ? this.coded(Code.smallUint, value) : this.u8(Code.uint).u32(value);
  }

  ulong(value: number): this {
    return value === 0 ? this.u8(Code.ulong0) : this.u8(Code.ulong).i64(value);
  }

  string(value: string | undefined): this {
    if (value === undefined) return this.null();
    if (value.length <= SHORT_BYTES && isAscii(value)) return this.ascii(value);
    const length = Buffer.byteLength(value);
    this.sized(Code.string8, length).reserve(length);
    this.at += this.bytes.write(value, this.at);
    return this;
  }

  /** A string known to be ASCII, such as an address. */
  ascii(value: string): this {
    return this.sized(Code.string8, value.length).latin1(value);
  }

  symbol(value: string): this {
    return this.sized(Code.symbol8, value.length).latin1(value);
  }

  binary(value: Buffer): this {
    return this.sized(Code.binary8, value.length).raw(value);
  }

  /** A value that is encoded already. */
  encoded(value: Buffer | undefined): this {
    return value === undefined ? this.null() : this.raw(value);
  }

  symbols(values: readonly string[]): this {
    const array = this.open(Code.array32);
    this.u8(Code.symbol32);
    for (const value of values) this.u32(value.length).latin1(value);
    return this.close(array, values.length);
  }

  descriptor(code: number): this {
    return this.u8(Code.described).coded(Code.smallUlong, code);
  }

  /** Starts a list, described if a descriptor is given. Pass the result to `close`. */
  list(descriptor?: number): number {
    if (descriptor !== undefined) this.descriptor(descriptor);
    return this.open(Code.list32);
  }

  /** Starts a map, as `list` starts a list. Its count takes in keys and values. */
  map(descriptor?: number): number {
    if (descriptor !== undefined) this.descriptor(descriptor);
    return this.open(Code.map32);
  }

  close(opened: number, count: number): this {
    this.patchU32(opened, this.at - opened - 4);
    this.patchU32(opened + 4, count);
    return this;
  }

  /** The format code and size of a string, symbol or binary, given the code of its short form. */
  sized(shortCode: number, length: number): this {
    return length < 0x100 ? this.coded(shortCode, length) : this.u8(shortCode + 0x10).u32(length);
  }

  private coded(code: number, byte: number): this {
    return this.u16((code << 8) | (byte & 0xff));
  }

  private open(code: number): number {
    const at = this.claim(9);
    this.bytes[at] = code;
    return at + 1;
  }
}

function isAscii(text: string): boolean {
  for (let index = 0; index < text.length; index++) if (text.charCodeAt(index) > 0x7f) return false;
  return true;
}
