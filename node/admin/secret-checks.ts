import type { Broker, ChangeProblem } from '../broker/index.ts';
import { type Change, dials, NO_SECRET_KEY, secretsOf } from '../directory/index.ts';
import { openCredentials } from './open-credentials.ts';

/** The secrets that the database would get in a readable form. One that the vault has already may stay. */
export function* secretProblems({ directory, vault }: Broker, changes: readonly Change[]): Iterable<ChangeProblem> {
  for (const [index, { collection, key, entry }] of changes.entries()) {
    if (!entry || !dials(collection)) continue;
    const before = secretsOf(directory.entries[collection].get(key) ?? {});
    for (const [field, value] of Object.entries(secretsOf(entry) ?? {})) {
      if (!vault.hasKey && value !== before?.[field])
        yield { index, kind: 'invalid', path: [field], text: NO_SECRET_KEY };
    }
    if (collection !== 'services') continue;
    const remedy = 'give it as "token" with "tokenHeader", or list the service in the config';
    for (const [field, names] of Object.entries(openCredentials(entry))) {
      for (const name of names) {
        const text = `${name} looks like a credential, and would be stored unencrypted; ${remedy}`;
        yield { index, kind: 'invalid', path: [field], text };
      }
    }
  }
}
