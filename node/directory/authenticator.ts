import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { availableParallelism } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Account, Directory } from './directory.ts';
import { AccessTokens, isAccessToken } from './login/access-tokens.ts';
import { Attempt } from './login/attempt.ts';
import { Brake } from './login/brake.ts';
import { certificateOf } from './login/certificate.ts';
import { tokenSubject } from './login/identity-tokens.ts';
import { Ldap } from './login/ldap.ts';
import type { LdapSettings } from './login/ldap-session.ts';
import { LocalPasswords } from './login/local-passwords.ts';
import { BY_PASSWORD, nameOfPrincipal, type ProvenAccount, proofOf, type ServiceName } from './login/proof.ts';
import { LoginRefusal } from './login/refusal.ts';
import type { PasswordMechanism } from './login/sasl.ts';
import { Sessions } from './login/sessions.ts';
import { Turnstile } from './login/turnstile.ts';
import { admitsCertificate } from './secret.ts';

/** Leaves a core to delivery, and threads of libuv's four to files, names and imports. */
const HASHES_RUNNING_MAX = availableParallelism() > 2 ? 2 : 1;
const HASHES_WAITING_MAX = 8192;
/** An address's later failures are logged one in a hundred. */
const FAILURES_LOGGED_MAX = 20;

const WRONG_PASSWORD = 'The user name or the password is wrong';
const WRONG_TOKEN = 'The access token is wrong, has expired or has been revoked';
const NO_CREDENTIALS = 'Log in with a user name and a password, an access token or a certificate that an entry allows';

/** The config's keys for logins. */
export interface LoginSettings {
  readonly mechanisms?: readonly PasswordMechanism[] | undefined;
  readonly ldap?: LdapSettings | undefined;
}

/** The logins in use, and a way to cut those that no longer hold. */
export interface OpenLogins {
  accounts(): Account[];
  refresh(): void;
}

/**
 * Decides who a peer is. It lasts as long as the process, so admins can log in while there is no database. The
 * methods that give an account reject with a `LoginRefusal`.
 */
export class Authenticator {
  readonly directory: () => Directory;
  readonly turnstile = new Turnstile(HASHES_RUNNING_MAX, HASHES_WAITING_MAX);
  readonly passwords = new LocalPasswords(this.turnstile);
  readonly brake = new Brake();
  readonly sessions = new Sessions();
  readonly tokens: AccessTokens;
  settings: LoginSettings = {};
  /** Those of the last activation. */
  openLogins: OpenLogins | undefined;
  private readonly log: Logger;
  private ldap: Ldap | undefined;
  private recheckTimer: NodeJS.Timeout | undefined;

  constructor(directory: () => Directory, log: Logger) {
    this.directory = directory;
    this.log = log;
    this.tokens = new AccessTokens(directory, this.turnstile);
  }

  /** Called at the start and at each reload. */
  configure(settings: LoginSettings): void {
    this.settings = settings;
    if (isDeepStrictEqual(settings.ldap, this.ldap?.settings)) return;
    this.close();
    this.ldap = settings.ldap && new Ldap(settings.ldap, this.directory, this.log);
    if (this.ldap) void this.keepRechecking(this.ldap);
  }

  async ofRequest({ headers, socket }: IncomingMessage, service: ServiceName = 'api'): Promise<ProvenAccount> {
    const { authorization = '' } = headers;
    // Many clients ask once with no credentials, and wait for the challenge. That is no failure, whatever they show.
    if (authorization === '' && this.certified(socket)) return this.ofCertificate(socket);
    const [, scheme = '', value = ''] = /^(Basic|Bearer) +(\S+)$/i.exec(authorization) ?? [];
    if (scheme.toLowerCase() === 'bearer') return this.ofToken('', value, socket, service);
    const [, name, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(value, 'base64').toString()) ?? [];
    if (name === undefined || password === undefined) throw new LoginRefusal('wrong', NO_CREDENTIALS);
    return this.ofPassword(name, password, socket, service);
  }

  /** The password may be an access token. */
  async ofPassword(name: string, password: string, socket: Socket, service: ServiceName): Promise<ProvenAccount> {
    if (isAccessToken(password)) return this.ofToken(name, password, socket, service);
    const attempt = new Attempt(socket, name);
    await this.brake.enter(attempt);
    const entry = this.directory().account(name);
    if (!entry || entry.secret.ldap) {
      return this.conclude(attempt, await this.ldap?.check(name, password, entry, attempt));
    }
    const matches = password !== '' && (await this.passwords.matches(entry.secret, password, attempt));
    return this.conclude(attempt, matches ? { ...entry, proof: BY_PASSWORD } : undefined);
  }

