import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { addressKey } from '../../message/index.ts';
import { socketCause } from '../../socket/index.ts';
import type { SubscriberDefinition } from '../definition.ts';
import type { Account, Directory } from '../directory.ts';
import { digest, hasDigest } from '../passwords.ts';
import type { Grant } from '../rights.ts';
import type { Attempt } from './attempt.ts';
import { BoundedMap } from './bounded-map.ts';
import { LdapSession, type LdapSettings } from './ldap-session.ts';
import { type LdapProof, nameOfPrincipal, type ProvenAccount } from './proof.ts';
import { LoginRefusal } from './refusal.ts';
import { Turnstile } from './turnstile.ts';

const SESSIONS_MAX = 8;
const WAITING_MAX = 1024;
const CACHED_MAX = 50_000;
/** After a server has failed, logins do not queue up behind its timeout. */
const REST_MS = 1000;
const NAME = /^[^\p{C}]{1,255}$/u;

type Finding = Pick<LdapProof, 'name' | 'dn' | 'passwordSetAt' | 'groups'>;

/** Logins that an LDAP server vouches for, under one set of settings. */
export class Ldap {
  readonly settings: LdapSettings;
  private readonly directory: () => Directory;
  private readonly log: Logger;
  private readonly turnstile = new Turnstile(SESSIONS_MAX, WAITING_MAX);
  private readonly cached = new BoundedMap<{ proof: LdapProof; digest: Buffer; until: number }>(CACHED_MAX);
  /** When each server that is down last failed, by its URL. */
  private readonly failedAt = new Map<string, number>();

  constructor(settings: LdapSettings, directory: () => Directory, log: Logger) {
    this.settings = settings;
    this.directory = directory;
    this.log = log;
  }

  /** `entry` is the account that has the name, and leaves its password to LDAP. Without one, groups decide. */
  async check(
    name: string,
    password: string,
    entry: Account | undefined,
    attempt: Attempt,
  ): Promise<ProvenAccount | undefined> {
    if (password === '' || !NAME.test(name) || (!entry && this.settings.groups.length === 0)) return undefined;
    const proof = await this.prove(entry ? ldapNameOf(entry) : name, password, !entry, attempt);
    if (!proof) return undefined;
    if (entry) return { ...entry, proof };
    // No entry's name holds a space, so nothing that belongs to one, now or later, can pass to this person.
    const principal = { kind: 'admin', name: `${proof.name} (LDAP)`, roles: this.rolesOf(proof) } as const;
    const account = { principal, key: addressKey(principal.name), secret: { ldap: true }, proof };
    return this.honours(account, proof) ? account : undefined;
  }

  honours(account: Account, proof: LdapProof): boolean {
    const { principal, key } = account;
    if (proof.lapsed) return false;
    if (proof.groups) {
      const hasSameRoles = principal.kind === 'admin' && isDeepStrictEqual(principal.roles, this.rolesOf(proof));
      return hasSameRoles && !this.directory().account(proof.name);
    }
    const now = this.directory().account(key);
    return now?.secret.ldap === true && ldapNameOf(now) === proof.name;
  }

  /** Marks those that have lapsed, and tells whether any has. One that cannot be checked stands. */
  async recheck(proofs: readonly LdapProof[]): Promise<boolean> {
    const findings = new Map<string, Finding | undefined>();
    for (const proof of proofs) {
      const { name, dn, passwordSetAt, groups } = proof;
      const key = cacheKey(name, Boolean(groups));
      try {
        if (!findings.has(key)) findings.set(key, await this.ask((session) => find(session, name, Boolean(groups))));
      } catch {
        break;
      }
      const now = findings.get(key);
      const keepsGroups = (groups ?? []).every((group) => now?.groups?.includes(group));
      // An earlier time comes from a replica that lags.
      if (now?.dn !== dn || now.passwordSetAt > passwordSetAt || !keepsGroups) proof.lapsed = true;
    }
    const lapsed = new Set(proofs.flatMap(({ id, lapsed }) => (lapsed ? id : [])));
    for (const { proof } of this.cached.values()) if (lapsed.has(proof.id)) proof.lapsed = true;
    return lapsed.size > 0;
  }

  private async prove(
    name: string,
    password: string,
    byGroups: boolean,
    attempt: Attempt,
  ): Promise<LdapProof | undefined> {
    const key = cacheKey(name, byGroups);
    const recall = (): LdapProof | undefined => {
      const known = this.cached.get(key);
      const isFresh = known && !known.proof.lapsed && performance.now() < known.until;
      return isFresh && hasDigest(password, known.digest) ? known.proof : undefined;
    };
    const bind = async (session: LdapSession): Promise<LdapProof | undefined> => {
      const found = await find(session, name, byGroups);
      if (!found || !(await session.accepts(found, password))) return undefined;
      const proof = { ...found, method: 'ldap', id: JSON.stringify(found), lapsed: false } as const;
      this.cached.set(key, { proof, digest: digest(password), until: performance.now() + this.settings.cacheMs });
      return proof;
    };
    // Names that no entry has share a lane, so that a flood of them leaves room for the entries.
    const lane = byGroups && !this.cached.has(key) ? { origin: attempt.origin, target: '' } : attempt;
    return (
      recall() ??
      this.turnstile.run(lane, async () => recall() ?? (attempt.socket.destroyed ? undefined : this.ask(bind)))
    );
  }

  /** Tries the servers that answered last time first. */
  private async ask<Result>(work: (session: LdapSession) => Promise<Result>): Promise<Result> {
    const failedAt = (url: string): number => this.failedAt.get(url) ?? -REST_MS;
    for (const server of this.settings.servers.toSorted((left, right) => failedAt(left.url) - failedAt(right.url))) {
      const { url } = server;
      if (performance.now() - failedAt(url) < REST_MS) continue;
      try {
        const result = await LdapSession.run(this.settings, server, work);
        if (this.failedAt.delete(url)) this.log.info({ url }, 'the LDAP server is back');
        return result;
      } catch (error) {
        const cause = `${(error as Error).name}: ${socketCause(error as Error)}`;
        if (!this.failedAt.has(url)) this.log.warn({ url, cause }, 'the LDAP server cannot be used');
        this.failedAt.set(url, performance.now());
      }
    }
    throw new LoginRefusal('unavailable', "The LDAP server cannot be used now; the node's log has the cause", 1);
  }

  private rolesOf({ groups }: LdapProof): Grant[] {
    return this.settings.groups.flatMap(({ dn, roles }) => (groups?.includes(dn) ? roles : []));
  }
}

async function find(session: LdapSession, name: string, byGroups: boolean): Promise<Finding | undefined> {
  const person = await session.find(name);
  if (!person || !byGroups) return person && { ...person, name, groups: undefined };
  const groups = await session.groupsOf(person);
  return groups.length > 0 ? { ...person, groups } : undefined;
}

function ldapNameOf({ principal, secret }: Account): string {
  return (secret as Partial<SubscriberDefinition>).login ?? nameOfPrincipal(principal);
}

function cacheKey(name: string, byGroups: boolean): string {
  return `${byGroups} ${name}`;
}
