import { Refusal } from '../../../message/index.ts';
import { freeDocument, parseMessage } from './document.ts';
import { guarded, NO_FILES } from './guard.ts';
import { koffi, library, type Pointer, takeString } from './library.ts';
import { elementText, NodeType, typeOf } from './tree.ts';

const newContext = library.func('void *xmlXPathNewContext(void *)');
const declare = library.func('int xmlXPathRegisterNs(void *, const char *, const char *)');
const keepObjects = library.func('int xmlXPathContextSetCache(void *, int, int, int)');
const compile = library.func('void *xmlXPathCtxtCompile(void *, const char *)');
const evaluate = library.func('void *xmlXPathCompiledEval(void *, void *)');
const decide = library.func('int xmlXPathCompiledEvalToBoolean(void *, void *)');
const textOf = library.func('void *xmlXPathCastToString(void *)');
const freeResult = library.func('void xmlXPathFreeObject(void *)');

const NODE_SET = 1;
const RESULT = koffi.struct({ kind: 'int', nodes: 'void *' });
const NODES = koffi.struct({ count: 'int', room: 'int', items: 'void *' });
const POINTER = koffi.pointer('void');
const POINTER_BYTES = koffi.sizeof(POINTER);
const LITERAL = /"[^"]*"|'[^']*'/g;
const PREFIX = /([\p{L}_][\p{L}\p{N}_.-]*):(?=[\p{L}_*])/gu;

/** A compiled XPath 1.0 expression. */
export class XPath {
  readonly #context: Pointer = newContext(null);
  readonly #compiled: Pointer;
  readonly #failure: string;

  constructor(source: string, namespaces: Readonly<Record<string, string>> = {}) {
    this.#failure = `The XPath ${source} failed`;
    // The library would notice only at a message that comes as far as the prefix.
    for (const [, prefix = ''] of source.replace(LITERAL, '').matchAll(PREFIX)) {
      if (prefix === 'xml' || Object.hasOwn(namespaces, prefix)) continue;
      throw new Refusal('malformed', `The XPath ${source} uses the prefix ${prefix}; add it to namespaces`);
    }
    for (const [prefix, uri] of Object.entries(namespaces)) declare(this.#context, prefix, uri);
    keepObjects(this.#context, 1, -1, 0);
    this.#compiled = guarded(`The XPath ${source} is not valid`, NO_FILES, () => compile(this.#context, source));
    // A trial finds most unknown functions and variables.
    const trial = parseMessage(Buffer.from('<trial/>'));
    try {
      this.test(trial);
    } finally {
      freeDocument(trial);
    }
  }

  test(document: Pointer): boolean {
    this.#enter(document);
    return guarded(this.#failure, NO_FILES, () => decide(this.#compiled, this.#context) + 1) === 2;
  }

  /** Of several nodes, the text of the first; undefined for none. */
  value(document: Pointer): string | undefined {
    return this.#with(document, (result) => {
      const { kind, nodes } = koffi.decode(result, RESULT);
      return kind === NODE_SET && (!nodes || koffi.decode.int(nodes) === 0) ? undefined : takeString(textOf(result));
    });
  }

  /** Each selected element as a document. */
  elements(document: Pointer): string[] {
    return this.#with(document, (result) => {
      const { kind, nodes } = koffi.decode(result, RESULT);
      const { count, items } = kind === NODE_SET && nodes ? koffi.decode(nodes, NODES) : { count: 0, items: null };
      const selected = Array.from(
        { length: count },
        (_, at): Pointer => koffi.decode(items, at * POINTER_BYTES, 'void *'),
      );
      if (kind !== NODE_SET || selected.some((node) => typeOf(node) !== NodeType.element)) {
        throw new Refusal('malformed', `${this.#failure}: it must select elements`);
      }
      return selected.map(elementText);
    });
  }

  /** The first two members of xmlXPathContext are its document and its node. */
  #enter(document: Pointer): void {
    koffi.encode(this.#context, 0, POINTER, document);
    koffi.encode(this.#context, POINTER_BYTES, POINTER, document);
  }

  #with<Value>(document: Pointer, use: (result: Pointer) => Value): Value {
    this.#enter(document);
    const result = guarded<Pointer>(this.#failure, NO_FILES, () => evaluate(this.#compiled, this.#context), freeResult);
    try {
      return use(result);
    } finally {
      freeResult(result);
    }
  }
}
