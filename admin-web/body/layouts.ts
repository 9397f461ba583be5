/** These only move white space. To parse and print would round long numbers, and fail on a body that is cut. */

export type View = 'text' | 'json' | 'xml' | 'telegram' | 'hex';

const BYTES_PER_LINE = 16;
/** Deeper nesting is indented no further, which bounds the text. */
const DEPTH_MAX = 20;
const JSON_TOKEN = /"(?:[^"\\]|\\[\s\S]?)*"?|\{\}|\[\]|[{}[\],:]|[^\s"{}[\],:]+/g;
const XML_TOKEN = /<!--[\s\S]*?(?:-->|$)|<!\[CDATA\[[\s\S]*?(?:\]\]>|$)|<(?:"[^"]*"?|'[^']*'?|[^"'>])*>?|[^<]+/g;

const newLine = (depth: number): string => `\n${'  '.repeat(Math.max(Math.min(depth, DEPTH_MAX), 0))}`;

/** The view beside text and hex that fits a text's beginning. */
export function structureOf(text: string): View | undefined {
  const start = text.trimStart();
  if (start.startsWith('(:')) return 'telegram';
  if (/^<[?!\p{L}_]/u.test(start)) return 'xml';
  return /^(\{\s*["}]|\[\s*[\d"{[\]tfn-])/.test(start) ? 'json' : undefined;
}

/** Control characters become their pictures. U+0085 ends a line in EBCDIC. */
export function visible(text: string): string {
  return text
    .replace(/\r?\n|\u0085/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, (control) =>
      control < ' ' ? String.fromCharCode(0x2400 + control.charCodeAt(0)) : '\ufffd',
    );
}

export function layOutJson(text: string): string {
  let depth = 0;
  const parts = (text.match(JSON_TOKEN) ?? []).map((token) => {
    if (token === '{' || token === '[') return token + newLine(++depth);
    if (token === '}' || token === ']') return newLine(--depth) + token;
    if (token === ',') return token + newLine(depth);
    return token === ':' ? ': ' : token;
  });
  return parts.join('');
}

export function layOutXml(text: string): string {
  let depth = 0;
  let previous: 'opening' | 'text' | 'other' = 'other';
  const parts = (text.match(XML_TOKEN) ?? []).map((token) => {
    if (token.trim() === '') return '';
    const before = previous;
    if (!token.startsWith('<') || token.startsWith('<![CDATA[')) {
      previous = 'text';
      return token;
    }
    const isOpening = !/^<[/?!]/.test(token) && !token.endsWith('/>');
    previous = isOpening ? 'opening' : 'other';
    if (!token.startsWith('</')) return newLine(isOpening ? depth++ : depth) + token;
    depth--;
    return before === 'other' ? newLine(depth) + token : token;
  });
  return parts.join('').trimStart();
}

/** A numbered line for each phrase, with its fields set apart. */
export function layOutTelegram(text: string): string {
  const phrases = text
    .trim()
    .replace(/^\(:|:\)$/g, '')
    .split(':');
  return phrases
    .map((phrase, place) => `${String(place).padStart(3)}  ${phrase.trim().split(/\s+/).join(' │ ')}`)
    .join('\n');
}

/** `characters` reads a line's bytes for the margin. */
export function layOutHex(bytes: Uint8Array, characters: (line: Uint8Array) => string): string {
  const lines = Array.from({ length: Math.ceil(bytes.length / BYTES_PER_LINE) }, (_, place) => {
    const line = bytes.subarray(place * BYTES_PER_LINE, (place + 1) * BYTES_PER_LINE);
    const hex = Array.from(line, (byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const offset = (place * BYTES_PER_LINE).toString(16).padStart(6, '0');
    return `${offset}  ${hex.padEnd(3 * BYTES_PER_LINE)} ${characters(line).replace(/[\p{C}\ufffd]/gu, '.')}`;
  });
  return lines.join('\n');
}
