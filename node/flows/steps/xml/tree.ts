import { freeDocument } from './document.ts';
import { copyMemory, koffi, library, outOfMemory, type Pointer, takeBytes } from './library.ts';

export const NodeType = { element: 1, text: 3 } as const;

const newDocument = library.func('void *xmlNewDoc(const char *)');
const copyNode = library.func('void *xmlDocCopyNode(void *, void *, int)');
const setRoot = library.func('void *xmlDocSetRootElement(void *, void *)');
const declare = library.func('void *xmlNewNs(void *, const char *, const char *)');
const dump = library.func('void xmlDocDumpMemoryEnc(void *, _Out_ void **, _Out_ int *, const char *)');

/** The members of xmlNode and xmlNs, counted in pointers. An attribute is like a node as far as `namespace`. */
const Node = {
  type: 1,
  name: 2,
  children: 3,
  parent: 5,
  next: 6,
  namespace: 9,
  content: 10,
  attributes: 11,
  declarations: 12,
};
const Namespace = { next: 0, uri: 2, prefix: 3 };
const POINTER_BYTES = koffi.sizeof('void *');
const NO_ATTRIBUTES: ReadonlyMap<string, string> = new Map();

const words = new (POINTER_BYTES === 8 ? BigUint64Array : Uint32Array)(Node.declarations + 1);
const integers = new Int32Array(words.buffer);

/** Copies a struct as far as its member `last`, until the next call. Koffi takes ten times as long to decode one. */
function load(struct: Pointer, last: number): void {
  copyMemory(words, struct, (last + 1) * POINTER_BYTES);
}

const member = (place: number): Pointer => BigInt(words[place] as Pointer | number);
const loadedType = (): number => integers[(Node.type * POINTER_BYTES) / 4] as number;
const stringAt = (text: Pointer): string => (text ? koffi.decode.string(text) : '');

export function typeOf(node: Pointer): number {
  load(node, Node.type);
  return loadedType();
}

/** Names are written with their prefixes, and namespace declarations are among the attributes. */
export interface Element {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
  readonly content: readonly (Element | string)[];
}

function* declarationsFrom(first: Pointer): Iterable<readonly [prefix: string, uri: string]> {
  for (let at = first; at; ) {
    load(at, Namespace.prefix);
    at = member(Namespace.next);
    yield [stringAt(member(Namespace.prefix)), stringAt(member(Namespace.uri))];
  }
}

class TreeReader {
  /** A document keeps each name once. */
  readonly #names = new Map<Pointer, string>();

  /** The one that is loaded. */
  element(): Element {
    const [children, first, declared] = [member(Node.children), member(Node.attributes), member(Node.declarations)];
    const name = this.#qualified();
    const attributes = first || declared ? this.#attributes(first, declared) : NO_ATTRIBUTES;
    return { name, attributes, content: this.#content(children) };
  }

  #attributes(first: Pointer, declarations: Pointer): Map<string, string> {
    const attributes = new Map<string, string>();
    for (const [prefix, uri] of declarationsFrom(declarations))
      attributes.set(prefix ? `xmlns:${prefix}` : 'xmlns', uri);
    for (let at = first; at; ) {
      load(at, Node.namespace);
      at = member(Node.next);
      const children = member(Node.children);
      attributes.set(this.#qualified(), this.#content(children).join(''));
    }
    return attributes;
  }

  /** Comments and processing instructions are passed over. */
  #content(first: Pointer): (Element | string)[] {
    const content: (Element | string)[] = [];
    for (let at = first; at; ) {
      load(at, Node.declarations);
      at = member(Node.next);
      const type = loadedType();
      if (type === NodeType.element) content.push(this.element());
      else if (type === NodeType.text) {
        const before = typeof content.at(-1) === 'string' ? (content.pop() as string) : '';
        content.push(before + stringAt(member(Node.content)));
      }
    }
    return content;
  }

  /** Of the node that is loaded, which it may replace. */
  #qualified(): string {
    const name = this.#name(member(Node.name));
    const namespace = member(Node.namespace);
    if (!namespace) return name;
    load(namespace, Namespace.prefix);
    const prefix = this.#name(member(Namespace.prefix));
    return prefix ? `${prefix}:${name}` : name;
  }

  #name(text: Pointer): string {
    let name = this.#names.get(text);
    if (name === undefined) {
      name = stringAt(text);
      this.#names.set(text, name);
    }
    return name;
  }
}

export function readElement(element: Pointer): Element {
  load(element, Node.declarations);
  return new TreeReader().element();
}

/** An element as a document of its own, with all namespaces in scope, as a value such as `xsi:type` may use one. */
export function elementText(element: Pointer): string {
  const document: Pointer = newDocument('1.0');
  const copy: Pointer = copyNode(element, document, 1);
  setRoot(document, copy);
  for (let at = element; typeOf(at) === NodeType.element; ) {
    load(at, Node.declarations);
    at = member(Node.parent);
    // A prefix that the copy has already is left alone, so the nearest declaration holds.
    for (const [prefix, uri] of declarationsFrom(member(Node.declarations))) declare(copy, uri, prefix || null);
  }
  const memory: [Pointer | null] = [null];
  const length: [number] = [0];
  dump(document, memory, length, 'UTF-8');
  freeDocument(document);
  if (!memory[0]) throw outOfMemory();
  return takeBytes(memory[0], length[0]).toString().trimEnd();
}
