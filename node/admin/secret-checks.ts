import type { Broker, ChangeProblem } from '../broker/index.ts';
import { type Change, dials, type Entries, NO_SECRET_KEY, secretsOf } from '../directory/index.ts';

/** The short ones count only as whole words, as an `X-Author` or an `X-Routing-Key` opens nothing. */
const CREDENTIAL =
  /^key$|\b(auth|jwt|pwd|sig)\b|(token|secret|passw(or)?d|credentials?|signature|authori[sz]ation|(api|auth|access|subscription) ?key)\b/;

/** The secrets that the database would get in a readable form. One that is stored already may stay. */
export function* secretProblems({ directory, vault }: Broker, changes: readonly Change[]): Iterable<ChangeProblem> {
  for (const [index, { collection, key, entry }] of changes.entries()) {
    if (!entry || !dials(collection)) continue;
    const before = secretsOf(directory.entries[collection].get(key) ?? {});
    for (const [field, value] of Object.entries(secretsOf(entry) ?? {})) {
      if (!vault.hasKey && value !== before?.[field])
        yield { index, kind: 'invalid', path: [field], text: NO_SECRET_KEY };
    }
    if (collection !== 'services') continue;
    const stored = new Set(openValues(directory.entries.services.get(key)).map(String));
    for (const open of openValues(entry)) {
      const [field, name] = open;
      if (!suggestsCredential(name) || stored.has(String(open))) continue;
      const remedy = 'give it as "token" with "tokenHeader", or list the service in the config';
      const text = `${name} looks like a credential, and would be stored unencrypted; ${remedy}`;
      yield { index, kind: 'invalid', path: [field], text };
    }
  }
}

/** What a service sends with every call, and the vault does not cover. */
function openValues({ url, headers = {} }: Entries['services'] = {}): [field: string, name: string, value: string][] {
  const pairs = { url: url === undefined ? [] : [...new URL(url).searchParams], headers: Object.entries(headers) };
  return Object.entries(pairs).flatMap(([field, each]) =>
    each.map<[string, string, string]>((pair) => [field, ...pair]),
  );
}

function suggestsCredential(name: string): boolean {
  return CREDENTIAL.test(name.replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z]+/g, ' ').toLowerCase());
}
