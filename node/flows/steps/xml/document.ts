import { Refusal } from '../../../message/index.ts';
import { type Files, guarded, NO_FILES, urlOf } from './guard.ts';
import { koffi, library, outOfMemory, type Pointer, takeBytes } from './library.ts';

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

export const NodeType = { element: 1, text: 3 } as const;

const read = library.func('void *xmlReadMemory(const void *, int, const char *, const char *, int)');
const newContext = library.func('void *xmlNewParserCtxt()');
const readWith = library.func('void *xmlCtxtReadMemory(void *, const void *, int, const char *, const char *, int)');
const freeContext = library.func('void xmlFreeParserCtxt(void *)');
const newDocument = library.func('void *xmlNewDoc(const char *)');
const copyNode = library.func('void *xmlDocCopyNode(void *, void *, int)');
const setRoot = library.func('void *xmlDocSetRootElement(void *, void *)');
const declare = library.func('void *xmlNewNs(void *, const char *, const char *)');
const dump = library.func('void xmlDocDumpMemoryEnc(void *, _Out_ void **, _Out_ int *, const char *)');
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
  const bytes = fileOf(files, name);
  const parse = (): Pointer | null => read(bytes, bytes.length, urlOf(name), null, COMMON | Parse.defaultAttributes);
  return guarded(`${name} cannot be read as XML`, files, parse, freeDocument);
}

/** An element as a document of its own, with all namespaces in scope, as a value such as `xsi:type` may use one. */
export function elementText(element: Pointer): string {
  const document: Pointer = newDocument('1.0');
  const copy: Pointer = copyNode(element, document, 1);
  setRoot(document, copy);
  for (let at = element; typeOf(at) === NodeType.element; at = koffi.decode(at, NODE).parent) {
    // A prefix that the copy has already is left alone, so the nearest declaration holds.
    for (const { prefix, uri } of declarationsOf(koffi.decode(at, ELEMENT))) declare(copy, uri, prefix);
  }
  const memory: [Pointer | null] = [null];
  const length: [number] = [0];
  dump(document, memory, length, 'UTF-8');
  freeDocument(document);
  if (!memory[0]) throw outOfMemory();
  return takeBytes(memory[0], length[0]).toString().trimEnd();
}

/** The members that all kinds of node begin with. */
const LINKS = {
  own: 'void *',
  type: 'int',
  name: 'const char *',
  children: 'void *',
  last: 'void *',
  parent: 'void *',
  next: 'void *',
  previous: 'void *',
  document: 'void *',
  namespace: 'void *',
};
const NODE = koffi.struct(LINKS);
const ELEMENT = koffi.struct({ ...LINKS, content: 'void *', attributes: 'void *', declarations: 'void *' });
const NAMESPACE = koffi.struct({ next: 'void *', type: 'int', uri: 'const char *', prefix: 'const char *' });
const TYPE_AT = koffi.offsetof(NODE, 'type');
const CONTENT_AT = koffi.offsetof(ELEMENT, 'content');

export function typeOf(node: Pointer): number {
  return koffi.decode(node, TYPE_AT, 'int');
}

/** Names are written with their prefixes, and namespace declarations are among the attributes. */
export interface Element {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
  readonly content: readonly (Element | string)[];
}

function* declarationsOf(element: { declarations: Pointer | null }): Iterable<{ prefix: string | null; uri: string }> {
  for (let at = element.declarations; at; ) {
    const { prefix, uri, next } = koffi.decode(at, NAMESPACE);
    yield { prefix, uri: uri ?? '' };
    at = next;
  }
}

function qualified({ name, namespace }: { name: string; namespace: Pointer | null }): string {
  const prefix = namespace && koffi.decode(namespace, NAMESPACE).prefix;
  return prefix ? `${prefix}:${name}` : name;
}

/** Comments and processing instructions are passed over. */
function contentFrom(first: Pointer | null): (Element | string)[] {
  const content: (Element | string)[] = [];
  for (let at = first; at; ) {
    const { type, next } = koffi.decode(at, NODE);
    if (type === NodeType.element) content.push(readElement(at));
    else if (type === NodeType.text) {
      const before = typeof content.at(-1) === 'string' ? (content.pop() as string) : '';
      content.push(before + koffi.decode(at, CONTENT_AT, 'const char *'));
    }
    at = next;
  }
  return content;
}

export function readElement(pointer: Pointer): Element {
  const element = koffi.decode(pointer, ELEMENT);
  const attributes = new Map<string, string>();
  for (const { prefix, uri } of declarationsOf(element)) attributes.set(prefix ? `xmlns:${prefix}` : 'xmlns', uri);
  for (let at = element.attributes; at; ) {
    const attribute = koffi.decode(at, NODE);
    attributes.set(qualified(attribute), contentFrom(attribute.children).join(''));
    at = attribute.next;
  }
  return { name: qualified(element), attributes, content: contentFrom(element.children) };
}
