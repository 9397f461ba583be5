import { Refusal } from '../../../message/index.ts';
import { type Exact, Literal } from './exact.ts';
import { CONTENT, MARKS, Mark, TEXT, xmlName } from './names.ts';

export interface ToXmlOptions {
  /** The element that holds the whole value. */
  readonly root?: string | undefined;
  /** Leaves out the marks. */
  readonly plain?: boolean | undefined;
}

type Prefixes = ReadonlySet<string>;

const SPECIAL = /[^\x20\x21\x23-\x25\x27-\x3B\x3D\x3F-\uD7FF]/;
const FORBIDDEN = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;
const IN_TEXT = /[<>&\r]/g;
const IN_ATTRIBUTE = /[<>&"\r\n\t]/g;
const NAMED: Readonly<Record<string, string>> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '"': '&quot;' };
const DECLARATION = '@xmlns:';
const BUILT_IN: Prefixes = new Set(['xml']);
const NAMES_MAX = 4096;
const NAME_CHARS_MAX = 128;
const names = new Map<string, string>();

function escaped(text: string, special: RegExp, name: string): string {
  if (!SPECIAL.test(text)) return text;
  const code = FORBIDDEN.exec(text)?.[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  if (code) throw new Refusal('malformed', `The value of ${name} has the character U+${code}, which XML cannot hold`);
  return text.replace(special, (char) => NAMED[char] ?? `&#${char.charCodeAt(0)};`);
}

/** A colon stays only behind a prefix that is declared. */
function nameFor(key: string, prefixes: Prefixes): string {
  let name = names.get(key);
  if (name) return name;
  const colon = key.indexOf(':');
  if (colon > 0 && prefixes.has(key.slice(0, colon))) return `${key.slice(0, colon)}:${xmlName(key.slice(colon + 1))}`;
  name = xmlName(key);
  if (names.size >= NAMES_MAX) names.clear();
  // A slice would keep the whole message alive.
  if (colon < 0 && key.length <= NAME_CHARS_MAX) names.set(structuredClone(key), structuredClone(name));
  return name;
}

function isScalar(value: Exact): value is string | Literal {
  return typeof value === 'string' || value instanceof Literal;
}

function declared(value: Exact, outer: Prefixes): Prefixes {
  if (!(value instanceof Map)) return outer;
  let prefixes: Set<string> | undefined;
  for (const key of value.keys()) {
    if (key[0] !== '@' || !key.startsWith(DECLARATION)) continue;
    const prefix = key.slice(DECLARATION.length);
    const uri = value.get(key);
    if (xmlName(prefix) !== prefix || /^(json|xml|xmlns)$/.test(prefix) || typeof uri !== 'string' || uri === '') {
      throw new Refusal('malformed', `${key} must give a namespace to an XML name other than json, xml and xmlns`);
    }
    prefixes = (prefixes ?? new Set(outer)).add(prefix);
  }
  return prefixes ?? outer;
}

class Writer {
  isMarked = false;
  readonly #isPlain: boolean;

  constructor(isPlain: boolean) {
    this.#isPlain = isPlain;
  }

  element(key: string, value: Exact, outer: Prefixes, marks = '', fixedName?: string): string {
    const prefixes = declared(value, outer);
    const name = fixedName ?? nameFor(key, prefixes);
    if (typeof value === 'string') return `<${name}${marks}>${escaped(value, IN_TEXT, key)}</${name}>`;
    if (value instanceof Map) return this.#object(name, value, prefixes, marks);
    if (Array.isArray(value)) {
      const items = value.map((item) => this.element('item', item, prefixes)).join('');
      return `<${name}${marks}${this.#mark(Mark.type, 'array')}>${items}</${name}>`;
    }
    const { text } = value;
    const type = text === 'null' ? text : text === 'true' || text === 'false' ? 'boolean' : 'number';
    return `<${name}${marks}${this.#mark(Mark.type, type)}>${type === 'null' ? '' : text}</${name}>`;
  }

  #mark(name: string, value: string): string {
    if (this.#isPlain) return '';
    this.isMarked = true;
    return ` ${name}="${value}"`;
  }

  #object(name: string, members: Map<string, Exact>, prefixes: Prefixes, marks: string): string {
    let attributes = '';
    let content = '';
    let literals = '';
    for (const [key, value] of members) {
      if (key[0] === '@' && isScalar(value)) {
        const attribute = key.startsWith(DECLARATION) ? key.slice(1) : nameFor(key.slice(1), prefixes);
        attributes += ` ${attribute}="${typeof value === 'string' ? escaped(value, IN_ATTRIBUTE, key) : value.text}"`;
        if (value instanceof Literal) literals += ` ${attribute}`;
      } else if (key === TEXT && isScalar(value) && value !== '') {
        content += typeof value === 'string' ? escaped(value, IN_TEXT, name) : value.text;
        if (value instanceof Literal) literals += ` ${TEXT}`;
      } else if (key === CONTENT && Array.isArray(value)) content += this.#sequence(name, value, prefixes);
      else content += this.#member(key, value, prefixes);
    }
    if (literals) attributes += this.#mark(Mark.literals, literals.slice(1));
    if (members.size === (members.has(TEXT) ? 1 : 0)) attributes += this.#mark(Mark.type, 'object');
    return `<${name}${marks}${attributes}>${content}</${name}>`;
  }

  #member(key: string, value: Exact, prefixes: Prefixes): string {
    if (!Array.isArray(value)) return this.element(key, value, prefixes);
    if (value.length === 0) return this.#isPlain ? '' : this.element(key, value, prefixes);
    const marks = value.length === 1 ? this.#mark(Mark.array, 'true') : '';
    let elements = '';
    for (const item of value) elements += this.element(key, item, prefixes, marks);
    return elements;
  }

  #sequence(name: string, parts: Exact[], prefixes: Prefixes): string {
    const written = parts.map((part) => {
      if (typeof part === 'string') return escaped(part, IN_TEXT, name);
      if (part instanceof Map) return Array.from(part, ([key, value]) => this.#member(key, value, prefixes)).join('');
      throw new Refusal('malformed', `The ${CONTENT} of ${name} may hold only strings and objects`);
    });
    return written.join('');
  }
}

/** docs/steps.md gives the convention. The result has no XML declaration. */
export function jsonToXml(value: Exact, { root, plain = false }: ToXmlOptions): string {
  const writer = new Writer(plain);
  const [only] = value instanceof Map && value.size === 1 ? value : [];
  let xml: string;
  if (root !== undefined) xml = writer.element(root, value, BUILT_IN);
  else if (only && !Array.isArray(only[1])) xml = writer.element(only[0], only[1], BUILT_IN);
  else if (plain) throw new Refusal('malformed', 'The JSON has no single key to name the root element; set root');
  else {
    xml = writer.element(Mark.wrapper, value, BUILT_IN, '', Mark.wrapper);
    writer.isMarked = true;
  }
  if (!writer.isMarked) return xml;
  const nameEnd = xml.search(/[ >]/);
  return `${xml.slice(0, nameEnd)} ${Mark.declaration}="${MARKS}"${xml.slice(nameEnd)}`;
}
