import type { Entries } from '../directory/index.ts';

/** The short ones count only as whole words, as an `X-Author` or an `X-Routing-Key` opens nothing. */
const CREDENTIAL =
  /^key$|\b(auth|jwt|pwd|sig)\b|(token|secret|passw(or)?d|credentials?|signature|authori[sz]ation|(api|auth|access|subscription) ?key)\b/;
const MASK = '***';

type Service = Entries['services'];

/** The query parameters and fixed headers whose names suggest a credential. The vault does not cover them. */
export function openCredentials({ url, headers = {} }: Service): Record<'url' | 'headers', string[]> {
  const parameters = url === undefined ? [] : [...new URL(url).searchParams.keys()];
  return { url: parameters.filter(suggestsCredential), headers: Object.keys(headers).filter(suggestsCredential) };
}

/** The service as it may be shown. */
export function withMaskedCredentials(service: Service): Service {
  const names = openCredentials(service);
  const masked = { ...service };
  for (const name of names.headers) masked.headers = { ...masked.headers, [name]: MASK };
  if (names.url.length === 0) return masked;
  const url = new URL(service.url as string);
  for (const name of names.url) url.searchParams.set(name, MASK);
  return { ...masked, url: url.href };
}

function suggestsCredential(name: string): boolean {
  return CREDENTIAL.test(name.replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z]+/g, ' ').toLowerCase());
}
