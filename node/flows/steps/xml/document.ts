import { Refusal } from '../../../message/index.ts';
import { type Files, guarded, NO_FILES, trulyDeclared, urlOf } from './guard.ts';
import { library, type Pointer } from './library.ts';

const Parse = {
  entities: 1 << 1,
  defaultAttributes: 1 << 3,
  noNetwork: 1 << 11,
  noCdata: 1 << 14,
  compact: 1 << 16,
  ignoreEncoding: 1 << 21,
  bigLines: 1 << 22,
} as const;
const COMMON = Parse.entities | Parse.noNetwork | Parse.noCdata | Parse.bigLines;

const read = library.func('void *xmlReadMemory(const void *, int, const char *, const char *, int)');
const newContext = library.func('void *xmlNewParserCtxt()');
const readWith = library.func('void *xmlCtxtReadMemory(void *, const void *, int, const char *, const char *, int)');
const freeContext = library.func('void xmlFreeParserCtxt(void *)');
export const freeDocument: (document: Pointer) => void = library.func('void xmlFreeDoc(void *)');
export const rootOf: (document: Pointer) => Pointer = library.func('void *xmlDocGetRootElement(void *)');

/** A parser keeps the names that it has seen, which spares work but must not grow for ever. */
const PARSER_BYTES_MAX = 2 ** 20;

/** An entity's declaration up to a `<` in its text, which may be written as a reference, or as one to `&`. */
const ENTITY_WITH_MARKUP = /<!ENTITY\s[^<>"']*(?:"[^"<]*?|'[^'<]*?)(?:<|&#0*(?:60|38);|&#x0*(?:3c|26);)/i;

let parser: Pointer = newContext();
let parsedBytes = 0;

/** Reads UTF-8, whatever the declaration says. The caller frees the document. */
export function parseMessage(bytes: Buffer): Pointer {
  const failure = 'The body cannot be read as XML';
  // libxml2 would take it for the end, and leave the rest unread.
  if (bytes.includes(0)) throw new Refusal('malformed', `${failure}: it has the character U+0000`);
  // It parses an entity once, and gives its elements the same namespaces wherever it stands.
  if (bytes.includes('<!ENTITY') && bytes.includes('xmlns') && ENTITY_WITH_MARKUP.test(bytes.toString('latin1'))) {
    throw new Refusal('malformed', `${failure}: Namespaces do not reach into an entity's markup; write that out`);
  }
  if (parsedBytes > PARSER_BYTES_MAX) {
    freeContext(parser);
    parser = newContext();
    parsedBytes = 0;
  }
  const before = parsedBytes;
  // After an error, nothing of the parser's state may reach the next message.
  parsedBytes = Number.POSITIVE_INFINITY;
  const options = COMMON | Parse.compact | Parse.ignoreEncoding;
  const parse = (): Pointer | null => readWith(parser, bytes, bytes.length, null, null, options);
  const document = guarded(failure, NO_FILES, parse, freeDocument);
  parsedBytes = before + bytes.length;
  return document;
}

export function fileOf(files: Files, name: string): Buffer {
  const bytes = files.get(name);
  if (!bytes) throw new Refusal('malformed', `The flow has no file ${name}`);
  return bytes;
}

export function parseFile(files: Files, name: string): Pointer {
  const bytes = trulyDeclared(fileOf(files, name));
  const parse = (): Pointer | null => read(bytes, bytes.length, urlOf(name), null, COMMON | Parse.defaultAttributes);
  return guarded(`${name} cannot be read as XML`, files, parse, freeDocument);
}
