import type Koffi from 'koffi';
import { Refusal } from '../../../message/index.ts';

export type Pointer = bigint;

export const koffi: typeof Koffi = await import('koffi').then(
  (loaded) => loaded.default,
  (error: Error) => {
    const remedy = 'Run npm ci on this machine, without --omit=optional';
    throw new Refusal('not-supported', `XML steps need koffi and its binary: ${error.message}. ${remedy}`);
  },
);

const FILE = process.platform === 'darwin' ? 'libexslt.0.dylib' : 'libexslt.so.0';

/** Symbols are also found in a library's dependencies, so this gives the libxslt, libxml2 and libc that go with it. */
function load(): ReturnType<typeof koffi.load> {
  try {
    return koffi.load(FILE);
  } catch (error) {
    const remedy = 'Install the package libxslt1.1 (Debian, Ubuntu, Astra) or libxslt (others)';
    throw new Refusal('not-supported', `XML steps need libxslt: ${(error as Error).message}. ${remedy}`);
  }
}

// libxslt allows templates to nest 3,000 deep, which takes the stack that a C program would have.
koffi.config({ sync_stack_size: 8 * 2 ** 20 });

export const library: ReturnType<typeof koffi.load> = load();

const freeAt: Pointer = koffi.decode(library.symbol('xmlFree'), 'void *');
const FREE = koffi.proto('void xmlFreeFunc(void *)');

export function free(memory: Pointer): void {
  koffi.call(freeAt, FREE, memory);
}

/** Copies a string that the library allocated for its caller, and frees it. */
export function takeString(memory: Pointer | null): string {
  if (!memory) throw outOfMemory();
  const text = koffi.decode.string(memory);
  free(memory);
  return text;
}

/** As `takeString`. A library that has nothing to give allocates nothing. */
export function takeBytes(memory: Pointer | null, length: number): Buffer {
  if (!memory) return Buffer.alloc(0);
  const bytes = Buffer.allocUnsafe(length);
  copyMemory(bytes, memory, length);
  free(memory);
  return bytes;
}

export const copyMemory: (to: ArrayBufferView, from: Pointer, bytes: number) => void = library.func(
  'void memcpy(void *, const void *, size_t)',
);

export function outOfMemory(): Refusal {
  return new Refusal('limit-exceeded', 'libxml2 ran out of memory');
}
