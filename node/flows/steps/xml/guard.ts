import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../../message/index.ts';
import { koffi, library, type Pointer, takeString } from './library.ts';

/** A flow's own files, by their names. */
export type Files = ReadonlyMap<string, Buffer>;

export const NO_FILES: Files = new Map();

/** No such folder is ever opened: it only lets the library resolve one file's name against another's. */
const FOLDER = '/flow/';
const DECLARED_CHARSET = /^(\ufeff?<\?xml\s[^>]*?encoding\s*=\s*["'])[\w.-]+/;
const ERRORS_MAX = 5;
const PRINTED_BYTES_MAX = 1024;
const LEVEL_ERROR = 2;
/** These warnings mean that an entity's text, or the namespace of an element in it, would be left out. */
const LOSSES: readonly number[] = [27, 201];
/** Namespaces are only compared, and those in Cyrillic are common. */
const NAMESPACE_IS_NO_URI = 99;
const ELEMENT_NODE = 1;

const ERROR = koffi.struct({
  domain: 'int',
  code: 'int',
  message: 'const char *',
  level: 'int',
  file: 'const char *',
  line: 'int',
  first: 'void *',
  second: 'void *',
  third: 'void *',
  number: 'int',
  column: 'int',
  context: 'void *',
  node: 'void *',
});

const POINTER_BYTES = koffi.sizeof('void *');
const bufferOf = library.func('void *xmlParserInputBufferCreateMem(const void *, int, int)');
const inputOf = library.func('void *xmlNewIOInputStream(void *, void *, int)');
const duplicate = library.func('void *xmlStrdup(const char *)');
const pathOf = library.func('void *xmlGetNodePath(void *)');
const rewind = library.func('void rewind(void *)');
const flush = library.func('int fflush(void *)');
const tell = library.func('long ftell(void *)');

let readable: Files = NO_FILES;
let errors: string[] = [];

export function urlOf(name: string): string {
  return FOLDER + encodeURI(name);
}

/** A file that was saved as UTF-8, or given as a text, may still declare the charset that it once had. */
export function trulyDeclared(file: Buffer): Buffer {
  return isUtf8(file) ? Buffer.from(file.toString().replace(DECLARED_CHARSET, '$1UTF-8')) : file;
}

function note(error: string): void {
  if (errors.length < ERRORS_MAX) errors.push(error.trim().replaceAll(FOLDER, ''));
}

/** Every entity, DTD, schema, stylesheet and `document()` is asked for here, and nothing is passed on to the system. */
function loadEntity(url: string | null, _id: string | null, context: Pointer): Pointer | null {
  const file = [...readable].find(([name]) => url === urlOf(name) || url === FOLDER + name)?.[1];
  if (!file) {
    note(`${url} may not be read: it is not one of the flow's own files`);
    return null;
  }
  const bytes = trulyDeclared(file);
  const input: Pointer | null = inputOf(context, bufferOf(bytes, bytes.length, 0), 0);
  // The second member of xmlParserInput is its name, which references inside the file are resolved against.
  if (input) koffi.encode(input, POINTER_BYTES, 'void *', duplicate(url));
  return input;
}

function noteError(_context: Pointer | null, error: Pointer): void {
  if (errors.length >= ERRORS_MAX) return;
  const { code, message, level, file, line, node } = koffi.decode(error, ERROR);
  if ((level < LEVEL_ERROR && !LOSSES.includes(code)) || code === NAMESPACE_IS_NO_URI) return;
  const isElement = node && koffi.decode(node, POINTER_BYTES, 'int') === ELEMENT_NODE;
  const place = [file, line > 0 && `line ${line}`, isElement && takeString(pathOf(node))].filter(Boolean).join(', ');
  note(place ? `${place}: ${message}` : String(message));
}

const LOADER = koffi.pointer(koffi.proto('void *xmlExternalEntityLoader(const char *, const char *, void *)'));
const HANDLER = koffi.pointer(koffi.proto('void xmlStructuredErrorFunc(void *, void *)'));
library.func('void xmlInitParser()')();
library.func('void xmlSetExternalEntityLoader(void *)')(koffi.register(loadEntity, LOADER));
library.func('void xmlSetStructuredErrorFunc(void *, void *)')(null, koffi.register(noteError, HANDLER));

// libxslt reports through printf formats, which a callback cannot take. Its own handler prints them into this stream.
const printed: Pointer = koffi.alloc('char', PRINTED_BYTES_MAX);
const stream: Pointer = library.func('void *fmemopen(void *, size_t, const char *)')(printed, PRINTED_BYTES_MAX, 'w');
library.func('void xmlSetGenericErrorFunc(void *, void *)')(stream, null);
library.func('void xsltSetGenericErrorFunc(void *, void *)')(stream, null);

function printedText(): string {
  flush(stream);
  const text = koffi.decode.string(printed, Math.min(Number(tell(stream)), PRINTED_BYTES_MAX - 1));
  return text.replaceAll(FOLDER, '').replaceAll('\0', '').trim().replaceAll('\n', '; ');
}

/**
 * Calls the library with `files` as all that it can read. Refuses with `what` and the library's words if the call
 * gives nothing, or reports an error and carries on; what it gave is then passed to `release`.
 */
export function guarded<Result>(
  what: string,
  files: Files,
  call: () => Result | null | false,
  release?: (result: Result) => void,
): Result {
  readable = files;
  errors = [];
  rewind(stream);
  const result = call();
  readable = NO_FILES;
  if (result && errors.length === 0) return result;
  const causes = [...errors, printedText()].filter(Boolean).join('; ');
  if (result) release?.(result);
  throw new Refusal('malformed', causes ? `${what}: ${causes}` : what);
}
