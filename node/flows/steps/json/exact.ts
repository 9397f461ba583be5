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
const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const Char = {
  none: -1,
  space: 32,
  quote: 34,
  comma: 44,
  colon: 58,
  open: 91,
  backslash: 92,
  close: 93,
  begin: 123,
  end: 125,
} as const;

export function parseJson(text: string, what = 'The body'): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Refusal('malformed', `${what} is not JSON: ${(error as Error).message}`);
  }
}

class Reader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): Exact {
    const value = this.#value(0);
    return this.#next() === Char.none ? value : this.#refuse();
  }

  #value(depth: number): Exact {
    if (depth > DEPTH_MAX) throw new Refusal('too-large', `The JSON is nested deeper than ${DEPTH_MAX} levels`);
    if (this.#takes(Char.quote)) return this.#string();
    if (this.#takes(Char.begin)) return this.#members(depth + 1);
    if (this.#takes(Char.open)) return this.#items(depth + 1);
    const start = this.#at;
    LITERAL.lastIndex = start;
    if (!LITERAL.test(this.#text)) this.#refuse();
    this.#at = LITERAL.lastIndex;
    return new Literal(this.#text.slice(start, this.#at));
  }

  #items(depth: number): Exact[] {
    const items: Exact[] = [];
    if (this.#takes(Char.close)) return items;
    do items.push(this.#value(depth));
    while (this.#takes(Char.comma));
    return this.#takes(Char.close) ? items : this.#refuse();
  }

  #members(depth: number): Map<string, Exact> {
    const members = new Map<string, Exact>();
    if (this.#takes(Char.end)) return members;
    do {
      const { size } = members;
      const key = this.#takes(Char.quote) ? this.#string() : this.#refuse();
      members.set(key, this.#takes(Char.colon) ? this.#value(depth) : this.#refuse());
      if (members.size === size) throw new Refusal('malformed', `The JSON has the key "${key}" twice in one object`);
    } while (this.#takes(Char.comma));
    return this.#takes(Char.end) ? members : this.#refuse();
  }

  /** Passes over white space. */
  #next(): number {
    const text = this.#text;
    for (; this.#at < text.length; this.#at++) {
      const code = text.charCodeAt(this.#at);
      if (code > Char.space || !' \n\r\t'.includes(text.charAt(this.#at))) return code;
    }
    return Char.none;
  }

  #takes(code: number): boolean {
    if (this.#next() !== code) return false;
    this.#at++;
    return true;
  }

  /** From behind its first quote. */
  #string(): string {
    const text = this.#text;
    const start = this.#at;
    let isEscaped = false;
    let end = start;
    for (let code = text.charCodeAt(end); code !== Char.quote; code = text.charCodeAt(++end)) {
      if (!(code >= Char.space)) this.#refuse();
      if (code !== Char.backslash) continue;
      isEscaped = true;
      end++;
    }
    this.#at = end + 1;
    if (!isEscaped) return text.slice(start, end);
    try {
      return JSON.parse(text.slice(start - 1, end + 1));
    } catch {
      return this.#refuse();
    }
  }

  /** The runtime words the fault. */
  #refuse(): never {
    parseJson(this.#text);
    throw new Refusal('malformed', `The body is not JSON at position ${this.#at}`);
  }
}

export function parseExact(text: string): Exact {
  return new Reader(text).whole();
}

/** Refuses a key that occurs twice, as the recipient might take the value that the step did not see. */
export function parseUnambiguous(text: string): unknown {
  parseExact(text);
  return JSON.parse(text);
}

export function writeExact(value: Exact): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (value instanceof Literal) return value.text;
  if (Array.isArray(value)) return `[${value.map(writeExact).join(',')}]`;
  let members = '';
  for (const [key, item] of value) members += `${members && ','}${JSON.stringify(key)}:${writeExact(item)}`;
  return `{${members}}`;
}
