import { z } from 'zod';
import { isPasswordHash, type LoginSettings, type Secret } from '../../directory/index.ts';
import type { KeyPath, Problem } from './problem.ts';
import type { ConfigFile } from './schema.ts';

export const password = z
  .string()
  .min(1, 'it is empty; there is no login without a password')
  .regex(/^\P{Cc}*$/u, 'it holds a line break or another control character; remove that');

/** The keys of an entry that say how it logs in. */
export const secretKeys = {
  password: password.optional(),
  passwordHash: z
    .string()
    .refine(isPasswordHash, 'write a verifier as PostgreSQL does: SCRAM-SHA-256$iterations:salt$storedKey:serverKey')
    .optional(),
};

/** The config's own keys for logins. */
export const loginKeys = {};

/** `folder` is the config's own. */
export function toLoginSettings(_file: ConfigFile, _folder: string): LoginSettings | undefined {
  return undefined;
}

export function* checkLogins(file: ConfigFile): Iterable<Problem> {
  for (const list of ['children', 'admins', 'subscribers'] as const) {
    for (const [index, entry] of file[list].entries()) yield* checkSecret(entry, [list, index]);
  }
}

/** Whoever is reached by STDP or MQ needs no password, and then has no other way in. */
export function* checkSecret(
  entry: Secret & { readonly stdp?: unknown; readonly mq?: unknown },
  path: KeyPath,
): Iterable<Problem> {
  const { password, passwordHash, stdp, mq } = entry;
  if (password === undefined && passwordHash === undefined && !stdp && !mq) {
    const text = 'it is missing, and there is no default; give a password, in quotes, or a passwordHash';
    yield { path: [...path, 'password'], text };
  } else if (password !== undefined && passwordHash !== undefined) {
    yield { path: [...path, 'passwordHash'], text: 'keep either "password" or "passwordHash"' };
  }
}
