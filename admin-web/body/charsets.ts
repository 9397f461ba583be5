// biome-ignore lint/style/noRestrictedImports: browsers know no EBCDIC, and these tables are plain data
import { IBM_037, IBM_500, IBM_880, IBM_1025, ISO_8859_1 } from '../../node/message/code-page-tables.ts';

/** A browser takes ISO-8859-1 for windows-1252, so that has a table too. */
const TABLES = new Map([
  ['IBM037', IBM_037],
  ['IBM500', IBM_500],
  ['IBM880', IBM_880],
  ['IBM1025', IBM_1025],
  ['ISO-8859-1', ISO_8859_1],
]);

export const CHARSETS = ['UTF-8', 'windows-1251', 'IBM866', 'KOI8-R', ...TABLES.keys(), 'UTF-16BE', 'UTF-16LE', 'GBK'];

const ALIASES: Record<string, string> = {
  '819': 'ISO-8859-1',
  '1200': 'UTF-16BE',
  '1208': 'UTF-8',
  UTF16: 'UTF-16BE',
  GB2312: 'GBK',
};

/** `cp866`, `IBM-866` and `866` are one. */
function keyOf(name: string): string {
  return name
    .toUpperCase()
    .replace(/[-_]/g, '')
    .replace(/^X?(IBM|CP|WINDOWS)0*/, '');
}

export function charsetOf(contentType = ''): string {
  const key = keyOf(/charset="?([\w-]+)/i.exec(contentType)?.[1] ?? '');
  return ALIASES[key] ?? CHARSETS.find((name) => keyOf(name) === key) ?? 'UTF-8';
}

/** A byte that has no character shows as U+FFFD. */
export function decode(bytes: Uint8Array, charset: string): string {
  const table = TABLES.get(charset);
  if (!table) return new TextDecoder(charset).decode(bytes);
  return Array.from(bytes, (byte) => table[byte]).join('');
}
