import { ByteReader } from './bytes.ts';
import { decodeName } from './names.ts';
import { Refusal } from './refusal.ts';
import { Code, descriptorNamed } from './types.ts';

/** Bytes of a fixed-width value, by the high half of its format code. */
const FIXED_WIDTHS = [-1, -1, -1, -1, 0, 1, 2, 4, 8, 16];
const FIRST_SIZED_CODE = 0xa0;

/**
 * Reads AMQP values in place, each as the type that the caller expects. A null, and any field past the end of a
 * list, reads as `undefined`. Nothing recurses and nothing is allocated by a count that the peer supplies.
 */
export class Decoder extends ByteReader {
  /** Values not yet read. */
  left: number;

  constructor(bytes: Buffer, start = 0, end = bytes.length, count = 0x3fffffff) {
    super(bytes, start, end);
    this.left = count;
  }

  /** The format code of the next value. */
  peek(): number {
    return this.left > 0 && this.at < this.end ? (this.bytes[this.at] as number) : Code.null;
  }

  /** Any integer or timestamp; beyond 2^53 it is rounded. */
  integer(): number | undefined {
    const code = this.next();
    switch (code) {
      case Code.null:
        return undefined;
      case Code.uint0:
      case Code.ulong0:
        return 0;
      case Code.ubyte:
      case Code.smallUint:
      case Code.smallUlong:
        return this.u8();
      case Code.uint:
        return this.u32();
      case Code.ushort:
        return this.bytes.readUInt16BE(this.advance(2));
      case Code.ulong:
        return this.u32() * 2 ** 32 + this.u32();
      case Code.byte:
      case Code.smallInt:
      case Code.smallLong:
        return this.bytes.readInt8(this.advance(1));
      case Code.short:
        return this.bytes.readInt16BE(this.advance(2));
      case Code.int:
        return this.u32() | 0;
      case Code.long:
      case Code.timestamp:
        return (this.u32() | 0) * 2 ** 32 + this.u32();
      default:
        throw mismatch('an integer', code);
    }
  }

  /** An integer that fits a uint. */
  uint(): number | undefined {
    const value = this.integer();
    if (value !== undefined && value !== value >>> 0) throw new Refusal('malformed', `${value} does not fit a uint`);
    return value;
  }

  boolean(): boolean | undefined {
    const code = this.next();
    if (code === Code.null) return undefined;
    if (code === Code.true || code === Code.false) return code === Code.true;
    if (code === Code.boolean) return this.u8() !== 0;
    throw mismatch('a boolean', code);
  }

  /** A string or a symbol. */
  string(): string | undefined {
    const code = this.next();
    if (code === Code.null) return undefined;
    if (!isText(code)) throw mismatch('a string', code);
    return this.text(this.width(code));
  }

  /** For a value that `isText`, and that is likely to have been seen before. */
  name(): string {
    return decodeName(this.bytes, this.advance(this.width(this.next())), this.at, 1);
  }

  binary(): Buffer | undefined {
    const code = this.next();
    if (code === Code.null) return undefined;
    if (code !== Code.binary8 && code !== Code.binary32) throw mismatch('binary data', code);
    return this.raw(this.width(code));
  }

  /** A field that holds one symbol or an array of them. */
  symbols(): string[] {
    if (this.peek() < Code.array8) {
      const only = this.string();
      return only === undefined ? [] : [only];
    }
    const array = this.compound(this.next());
    const code = array.left > 0 ? array.u8() : Code.symbol8;
    if (!isText(code)) throw mismatch('an array of symbols', code);
    const symbols: string[] = [];
    for (; array.left > 0; array.left--) symbols.push(array.text(array.width(code)));
    return symbols;
  }

  /** The descriptor of a described value. The value itself is to be read next. */
  descriptor(): number | undefined {
    const code = this.next();
    if (code === Code.null) return undefined;
    if (code !== Code.described) throw mismatch('a described value', code);
    if (this.bytes[this.at] === Code.smallUlong) {
      this.left++;
      return this.bytes[this.advance(2) + 1];
    }
    this.left += 2;
    return isText(this.peek()) ? descriptorNamed(this.string() as string) : (this.integer() ?? descriptorNamed(''));
  }

  list(): Decoder {
    const code = this.next();
    if (code === Code.list8 || code === Code.list32) return this.compound(code);
    if (code === Code.list0 || code === Code.null) return new Decoder(this.bytes, this.at, this.at, 0);
    throw mismatch('a list', code);
  }

  /** Keys and values in turn. */
  map(): Decoder {
    const code = this.next();
    if (code === Code.null) return new Decoder(this.bytes, this.at, this.at, 0);
    if (code !== Code.map8 && code !== Code.map32) throw mismatch('a map', code);
    const map = this.compound(code);
    if (map.left % 2 === 1) throw new Refusal('malformed', 'A map has a key without a value');
    return map;
  }

  /** In a map, moves to the value of a string or symbol key. */
  find(key: string): boolean {
    while (this.left > 0) {
      if (!isText(this.peek())) this.skip();
      else if (this.name() === key) return true;
      this.skip();
    }
    return false;
  }

  skip(count = 1): this {
    for (let pending = count; pending > 0; pending--) {
      const code = this.next();
      if (code === Code.described) {
        this.left += 2;
        pending += 2;
      } else this.advance(this.width(code));
    }
    return this;
  }

  /** Moves over what `string` would read. */
  skipText(): this {
    const code = this.next();
    if (code !== Code.null && !isText(code)) throw mismatch('a string', code);
    this.advance(this.width(code));
    return this;
  }

  /** A copy of the next value as it is encoded. */
  encoded(): Buffer | undefined {
    const isNull = this.peek() === Code.null;
    const start = this.at;
    this.skip();
    return isNull ? undefined : Buffer.from(this.bytes.subarray(start, this.at));
  }

  /** The length of the value that follows a format code, reading its size field if it has one. */
  width(code: number): number {
    if (code >= FIRST_SIZED_CODE) return this.sizeField(code);
    const width = FIXED_WIDTHS[code >> 4] as number;
    if (width < 0) throw mismatch('a value', code);
    return width;
  }

  /** A size or count, in the width that the format code gives it. */
  sizeField(code: number): number {
    return code & 0x10 ? this.u32() : this.u8();
  }

  /** Moves over the next value's format code, and returns it. */
  next(): number {
    if (this.left <= 0) return Code.null;
    this.left--;
    return this.u8();
  }

  private compound(code: number): Decoder {
    const inner = new Decoder(this.bytes, this.advance(this.sizeField(code)), this.at);
    inner.left = inner.sizeField(code);
    return inner;
  }
}

export function isText(code: number): boolean {
  return code === Code.string8 || code === Code.symbol8 || code === Code.string32 || code === Code.symbol32;
}

export function isFixedWidth(code: number): boolean {
  return code < FIRST_SIZED_CODE;
}

/** The whole size of the value here, if it has a fixed width or is a text or binary of up to 255 bytes. Otherwise 0. */
export function shortSizeAt(bytes: Buffer, at: number): number {
  const kind = (bytes[at] as number) >> 4;
  if (kind < FIRST_SIZED_CODE >> 4) return 1 + (FIXED_WIDTHS[kind] as number);
  return kind === FIRST_SIZED_CODE >> 4 ? 2 + (bytes[at + 1] as number) : 0;
}

function mismatch(expected: string, code: number): Refusal {
  return new Refusal('malformed', `Expected ${expected}, found format code 0x${code.toString(16).padStart(2, '0')}`);
}
