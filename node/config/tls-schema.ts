import { resolve } from 'node:path';
import { z } from 'zod';
import { section } from '../notation/shapes.ts';
import type { TlsFiles } from '../socket/index.ts';
import { hasCertificate, LISTENERS, type Listening } from './settings.ts';

const file = z
  .string()
  .min(1, 'it is empty; name a file')
  .regex(/^(?!.*-----BEGIN)\P{Cc}*$/u, "give the name of a file, and not the file's text")
  .optional();

export const tlsSchema = section({ cert: file, key: file, pkcs12: file, password: z.string().optional(), ca: file });

export const plainSchema = z.array(z.enum(LISTENERS));

/** `folder` is the config's own. Links in the paths are left unresolved, as their targets may change. */
export function toTlsFiles({ password, ...paths }: z.output<typeof tlsSchema>, folder: string): TlsFiles {
  const resolved = Object.entries(paths).map(([key, path]) => [key, path && resolve(folder, path)]);
  return { ...Object.fromEntries(resolved), password };
}

/** With a certificate, all but those that are left plain. */
export function tlsListenersOf(files: TlsFiles | undefined, plain: readonly Listening[] = []): Listening[] | undefined {
  const secured = LISTENERS.filter((name) => !plain.includes(name));
  return hasCertificate(files) && secured.length > 0 ? secured : undefined;
}
