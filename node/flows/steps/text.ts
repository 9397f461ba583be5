import { charsetIn, isTyped, JMS_KIND, utf8Text } from '../../message/index.ts';
import type { Message } from '../message.ts';
import { type Charset, charset, UTF8 } from './charsets.ts';

/** Its groups are what precedes the encoding's name, and the name. */
export const DECLARATION = /^(<\?xml\s+version\s*=\s*["'][\d.]+["'])(?:\s+encoding\s*=\s*["']([\w.-]+)["'])?/;
const DECLARATION_BYTES_MAX = 1024;

export const XML = 'application/xml';
export const JSON_TYPE = 'application/json';

/** The body as it was sent, unless it was sent as a string. */
export function dataOf({ body }: Message): Buffer | undefined {
  return body.kind === 'text' || body.kind === 'bytes' ? body.bytes : undefined;
}

/** What the message says of its data, which goes before an XML declaration. A JMS text is in UTF-8. */
function statedCharset({ head, body }: Message): Charset | undefined {
  const name = charsetIn(head.contentType);
  if (name) return charset(name);
  return body.kind === 'text' && head.annotations.has(JMS_KIND) ? UTF8 : undefined;
}

/** By the byte order mark or the XML declaration, as in appendix F of XML 1.0. */
function ownCharset(data: Buffer): Charset {
  const start = data.length < 4 ? 0 : data.readUInt32BE(0);
  if (start >>> 16 === 0xfffe || start === 0x3c003f00) return charset('utf-16le');
  if (start >>> 16 === 0xfeff || start === 0x003c003f) return charset('utf-16be');
  // `<?xm` in ASCII and in EBCDIC.
  if (start !== 0x3c3f786d && start !== 0x4c6fa794) return UTF8;
  const head = charset(start === 0x3c3f786d ? 'latin1' : 'ibm037').decode(data.subarray(0, DECLARATION_BYTES_MAX));
  return charset(DECLARATION.exec(head)?.[2] ?? 'utf-8');
}

/** `assumed` is the charset of data whose content type names none. */
export function charsetOf(message: Message, data: Buffer, assumed?: Charset): Charset {
  return statedCharset(message) ?? assumed ?? ownCharset(data);
}

export function textOf(message: Message, assumed?: Charset): string {
  const data = dataOf(message);
  if (!data) return message.text();
  const text = charsetOf(message, data, assumed).decode(data);
  return text.startsWith('\ufeff') ? text.slice(1) : text;
}

export function mediaTypeOf({ head }: Message): string | undefined {
  return head.contentType?.split(';')[0]?.trim();
}

/** A string stays a string, and data stays data. JMS clients would read a text in any other charset as UTF-8. */
export function withData(message: Message, bytes: Buffer, mediaType: string, written: Charset): Message {
  if (!dataOf(message)) return message.withBody({ kind: 'text', text: written.decode(bytes) }, mediaType);
  const contentType = `${mediaType}; charset=${written.name}`;
  const isText = message.body.kind === 'text' && written === UTF8;
  return message.withBody(isText ? utf8Text(bytes) : { kind: 'bytes', bytes }, contentType);
}

/** As `withData`, in UTF-8. */
export function withText(message: Message, text: string, mediaType: string): Message {
  const isWellFormed = (text as string & { isWellFormed(): boolean }).isWellFormed();
  if (isWellFormed && !dataOf(message)) return message.withBody({ kind: 'text', text }, mediaType);
  // The code page's check is slow, but names the place.
  return withData(message, isWellFormed ? Buffer.from(text) : UTF8.encode(text), mediaType, UTF8);
}

/** An XML declaration that names the charset in which the text is about to be written. */
export function redeclared(text: string, written: Charset): string {
  return text.replace(DECLARATION, `$1 encoding="${written.name}"`);
}

/** The properties that JSON can hold. A number that a double cannot hold is a string. */
export function propertiesOf({ head }: Message): Record<string, string | number | boolean> {
  const entries = [...head.properties].flatMap(([name, stored]) => {
    const value: unknown = isTyped(stored) ? stored.value : stored;
    if (typeof value === 'bigint') return [[name, Number.isSafeInteger(Number(value)) ? Number(value) : String(value)]];
    return typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value) ? [[name, value]] : [];
  });
  return Object.fromEntries(entries);
}
