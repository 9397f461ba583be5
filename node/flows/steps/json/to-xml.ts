import { ByteWriter, Refusal } from '../../../message/index.ts';
import { type Exact, Literal } from './exact.ts';
import { CONTENT, MARKS, Mark, TEXT, xmlName } from './names.ts';

export interface ToXmlOptions {
  /** The element that holds the whole value. */
  readonly root?: string | undefined;
  /** Leaves out the marks. */
  readonly plain?: boolean | undefined;
}

type Prefixes = ReadonlySet<string>;
type Members = ReadonlyMap<string, Exact>;

const SPECIAL = /[^\x20\x21\x23-\x25\x27-\x3B\x3D\x3F-\uD7FF]/;
const FORBIDDEN = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;
const IN_TEXT = /[<>&\r]/g;
const IN_ATTRIBUTE = /[<>&"\r\n\t]/g;
const NAMED: Readonly<Record<string, string>> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '"': '&quot;' };
const DECLARATION = '@xmlns:';
const BUILT_IN: Prefixes = new Set(['xml']);
const WRAPPER = Buffer.from(Mark.wrapper);
const MARKS_DECLARED = Buffer.from(` ${Mark.declaration}="${MARKS}"`);
const NAMES_MAX = 4096;
const NAME_CHARS_MAX = 128;
const names = new Map<string, Buffer>();
const Char = { space: 32, quote: 34, hash: 35, slash: 47, less: 60, equals: 61, greater: 62, at: 64 } as const;

