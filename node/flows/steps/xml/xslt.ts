import { freeDocument, parseFile } from './document.ts';
import { type Files, guarded } from './guard.ts';
import { koffi, library, type Pointer, takeBytes, takeString } from './library.ts';
import { typeOf } from './tree.ts';

const compile = library.func('void *xsltParseStylesheetDoc(void *)');
const newRun = library.func('void *xsltNewTransformContext(void *, void *)');
const setParameter = library.func('int xsltQuoteOneUserParam(void *, const char *, const char *)');
const apply = library.func('void *xsltApplyStylesheetUser(void *, void *, void *, void *, void *, void *)');
const freeRun = library.func('void xsltFreeTransformContext(void *)');
const save = library.func('int xsltSaveResultToString(_Out_ void **, _Out_ int *, void *, void *)');
const textIn = library.func('void *xmlNodeGetContent(void *)');
const nextImport = library.func('void *xsltNextImport(void *)');

const Right = { writeFile: 2, createFolder: 3, readNetwork: 4, writeNetwork: 5 } as const;
const HTML_DOCUMENT = 13;

// Reading files is left to the guard's loader, which knows only the flow's own.
const rights: Pointer = library.func('void *xsltNewSecurityPrefs()')();
const setRight = library.func('int xsltSetSecurityPrefs(void *, int, void *)');
for (const right of Object.values(Right)) setRight(rights, right, library.symbol('xsltSecurityForbid'));
library.func('void xsltSetDefaultSecurityPrefs(void *)')(rights);
library.func('void exsltRegisterAll()')();

/** The start of xsltStylesheet, whose `xsl:output` no function gives. */
const STYLESHEET = koffi.struct({
  /** From `parent` to `keys`, with `stripAll` padded to the size of a pointer. */
  before: koffi.array('void *', 24),
  method: 'const char *',
  methodUri: 'void *',
  version: 'void *',
  encoding: 'const char *',
  omitDeclaration: 'int',
  decimalFormat: 'void *',
  standalone: 'int',
  publicId: 'void *',
  systemId: 'void *',
  indent: 'int',
  mediaType: 'const char *',
});

export interface Output {
  /** A string for the method `text`, where libxslt would write a character that does not fit as `&#21271;`. */
  readonly content: Buffer | string;
  readonly mediaType: string;
}

/** A compiled XSLT 1.0 stylesheet, with EXSLT. */
export class Stylesheet {
  readonly #files: Files;
  readonly #failure: string;
  readonly #compiled: Pointer;
  readonly #output: { method?: string; encoding?: string; mediaType?: string } = {};

  constructor(files: Files, name: string) {
    this.#files = files;
    this.#failure = `${name} failed`;
    const source = parseFile(files, name);
    this.#compiled = guarded(`${name} is not a valid stylesheet`, files, () => compile(source));
    for (let sheet: Pointer | null = this.#compiled; sheet; sheet = nextImport(sheet)) {
      const stated = koffi.decode(sheet, STYLESHEET);
      for (const key of ['method', 'encoding', 'mediaType'] as const) this.#output[key] ??= stated[key] ?? undefined;
    }
  }

  get charset(): string {
    return this.#output.encoding ?? 'UTF-8';
  }

  /** Parameters are strings, never expressions. `xsl:strip-space` and keys leave their marks on the document. */
  transform(document: Pointer, parameters: Iterable<readonly [string, string]>): Output {
    const run: Pointer = newRun(this.#compiled, document);
    const work = (): Pointer | null => {
      for (const [name, value] of parameters) if (setParameter(run, name, value) !== 0) return null;
      return apply(this.#compiled, document, null, null, null, run);
    };
    let result: Pointer | undefined;
    try {
      result = guarded(this.#failure, this.#files, work, freeDocument);
      return this.#written(result);
    } finally {
      if (result) freeDocument(result);
      freeRun(run);
    }
  }

  #written(result: Pointer): Output {
    const { method, mediaType } = this.#output;
    if (method === 'text') return { content: takeString(textIn(result)), mediaType: mediaType ?? 'text/plain' };
    const memory: [Pointer | null] = [null];
    const length: [number] = [0];
    guarded(this.#failure, this.#files, () => save(memory, length, result, this.#compiled) === 0);
    const implied = typeOf(result) === HTML_DOCUMENT ? 'text/html' : 'application/xml';
    return { content: takeBytes(memory[0], length[0]), mediaType: mediaType ?? implied };
  }
}
