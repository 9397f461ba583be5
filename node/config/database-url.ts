import type pg from 'pg';
import { isLoopback } from '../notation/index.ts';

const HOSTS_MAX = 16;
/** The options by which the driver turns TLS on or off. */
const TLS_CHOICES = ['sslmode', 'ssl', 'sslrootcert', 'sslcert', 'sslkey'];
/** It ignores any other value of PGSSLMODE. */
const TLS_MODES = ['disable', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];

/** Each host of a URL in libpq's form, such as postgres://user@one:5432,two:5432/name. Throws if it is none. */
export function hostsOf(text: string): pg.ClientConfig[] {
  const { start, hosts, rest } = partsOf(text);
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

/** Throws for a sound URL that would cross the network without TLS, unless that was asked for. */
export function refusePlaintext(text: string): void {
  const { hosts, rest } = partsOf(text);
  const query = new URL(`postgres://localhost${rest}`).searchParams;
  if (TLS_MODES.includes(process.env.PGSSLMODE ?? '') || TLS_CHOICES.some((name) => query.get(name))) return;
  const far = hosts
    .map((host) => query.get('host') || host.replace(/:\d*$/, '').replace(/^\[|\]$/g, '') || process.env.PGHOST)
    .find((host) => host && !/^(\/|%2f)/i.test(host) && !isLoopback({ host, port: 0 }));
  if (!far) return;
  const remedy = 'add ?sslmode=verify-full, or ?sslmode=disable if that is meant';
  throw new Error(`${far} is beyond loopback, and messages would cross the network to it in the clear; ${remedy}`);
}

function partsOf(text: string): { start: string; hosts: string[]; rest: string } {
  const [, start = '', list, rest = ''] = /^(postgres(?:ql)?:\/\/(?:[^/?#]*@)?)([^/?#]*)(.*)$/s.exec(text) ?? [];
  return { start, hosts: list?.split(',') ?? [], rest };
}