function escaped(text: string, special: RegExp, name: string): string {
  if (!SPECIAL.test(text)) return text;
  const code = FORBIDDEN.exec(text)?.[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  if (code) throw new Refusal('malformed', `The value of ${name} has the character U+${code}, which XML cannot hold`);
  return text.replace(special, (char) => NAMED[char] ?? `&#${char.charCodeAt(0)};`);
}

/** A colon stays only behind a prefix that is declared. */
function nameFor(key: string, prefixes: Prefixes): Buffer {
  let name = names.get(key);
  if (name) return name;
  const colon = key.indexOf(':');
  const localAt = colon > 0 && prefixes.has(key.slice(0, colon)) ? colon + 1 : 0;
  name = Buffer.from(key.slice(0, localAt) + xmlName(key.slice(localAt)));
  if (names.size >= NAMES_MAX) names.clear();
  // A slice would keep the whole message alive.
  if (colon < 0 && key.length <= NAME_CHARS_MAX) names.set(structuredClone(key), Buffer.alloc(name.length, name));
  return name;
}

function isScalar(value: Exact): value is string | Literal {
  return typeof value === 'string' || value instanceof Literal;
}

function declared(members: Members, outer: Prefixes): Prefixes {
  let prefixes: Set<string> | undefined;
  for (const [key, uri] of members) {
    if (!key.startsWith(DECLARATION)) continue;
    const prefix = key.slice(DECLARATION.length);
    if (xmlName(prefix) !== prefix || /^(json|xml|xmlns)$/.test(prefix) || typeof uri !== 'string' || uri === '') {
      throw new Refusal('malformed', `${key} must give a namespace to an XML name other than json, xml and xmlns`);
    }
    prefixes = (prefixes ?? new Set(outer)).add(prefix);
  }
  return prefixes ?? outer;
}

/** Whether every member is simply an element. */
function isBare(members: Members): boolean {
  for (const key of members.keys()) if (key.charCodeAt(0) === Char.at || key.charCodeAt(0) === Char.hash) return false;
  return true;
}

function isAttribute(key: string, value: Exact): value is string | Literal {
  return key.charCodeAt(0) === Char.at && isScalar(value);
}

function isText(key: string, value: Exact): value is string | Literal {
  return key === TEXT && isScalar(value) && value !== '';
}

class Writer {
  readonly out = new ByteWriter(2048);
  isMarked = false;
  readonly #isPlain: boolean;

  constructor(isPlain: boolean) {
    this.#isPlain = isPlain;
  }

  /** One that is `lone` is the only item of an array. */
  element(key: string, value: Exact, outer: Prefixes, isLone = false, fixedName?: Buffer): void {
    const { out } = this;
    const hasOwn = value instanceof Map && !isBare(value);
    const prefixes = hasOwn ? declared(value, outer) : outer;
    const name = fixedName ?? nameFor(key, prefixes);
    out.u8(Char.less).raw(name);
    if (isLone) this.#mark(Mark.array, 'true');
    if (typeof value === 'string') out.u8(Char.greater).utf8(escaped(value, IN_TEXT, key));
    else if (value instanceof Map) {
      if (hasOwn) this.#attributes(value, prefixes);
      if (value.size === (hasOwn && value.has(TEXT) ? 1 : 0)) this.#mark(Mark.type, 'object');
      out.u8(Char.greater);
      this.#content(key, value, prefixes);
    } else if (Array.isArray(value)) {
      this.#mark(Mark.type, 'array');
      out.u8(Char.greater);
      for (const item of value) this.element('item', item, prefixes);
    } else {
      const { text } = value;
      this.#mark(Mark.type, text === 'null' ? text : text === 'true' || text === 'false' ? 'boolean' : 'number');
      out.u8(Char.greater).latin1(text === 'null' ? '' : text);
    }
    out.u8(Char.less).u8(Char.slash).raw(name).u8(Char.greater);
  }

  #mark(name: string, value: string): void {
    if (this.#isPlain) return;
    this.isMarked = true;
    this.out.u8(Char.space).latin1(name).u8(Char.equals).u8(Char.quote).utf8(value).u8(Char.quote);
  }

  #attributes(members: Members, prefixes: Prefixes): void {
    const literals: string[] = [];
    for (const [key, value] of members) {
      if (isText(key, value) && value instanceof Literal) literals.push(TEXT);
      if (!isAttribute(key, value)) continue;
      const name = key.startsWith(DECLARATION) ? Buffer.from(key.slice(1)) : nameFor(key.slice(1), prefixes);
      const text = typeof value === 'string' ? escaped(value, IN_ATTRIBUTE, key) : value.text;
      this.out.u8(Char.space).raw(name).u8(Char.equals).u8(Char.quote).utf8(text).u8(Char.quote);
      if (value instanceof Literal) literals.push(name.toString());
    }
    if (literals.length > 0) this.#mark(Mark.literals, literals.join(' '));
  }

  #content(owner: string, members: Members, prefixes: Prefixes): void {
    for (const [key, value] of members) {
      if (isText(key, value)) this.out.utf8(typeof value === 'string' ? escaped(value, IN_TEXT, owner) : value.text);
      else if (key === CONTENT && Array.isArray(value)) this.#sequence(owner, value, prefixes);
      else if (!isAttribute(key, value)) this.#member(key, value, prefixes);
    }
  }

  #member(key: string, value: Exact, prefixes: Prefixes): void {
    if (!Array.isArray(value) || (value.length === 0 && !this.#isPlain)) this.element(key, value, prefixes);
    else for (const item of value) this.element(key, item, prefixes, value.length === 1);
  }

  #sequence(owner: string, parts: Exact[], prefixes: Prefixes): void {
    for (const part of parts) {
      if (typeof part === 'string') this.out.utf8(escaped(part, IN_TEXT, owner));
      else if (part instanceof Map) for (const [key, value] of part) this.#member(key, value, prefixes);
      else throw new Refusal('malformed', `The ${CONTENT} of ${owner} may hold only strings and objects`);
    }
  }
}

/** docs/steps.md gives the convention. The result is in UTF-8, and has no XML declaration. */
export function jsonToXml(value: Exact, { root, plain = false }: ToXmlOptions): Buffer {
  const writer = new Writer(plain);
  const [only] = value instanceof Map && value.size === 1 ? value : [];
  if (root !== undefined) writer.element(root, value, BUILT_IN);
  else if (only && !Array.isArray(only[1])) writer.element(only[0], only[1], BUILT_IN);
  else if (plain) throw new Refusal('malformed', 'The JSON has no single key to name the root element; set root');
  else {
    writer.element(Mark.wrapper, value, BUILT_IN, false, WRAPPER);
    writer.isMarked = true;
  }
  const xml = writer.out.view();
  if (!writer.isMarked) return xml;
  const nameEnd = xml.findIndex((byte) => byte === Char.space || byte === Char.greater);
  return Buffer.concat([xml.subarray(0, nameEnd), MARKS_DECLARED, xml.subarray(nameEnd)]);
}