  /** `name`, if given, is whom the peer takes itself for. */
  async ofCertificate(socket: Socket, name: string = ''): Promise<ProvenAccount> {
    const certificate = certificateOf(socket);
    if (!certificate) throw new LoginRefusal('wrong', NO_CREDENTIALS);
    const account = this.certified(socket);
    if (account && (name === '' || this.directory().account(name)?.secret === account.secret)) return account;
    const cause = account ? 'is not that of the name that was given' : 'is not one that an entry may log in with';
    return this.refuse(new Attempt(socket, certificate.name), `The certificate of ${certificate.name} ${cause}`);
  }

  /** The account that the peer's certificate would log in. */
  certified(socket: Socket): ProvenAccount | undefined {
    const certificate = certificateOf(socket);
    const account = certificate && this.directory().account(certificate.name);
    if (!certificate || !account || !admitsCertificate(account.secret, certificate.fingerprint)) return undefined;
    return { ...account, proof: { method: 'certificate', id: certificate.fingerprint } };
  }

  /** Whether what an earlier login proved still holds. A connection outlasts the access token that opened it. */
  honours(earlier: Account): boolean {
    const proof = proofOf(earlier);
    if (proof.method === 'ldap' && !this.ldap?.honours(earlier, proof)) return false;
    if (proof.method === 'ldap' && proof.groups) return true;
    if (proof.method === 'token' && proof.keyNumber !== this.tokens.keyNumber) return false;
    const directory = this.directory();
    const account = proof.method === 'token' ? tokenSubject(directory, proof.id) : directory.account(earlier.key);
    if (!account || identity(account) !== identity(earlier)) return false;
    const [now, then] = [account.secret, earlier.secret];
    if (proof.method === 'certificate') return admitsCertificate(now, proof.id);
    return proof.method !== 'password' || (now.password === then.password && now.passwordHash === then.passwordHash);
  }

  /** Ends an attempt that may be a guess with what it has proved, if that still holds. */
  async conclude(attempt: Attempt, account: ProvenAccount | undefined): Promise<ProvenAccount> {
    // Others may have used up the guesses while this one was being checked.
    if (this.brake.isSpent(attempt)) return this.brake.turnAway(attempt);
    if (account) await this.brake.pass(attempt);
    return account && this.honours(account) ? account : this.refuse(attempt);
  }

  /** A name that no entry has may be a password in the wrong field, so it is not logged. */
  async refuse(attempt: Attempt, cause: string = WRONG_PASSWORD): Promise<never> {
    const { delayMs, failures } = this.brake.fail(attempt);
    if (failures <= FAILURES_LOGGED_MAX || failures % 100 === 0) {
      const principal = this.directory().account(attempt.name)?.principal;
      const login = principal && nameOfPrincipal(principal);
      this.log.warn({ peer: attempt.address, login, cause, failures }, 'login failed');
    }
    await this.brake.hold(attempt, delayMs);
    throw new LoginRefusal('wrong', cause);
  }

  close(): void {
    clearTimeout(this.recheckTimer);
    this.ldap = undefined;
  }

  /** Some clients insist on a user name. Any will do but another account's. */
  private async ofToken(name: string, token: string, socket: Socket, service: ServiceName): Promise<ProvenAccount> {
    const attempt = new Attempt(socket, name);
    const account = isAccessToken(token) ? await this.tokens.check(token, service, attempt) : undefined;
    const named = this.directory().account(name);
    const isOwn = account && (!named || named.secret === account.secret);
    return isOwn && this.honours(account) ? account : this.refuse(attempt, WRONG_TOKEN);
  }

  private async keepRechecking(ldap: Ldap): Promise<void> {
    const accounts = [...(this.openLogins?.accounts() ?? []), ...this.sessions.accounts()];
    const proofs = accounts.map(proofOf).filter((proof) => proof.method === 'ldap');
    if (await ldap.recheck(proofs)) this.openLogins?.refresh();
    if (this.ldap !== ldap) return;
    this.recheckTimer = setTimeout(() => void this.keepRechecking(ldap), ldap.settings.recheckMs).unref();
  }
}

function identity({ principal }: Account): string {
  return principal.kind === 'admin' ? JSON.stringify(principal.roles) : `${principal.kind} ${principal.address.key}`;
}
