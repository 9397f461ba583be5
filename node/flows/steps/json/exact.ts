import { Refusal } from '../../../message/index.ts';

/** A number, `true`, `false` or `null`, as it was written. */
export class Literal {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** JSON with every digit of its numbers and the order of its keys. */
export type Exact = string | Literal | Exact[] | Map<string, Exact>;

/** With the wrapping element, this is as deep as libxml2 reads. */
const DEPTH_MAX = 250;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MAYBE_INEXACT = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;
const NUMBER = /^-?(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
const Char = { space: 32, quote: 34, comma: 44, colon: 58, open: 91, close: 93, begin: 123, end: 125 } as const;

export function parseJson(text: string, what = 'The body'): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal('malformed', `${what} is not JSON: ${(error as Error).message}`);
  }
}

/** The same for all spellings of one magnitude. */
function magnitude(numeral: string): string {
  const [, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(numeral) ?? [];
  const digits = (whole + fraction).replace(/^0+/, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return end === 0 && whole ? '0' : `${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length}`;
}

/** In decimal, as 19.99 / 0.01 is no whole number in binary. */
export function isMultiple(value: number, step: number): boolean {
  if (!Number.isFinite(value)) return false;
  const decimal = (number: number): [bigint, number] => {
    const [, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(String(number)) ?? [];
    return [BigInt(whole + fraction), Number(exponent) - fraction.length];
  };
  const [digits, exponent] = decimal(value);
  const [stepDigits, stepExponent] = decimal(step);
  const scale = (power: number): bigint => 10n ** BigInt(Math.max(0, power));
  return (digits * scale(exponent - stepExponent)) % (stepDigits * scale(stepExponent - exponent)) === 0n;
}

/** Valid JSON with each number that a double would change put into quotes, and the first of them. */
export function quoteBigNumbers(text: string): { text: string; first: string } | undefined {
  if (!MAYBE_INEXACT.test(text)) return undefined;
  let first: string | undefined;
  const quoted = text.replace(TOKEN, (token) => {
    if (token[0] === '"' || magnitude(token) === magnitude(String(Number(token)))) return token;
    first ??= token;
    return `"${token}"`;
  });
  return first === undefined ? undefined : { text: quoted, first };
}

/** Reads text whose syntax has been checked. */
class Reader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  value(depth: number): Exact {
    if (depth > DEPTH_MAX) throw new Refusal('too-large', `The JSON is nested deeper than ${DEPTH_MAX} levels`);
    const first = this.#next();
    if (first === Char.quote) return this.#string();
    if (first !== Char.open && first !== Char.begin) return this.#literal();
    this.#at++;
    const value = first === Char.open ? this.#items(depth + 1) : this.#members(depth + 1);
    this.#at++;
    return value;
  }

  #items(depth: number): Exact[] {
    const items: Exact[] = [];
    while (this.#next() !== Char.close) items.push(this.value(depth));
    return items;
  }

  #members(depth: number): Map<string, Exact> {
    const members = new Map<string, Exact>();
    while (this.#next() !== Char.end) {
      const { size } = members;
      const key = this.#string();
      members.set(key, this.value(depth));
      if (members.size === size) throw new Refusal('malformed', `The JSON has the key "${key}" twice in one object`);
    }
    return members;
  }

  #next(): number {
    for (; ; this.#at++) {
      const code = this.#text.charCodeAt(this.#at);
      if (code > Char.space && code !== Char.comma && code !== Char.colon) return code;
    }
  }

  #string(): string {
    const text = this.#text;
    const start = this.#at;
    let end = text.indexOf('"', start + 1);
    const plain = text.slice(start + 1, end);
    const isEscaped = plain.includes('\\');
    if (isEscaped) for (end = start + 1; text[end] !== '"'; ) end += text[end] === '\\' ? 2 : 1;
    this.#at = end + 1;
    return isEscaped ? JSON.parse(text.slice(start, end + 1)) : plain;
  }

  #literal(): Literal {
    const start = this.#at;
    for (; ; this.#at++) {
      const code = this.#text.charCodeAt(this.#at);
      if (code > Char.space && code !== Char.comma && code !== Char.close && code !== Char.end) continue;
      return new Literal(this.#text.slice(start, this.#at));
    }
  }
}

export function parseExact(text: string): Exact {
  parseJson(text);
  return new Reader(text).value(0);
}

/** Refuses a key that occurs twice, as the recipient might take the value that the step did not see. */
export function parseUnambiguous(text: string): unknown {
  const value = parseJson(text);
  new Reader(text).value(0);
  return value;
}

export function writeExact(value: Exact): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (value instanceof Literal) return value.text;
  if (Array.isArray(value)) return `[${value.map(writeExact).join(',')}]`;
  let members = '';
  for (const [key, item] of value) members += `${members && ','}${JSON.stringify(key)}:${writeExact(item)}`;
  return `{${members}}`;
}
