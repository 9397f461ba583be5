import { resolve } from 'node:path';
import { z } from 'zod';
import type { LdapSettings } from '../directory/index.ts';
import type { Problem } from '../notation/index.ts';
import { isLoopback, parseDuration } from '../notation/index.ts';
import { flag, scalar, section } from '../notation/shapes.ts';
import { roles } from './roles-schema.ts';

const URLS_MAX = 8;
const GROUPS_MAX = 100;
const TIMEOUT_MS_MAX = 10_000;
const CACHE_MS_MAX = 3_600_000;

const url = z
  .string()
  .refine(
    (text) => /^ldaps?:\/\/[^/@?#]+\/?$/.test(text) && URL.canParse(text),
    'write ldaps://host:636 or ldap://host:389, with no login or path',
  );
const dn = z.string().regex(/^\P{Cc}+$/u, 'write a distinguished name, such as "ou=people,dc=example,dc=org"');

function filter(...placeholders: string[]): z.ZodString {
  const wanted = placeholders.map((name) => `{${name}}`);
  return z
    .string()
    .refine(
      (text) => /^\(.*\)$/s.test(text) && text.split('(').length === text.split(')').length,
      'write a filter in balanced brackets, such as "(uid={name})"',
    )
    .refine((text) => wanted.some((each) => text.includes(each)), `it would fit everyone; use ${wanted.join(' or ')}`);
}

export const ldapSchema = section({
  urls: z.array(url).min(1, 'give at least one URL').max(URLS_MAX, `give at most ${URLS_MAX}`),
  startTls: flag.optional(),
  ca: z.string().min(1, 'it is empty; name a PEM file').optional(),
  allowPlaintext: flag.optional(),
  bind: section({ dn, password: z.string().min(1, 'it is empty, which would bind anonymously') }).optional(),
  base: dn,
  userFilter: filter('name').default('(uid={name})'),
  nameAttribute: z
    .string()
    .regex(/^[a-z][a-z\d-]*$/i, 'name an attribute, such as uid')
    .default('uid'),
  memberFilter: filter('dn', 'name').default('(|(member={dn})(uniqueMember={dn})(memberUid={name}))'),
  groups: z
    .array(section({ dn, roles: roles.min(1, 'it is empty; give a role, or remove the group') }))
    .max(GROUPS_MAX, `give at most ${GROUPS_MAX}`)
    .default([]),
  timeout: scalar((text) => parseDuration(text, 100, TIMEOUT_MS_MAX)).default(3000),
  cache: scalar((text) => parseDuration(text, 0, CACHE_MS_MAX)).default(60_000),
  recheck: scalar((text) => parseDuration(text, 100)).default(60_000),
});

type LdapKeys = z.output<typeof ldapSchema>;

export function toLdapSettings(keys: LdapKeys, folder: string): LdapSettings {
  const { urls, ca, bind, base, userFilter, nameAttribute, memberFilter, groups } = keys;
  return {
    servers: urls.map((url) => ({ url, startTls: startsTls(url, keys) })),
    ca: ca && resolve(folder, ca),
    ...{ bind, base, userFilter, nameAttribute, memberFilter, groups },
    timeoutMs: keys.timeout,
    cacheMs: keys.cache,
    recheckMs: keys.recheck,
  };
}

export function* checkLdap(keys: LdapKeys): Iterable<Problem> {
  for (const [index, url] of keys.urls.entries()) {
    if (url.startsWith('ldaps:') || startsTls(url, keys) || isLocal(url) || keys.allowPlaintext) continue;
    const remedy = 'use ldaps:// or "startTls: true", or accept that with "allowPlaintext: true"';
    yield { path: ['ldap', 'urls', index], text: `passwords would cross the network in the clear; ${remedy}` };
  }
}

function startsTls(url: string, { startTls, ca }: LdapKeys): boolean {
  return url.startsWith('ldap:') && (startTls ?? (ca !== undefined || !isLocal(url)));
}

function isLocal(url: string): boolean {
  return isLoopback({ host: new URL(url).hostname.replace(/^\[|\]$/g, ''), port: 0 });
}
