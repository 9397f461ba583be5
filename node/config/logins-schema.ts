import { z } from 'zod';
import { canLogIn, isPasswordHash, type LoginSettings, PASSWORD_MECHANISMS, type Secret } from '../directory/index.ts';
import type { KeyPath, Problem } from '../notation/index.ts';
import { flag, scalar, section } from '../notation/shapes.ts';
import { checkLdap, ldapSchema, toLdapSettings } from './ldap-schema.ts';
import type { ConfigFile } from './schema.ts';

const FINGERPRINTS_MAX = 16;

export const password = z
  .string()
  .min(1, 'it is empty; there is no login without a password')
  .regex(/^\P{Cc}*$/u, 'it holds a line break or another control character; remove that')
  .regex(/^[^\uFFFD]*$/, 'it is not UTF-8 text, so its letters would be lost; give it in UTF-8');

/** The keys of an entry that say how it logs in. */
export const secretKeys = {
  password: password.optional(),
  passwordHash: z
    .string()
    .refine(isPasswordHash, 'write a verifier as PostgreSQL does: SCRAM-SHA-256$iterations:salt$storedKey:serverKey')
    .optional(),
  ldap: flag.optional(),
  certificate: flag.optional(),
  fingerprints: z
    .array(scalar(parseFingerprint))
    .min(1, 'it is empty, so no certificate would do; remove "certificate" too')
    .max(FINGERPRINTS_MAX, `give at most ${FINGERPRINTS_MAX}`)
    .optional(),
};

/** The config's own keys for logins. */
export const loginKeys = {
  sasl: section({
    mechanisms: z.array(z.enum(PASSWORD_MECHANISMS)).min(1, 'it is empty; name at least one'),
  }).optional(),
  ldap: ldapSchema.optional(),
};

/** `folder` is the config's own. */
export function toLoginSettings({ sasl, ldap }: ConfigFile, folder: string): LoginSettings | undefined {
  return (sasl || ldap) && { mechanisms: sasl?.mechanisms, ldap: ldap && toLdapSettings(ldap, folder) };
}

export function* checkLogins(file: ConfigFile): Iterable<Problem> {
  if (file.ldap) yield* checkLdap(file.ldap);
  for (const list of ['children', 'admins', 'subscribers'] as const) {
    for (const [index, entry] of file[list].entries()) {
      yield* checkSecret(entry, [list, index]);
      if (entry.ldap && !file.ldap)
        yield { path: [list, index, 'ldap'], text: 'it needs the section "ldap"; add that' };
    }
  }
}

/** Whoever is reached by STDP or MQ needs no password, and then has no other way in. */
export function* checkSecret(
  entry: Secret & { readonly stdp?: unknown; readonly mq?: unknown },
  path: KeyPath,
): Iterable<Problem> {
  const { password, passwordHash, ldap, certificate, fingerprints, stdp, mq } = entry;
  if (fingerprints && !certificate) {
    yield { path: [...path, 'fingerprints'], text: 'they count only with "certificate: true"; add that' };
  } else if (!canLogIn(entry) && !stdp && !mq) {
    const text = 'it is missing, and there is no default; give a password, in quotes, or a passwordHash';
    yield { path: [...path, 'password'], text };
  } else if (password !== undefined && passwordHash !== undefined) {
    yield { path: [...path, 'passwordHash'], text: 'keep either "password" or "passwordHash"' };
  } else if (ldap && (password ?? passwordHash)) {
    yield { path: [...path, 'ldap'], text: 'keep either "ldap" or a password' };
  }
}

/** Gives it as OpenSSL writes it. */
function parseFingerprint(text: string): string {
  const digits = text.replaceAll(':', '').toUpperCase();
  if (/^[\dA-F]{64}$/.test(digits)) return digits.replace(/(..)(?=.)/g, '$1:');
  throw new Error('write the 64 hex digits that "openssl x509 -noout -fingerprint -sha256 -in FILE" prints');
}
