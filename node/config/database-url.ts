import type pg from 'pg';

const HOSTS_MAX = 16;

/** Each host of a URL in libpq's form, such as postgres://user@one:5432,two:5432/name. Throws if it is none. */
export function hostsOf(text: string): pg.ClientConfig[] {
  const [, start = '', list, rest = ''] = /^(postgres(?:ql)?:\/\/(?:[^/?#]*@)?)([^/?#]*)(.*)$/s.exec(text) ?? [];
  const hosts = list?.split(',') ?? [];
  // The driver takes a user with no host, for a socket named in the query; the URL standard does not.
  const isSound = (host: string): boolean => URL.canParse(start + (host || 'localhost') + rest);
  if (hosts.length === 0 || !hosts.every(isSound)) {
    throw new Error('write postgres://user:password@host:5432/name, percent-encoding any of /?#@ in the password');
  }
  const query = new URL(`postgres://localhost${rest}`).searchParams;
  const named = ['host', 'port'].flatMap((name) => query.getAll(name));
  if (hosts.length > 1 ? hosts.includes('') || named.length > 0 : named.some((value) => value.includes(','))) {
    throw new Error('list several hosts before the path, as in postgres://user:password@one:5432,two:5432/name');
  }
  if (hosts.length > HOSTS_MAX) throw new Error(`list at most ${HOSTS_MAX} hosts`);
  return hosts.map((host) => ({ connectionString: start + host + rest }));
}
