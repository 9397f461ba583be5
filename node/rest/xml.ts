import type { XmlElement } from 'libxml2-wasm';
import { badRequest } from './errors.ts';

export const XML_BYTES_MAX = 2 ** 16;

/** Kept, as each `import()` resolves the name anew, and SOAP parses twice for a request. */
let library: typeof import('libxml2-wasm') | undefined;

export function escaped(text: string): string {
  return text.replace(/[<>&"\r\n\t]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** `content` is markup already. An attribute without a value is left out. */
export function element(name: string, content: string, attributes: Record<string, string | undefined> = {}): string {
  const written = Object.entries(attributes).map(([key, text]) =>
    text === undefined ? '' : ` ${key}="${escaped(text)}"`,
  );
  return `<${name}${written.join('')}${content === '' ? '/>' : `>${content}</${name}>`}`;
}

/** The document is freed when `read` returns. A DTD is refused, and with it every entity. */
export async function readXml<Result>(bytes: Buffer, read: (root: XmlElement) => Result): Promise<Result> {
  library ??= await import('libxml2-wasm');
  const { ParseOption, XmlDocument } = library;
  let document: InstanceType<typeof XmlDocument>;
  try {
    document = XmlDocument.fromBuffer(bytes, { option: ParseOption.XML_PARSE_NO_XXE | ParseOption.XML_PARSE_NONET });
  } catch (error) {
    throw badRequest(`The body is not well-formed XML: ${(error as Error).message.split('\n')[0]}`);
  }
  try {
    if (document.dtd) throw badRequest('The XML may not have a DOCTYPE');
    return read(document.root);
  } finally {
    document.dispose();
  }
}
