import { type CodePage, codePage, Refusal } from '../../node/message/index.ts';
import { CCSID_UTF16 } from './constants.ts';

/** How numbers and characters are written. `encoding` is an MQENC value, such as 546. */
export interface Form {
  readonly encoding: number;
  readonly codedCharSetId: number;
}

/** An MQLONG, or the width of an MQCHAR or MQBYTE array. */
export type Member = 'long' | { readonly chars: number } | { readonly bytes: number };

export type Members<Fields> = {
  readonly [Name in keyof Fields]: Fields[Name] extends number
    ? 'long'
    : Fields[Name] extends string
      ? { readonly chars: number }
      : { readonly bytes: number };
};

const EBCDIC_BLANK = 0x40;
const INTEGER_MASK = 0xf;
const INTEGER_NORMAL = 1;
const INTEGER_REVERSED = 2;
const EYE_CATCHER_BYTES = 4;
const RAW_BYTE = 0xdc00;
const RAW_BYTES = /^[\udc00-\udcff]+$/;

/** A code page in which a Latin letter is one byte, as MQ demands for its structures. */
export function pageOf(ccsid: number): CodePage {
  if (ccsid !== CCSID_UTF16) return codePage(ccsid);
  throw new Refusal('not-supported', `CCSID ${ccsid} (UTF-16) is supported only for the folders of an MQRFH2`);
}

function blankOf(page: CodePage): number {
  return page.encode(' ')[0] as number;
}

export function isEbcdic(page: CodePage): boolean {
  return blankOf(page) === EBCDIC_BLANK;
}

export function isBigEndian(encoding: number): boolean {
  const order = encoding & INTEGER_MASK;
  if (order === INTEGER_NORMAL || order === INTEGER_REVERSED) return order === INTEGER_NORMAL;
  throw new Refusal('malformed', `The MQ encoding ${encoding} names no byte order; 273, 546 and 785 do`);
}

export function readLong(bytes: Buffer, at: number, bigEndian: boolean): number {
  return bigEndian ? bytes.readInt32BE(at) : bytes.readInt32LE(at);
}

export function writeLong(bytes: Buffer, at: number, value: number, bigEndian: boolean): void {
  if (bigEndian) bytes.writeInt32BE(value, at);
  else bytes.writeInt32LE(value, at);
}

/** A name as MQ compares it: a NUL ends it, and so do trailing blanks. */
export function nameIn(chars: string): string {
  const end = chars.indexOf('\0');
  return withoutBlanks(end < 0 ? chars : chars.slice(0, end));
}

function withoutBlanks(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

/** Runs `work`, and puts `place` before the cause of its refusal. */
export function within<Result>(place: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.code, `${place}: ${error.message}`) : error;
  }
}

interface Placed {
  readonly name: string;
  readonly kind: 'long' | 'bytes' | 'chars';
  readonly at: number;
  readonly end: number;
}

/** A C structure of the MQI: an eye-catcher, then members without gaps. Text is read without its trailing blanks. */
export class Struct<Fields> {
  readonly size: number;
  private readonly name: string;
  private readonly eyeCatcher: string;
  private readonly members: readonly Placed[];
  /** Copied for each structure that is read, as an object that grows by computed names is slow to use. */
  private readonly blank: Record<string, unknown>;

  constructor(name: string, eyeCatcher: string, members: Members<Fields>) {
    this.name = name;
    this.eyeCatcher = eyeCatcher;
    let end = EYE_CATCHER_BYTES;
    this.members = Object.entries<Member>(members).map(([name, member]) => {
      const at = end;
      end += widthOf(member);
      return { name, kind: member === 'long' ? member : 'bytes' in member ? 'bytes' : 'chars', at, end };
    });
    this.size = end;
    this.blank = Object.fromEntries(this.members.map(({ name }) => [name, undefined]));
  }

  /** Byte arrays share memory with `bytes`. */
  read(bytes: Buffer, form: Form): Fields {
    if (bytes.length < this.size) {
      throw new Refusal('malformed', `The ${this.name} needs ${this.size} bytes, and only ${bytes.length} are left`);
    }
    const page = pageOf(form.codedCharSetId);
    const bigEndian = isBigEndian(form.encoding);
    if (!bytes.subarray(0, EYE_CATCHER_BYTES).equals(page.encode(this.eyeCatcher))) {
      const found = bytes.toString('hex', 0, EYE_CATCHER_BYTES);
      throw new Refusal(
        'malformed',
        `The ${this.name} starts with 0x${found}, not "${this.eyeCatcher}" in ${page.name}`,
      );
    }
    const fields = { ...this.blank };
    const space = blankOf(page);
    for (const { name, kind, at, end } of this.members) {
      if (kind === 'long') fields[name] = readLong(bytes, at, bigEndian);
      else if (kind === 'bytes') fields[name] = bytes.subarray(at, end);
      else fields[name] = isFilled(bytes, at, end, space) ? '' : readChars(bytes.subarray(at, end), page);
    }
    return fields as Fields;
  }

  write(fields: Fields, form: Form): Buffer {
    const page = pageOf(form.codedCharSetId);
    const bigEndian = isBigEndian(form.encoding);
    const bytes = Buffer.allocUnsafe(this.size).fill(blankOf(page));
    bytes.set(page.encode(this.eyeCatcher));
    for (const { name, kind, at, end } of this.members) {
      const value = fields[name as keyof Fields] as number | string | Buffer;
      if (kind === 'long') writeLong(bytes, at, value as number, bigEndian);
      else if (value !== '') {
        within(`${this.name} ${name}`, () => {
          const given = typeof value === 'string' ? (rawBytesOf(value) ?? page.encode(value)) : (value as Buffer);
          bytes.set(kind === 'bytes' ? padded(given, end - at, 0) : fitting(given, end - at), at);
        });
      }
    }
    return bytes;
  }
}

function isFilled(bytes: Buffer, start: number, end: number, filler: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] !== filler) return false;
  return true;
}

export function widthOf(member: Member): number {
  if (member === 'long') return 4;
  return 'bytes' in member ? member.bytes : member.chars;
}

/**
 * Programs keep binary data in MQCHAR arrays too. If the code page cannot read one, its bytes become lone surrogates,
 * which no text holds, so that they are written back as they were.
 */
export function readChars(bytes: Buffer, page: CodePage): string {
  try {
    return withoutBlanks(page.decode(bytes));
  } catch {
    return String.fromCharCode(...Array.from(bytes, (byte) => RAW_BYTE + byte));
  }
}

/** The bytes of an MQCHAR array that was not text. */
export function rawBytesOf(chars: string): Buffer | undefined {
  return RAW_BYTES.test(chars) ? Buffer.from(chars, 'latin1') : undefined;
}

function fitting(bytes: Buffer, width: number): Buffer {
  if (bytes.length <= width) return bytes;
  throw new Refusal('too-large', `the value takes ${bytes.length} bytes, and ${width} fit`);
}

/** Fills `bytes` up to `width`, and refuses to cut them. */
export function padded(
  bytes: Buffer,
  width: number,
  filler: Buffer | number,
  side: 'left' | 'right' = 'right',
): Buffer {
  if (fitting(bytes, width).length === width) return bytes;
  const filled = Buffer.allocUnsafe(width).fill(filler);
  bytes.copy(filled, side === 'left' ? width - bytes.length : 0);
  return filled;
}
