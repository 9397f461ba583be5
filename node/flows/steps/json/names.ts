/** The namespace of the marks that tell what plain XML cannot say about JSON, and the prefix that it always has. */
export const MARKS = 'urn:aos2:json';
export const Mark = {
  declaration: 'xmlns:json',
  wrapper: 'json:document',
  type: 'json:type',
  array: 'json:array',
  literals: 'json:literals',
} as const;
export const TEXT = '#text';
export const CONTENT = '#content';

/** NameStartChar and NameChar of XML 1.0, without the colon. */
const START = String.raw`A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\u02FF\u0370-\u037D\u037F-\u1FFF\u200C\u200D\u2070-\u218F\u2C00-\u2FEF\u3001-\uD7FF\uF900-\uFDCF\uFDF0-\uFFFD`;
const FORBIDDEN = new RegExp(
  String.raw`^[^${START}]|[^${START}\d.\xB7\u0300-\u036F\u203F\u2040-]|_(?=x(?:[\dA-F]{4}|_|$))`,
  'g',
);
const ESCAPE = /_x([\dA-F]{4})_/g;
const EMPTY = '_x_';

/** As SQL/XML does it: a character that a name may not hold becomes `_xHHHH_`. */
export function xmlName(key: string): string {
  const escaped = (char: string): string => `_x${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return key === '' ? EMPTY : key.replace(FORBIDDEN, escaped);
}

export function jsonKey(name: string): string {
  if (!name.includes('_x')) return name;
  const colon = name.indexOf(':') + 1;
  const local = name.slice(colon);
  const unescaped = (_: string, code: string): string => String.fromCharCode(Number.parseInt(code, 16));
  return name.slice(0, colon) + (local === EMPTY ? '' : local.replace(ESCAPE, unescaped));
}
