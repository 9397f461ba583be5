import { Decoder, isFixedWidth, shortSizeAt } from './decoder.ts';
import { Refusal } from './refusal.ts';
import { Code } from './types.ts';

export interface Bounds {
  readonly depthMax: number;
  readonly elementsMax: number;
}

/** An open list, map, array or described value. */
interface Level {
  left: number;
  /** Where it must end, or `UNSIZED`. */
  readonly end: number;
  /** The format code that an array's elements share. */
  code: number;
}

const UNSIZED = -1;
const OWN_CODES = -1;
const CODE_FOLLOWS = -2;
/** More than the longest standard descriptor, or a format code with its size and count. */
const TOKEN_BYTES_MAX = 64;
/** A format code with the widest size and count. */
const SIZED_HEAD_BYTES = 9;
/** An array of nulls takes no bytes here, yet costs memory in every consumer that decodes it. */
const WEIGHTLESS_MAX = 65_536;

/**
 * Checks a run of described values as its bytes stream past. Every size must agree with its count, so that all
 * decoders find the same boundaries and nothing can hide inside a value.
 */
export class Walker {
  private readonly bounds: Bounds;
  private readonly levels: Level[] = [];
  private elements = 0;
  private weightless = 0;
  /** Offsets from the start of the stream: of the next token, and of the next byte to be fed. */
  private position = 0;
  private fed = 0;
  private carry: Buffer | undefined;

  constructor(bounds: Bounds) {
    this.bounds = bounds;
  }

  /** The stream is known to be at least this long. */
  get reach(): number {
    return this.position;
  }

  feed(bytes: Buffer, start: number, end: number, last: boolean): void {
    const joined = this.carry && Buffer.concat([this.carry, bytes.subarray(start, end)]);
    const input = joined ? new Decoder(joined) : new Decoder(bytes, start, end);
    this.fed += end - start;
    const offset = this.fed - input.end;
    const stop = last ? input.end : input.end - TOKEN_BYTES_MAX;
    input.at = this.position - offset;
    for (let level = this.unwind(input.at + offset); input.at < stop; level = this.unwind(input.at + offset)) {
      if (level) {
        const { left } = level;
        if (level.code === OWN_CODES) level.left = passShort(input, left, stop);
        if (level.left === left) this.step(input, level, offset);
      } else {
        const at = input.at + offset;
        this.found(input.descriptor(), at);
        if (!this.passFlat(input)) this.enter(1, UNSIZED, OWN_CODES);
      }
    }
    this.position = input.at + offset;
    this.carry = input.at < input.end ? Buffer.from(input.bytes.subarray(input.at, input.end)) : undefined;
    if (last && (this.position > this.fed || this.levels.length > 0)) throw malformed('The data ends inside a value');
  }

  /** Called for each outermost value with its descriptor and offset. */
  protected found(_descriptor: number | undefined, _at: number): void {}

  private unwind(position: number): Level | undefined {
    for (const { levels } = this; levels.length > 0; levels.pop()) {
      const level = levels[levels.length - 1] as Level;
      if (level.left > 0 || (level.code === CODE_FOLLOWS && level.end !== position)) return level;
      if (level.end !== UNSIZED && level.end !== position) throw malformed("A value's size and count disagree");
    }
    return undefined;
  }

  private step(input: Decoder, level: Level, offset: number): void {
    if (level.code === CODE_FOLLOWS) {
      this.startArray(input, level);
      return;
    }
    const code = level.code === OWN_CODES ? input.u8() : level.code;
    level.left--;
    if (code === Code.described) {
      this.enter(2, UNSIZED, OWN_CODES);
      return;
    }
    const width = input.width(code);
    if (code < Code.list8) input.at += width;
    else {
      const end = input.at + offset + width;
      const count = input.sizeField(code);
      if (count % 2 === 1 && isMap(code)) throw malformed('A map has a key without a value');
      this.enter(count, end, code >= Code.array8 ? CODE_FOLLOWS : OWN_CODES);
    }
  }

  /** Most sections are one string or binary, or a list or map of short values. Any other is left for `step`. */
  private passFlat(input: Decoder): boolean {
    const { bytes, at: start, end } = input;
    const code = bytes[start] as number;
    if (code === Code.list0 && start < end) {
      input.at++;
      this.count(1);
      return true;
    }
    if (end - start < SIZED_HEAD_BYTES || isFixedWidth(code) || code >= Code.array8) return false;
    input.at++;
    const size = input.sizeField(code);
    const valueEnd = input.at + size;
    const count = code < Code.list8 ? 0 : input.sizeField(code);
    const left = passShort(input, count, Math.min(valueEnd + 1, end));
    const isWhole = code < Code.list8 || (left === 0 && input.at === valueEnd && !(count % 2 === 1 && isMap(code)));
    input.at = isWhole ? valueEnd : start;
    if (isWhole) this.count(1 + count);
    return isWhole;
  }

  private startArray(input: Decoder, level: Level): void {
    const code = input.u8();
    if (code === Code.described) {
      this.enter(1, UNSIZED, OWN_CODES);
      return;
    }
    level.code = code;
    if (!isFixedWidth(code)) return;
    const width = input.width(code);
    if (width === 0) this.weightless += level.left;
    if (this.weightless > WEIGHTLESS_MAX) throw tooMany(WEIGHTLESS_MAX, 'array elements of zero width');
    input.at += width * level.left;
    level.left = 0;
  }

  private enter(count: number, end: number, code: number): void {
    this.count(count);
    if (this.levels.length >= this.bounds.depthMax) throw tooMany(this.bounds.depthMax, 'levels of nesting');
    this.levels.push({ left: count, end, code });
  }

  private count(elements: number): void {
    this.elements += elements;
    if (this.elements > this.bounds.elementsMax) throw tooMany(this.bounds.elementsMax, 'elements');
  }
}

/** Most values are short, and a run of them needs no more than their sizes. Returns how many of `count` are left. */
function passShort(input: Decoder, count: number, stop: number): number {
  const { bytes } = input;
  let { at } = input;
  let left = count;
  // A size may stand in the byte after its code.
  for (; left > 0 && at < stop - 1; left--) {
    const size = shortSizeAt(bytes, at);
    if (size === 0) break;
    at += size;
  }
  input.at = at;
  return left;
}

function isMap(code: number): boolean {
  return code === Code.map8 || code === Code.map32;
}

function malformed(text: string): Refusal {
  return new Refusal('malformed', text);
}

function tooMany(limit: number, what: string): Refusal {
  return new Refusal('malformed', `The data has more than ${limit} ${what}`);
}
