import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { CCSIDS, type CodePage, codePage, Refusal } from '../../message/index.ts';

export type Charset = Omit<CodePage, 'ccsid'>;

const known = new Map<string, Charset>();

const ALIASES: ReadonlyMap<string, number> = new Map([
  ['utf8', 1208],
  ['latin1', 819],
  ['iso8859-1', 819],
]);

function ccsidOf(name: string): number | undefined {
  const number = Number(/^(?:cp|ibm-?|windows-)?(\d{1,5})$/.exec(name)?.[1]);
  return CCSIDS.find((ccsid) => ccsid === number || codePage(ccsid).name.toLowerCase() === name);
}

/** Node.js 20 reads windows-1252 as ISO-8859-1, unless it is streaming. */
function decodeWith(decoder: TextDecoder, bytes: Buffer): string {
  return decoder.decode(bytes, { stream: decoder.encoding === 'windows-1252' });
}

/** The codes of one byte, and of two if the first is no character by itself. GB2312 is the middle of GBK. */
function codesOf(name: string): Map<string, Buffer> {
  const decoder = new TextDecoder(name);
  const codes = new Map<string, Buffer>();
  const add = (...code: number[]): boolean => {
    const character = decodeWith(decoder, Buffer.from(code));
    const isValid = character.length === 1 && !/[\ufffd\p{Co}]/u.test(character);
    if (isValid && !codes.has(character)) codes.set(character, Buffer.from(code));
    return isValid;
  };
  const isNarrow = name === 'gb2312';
  for (let lead = 0; lead < (name.endsWith('ascii') ? 0x80 : 0x100); lead++) {
    if ((isNarrow && lead >= 0x80 && (lead < 0xa1 || lead > 0xf7)) || add(lead)) continue;
    for (let trail = isNarrow ? 0xa1 : 0x40; trail < 0xff; trail++) add(lead, trail);
  }
  return codes;
}

/** One of those that Node.js can read. It is written by looking each character up. */
function standard(name: string): Charset {
  const isSevenBit = name.endsWith('ascii');
  let decoder: TextDecoder;
  try {
    decoder = new TextDecoder(name, { fatal: true });
    // Like a browser, the decoder takes some names for the wider charsets of Windows.
    const windows = /^windows-(\d+)/.exec(decoder.encoding)?.[1];
    if (windows && !name.endsWith(windows) && !isSevenBit) throw new RangeError(name);
  } catch {
    throw new Refusal('not-supported', `The charset ${name} is unknown; use a name such as windows-1251 or GB2312`);
  }
  let codes: Map<string, Buffer> | undefined;
  return {
    name: name.toUpperCase(),
    decode(bytes) {
      try {
        if (isSevenBit && !isAscii(bytes)) throw new RangeError(name);
        // RFC 2781: the byte order mark of UTF-16 tells the order.
        return name === 'utf-16' && bytes[0] === 0xfe ? codePage(1200).decode(bytes) : decodeWith(decoder, bytes);
      } catch {
        throw new Refusal('malformed', `The body is not valid in ${name}`);
      }
    },
    encode(text) {
      if (decoder.encoding === 'utf-16le') return Buffer.from(name === 'utf-16le' ? text : `\ufeff${text}`, 'utf16le');
      codes ??= codesOf(name);
      const bytes = Buffer.allocUnsafe(2 * text.length);
      let end = 0;
      for (let at = 0; at < text.length; at++) {
        const code = codes.get(text.charAt(at));
        if (!code) {
          const character = JSON.stringify(String.fromCodePoint(text.codePointAt(at) as number));
          throw new Refusal('malformed', `${name} lacks the character ${character} at position ${at + 1}`);
        }
        for (const byte of code) bytes[end++] = byte;
      }
      return bytes.subarray(0, end);
    },
  };
}

export const UTF8: Charset = codePage(1208);

/** By a name or a CCSID. Both directions are exact, or refuse. */
export function charset(label: string): Charset {
  const name = label.trim().toLowerCase();
  let found = known.get(name);
  if (!found) {
    const ccsid = ALIASES.get(name) ?? ccsidOf(name);
    found = ccsid === undefined ? standard(name) : codePage(ccsid);
    known.set(name, found);
  }
  return found;
}
