import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Authenticator } from '../authenticator.ts';
import { Buckets } from '../buckets.ts';
import type { Principal } from '../directory.ts';
import { digest } from '../passwords.ts';
import { Attempt } from './attempt.ts';
import { findIdentityToken, type IdentityToken, tokenSubject } from './identity-tokens.ts';
import { SERVICES } from './proof.ts';
import { LoginRefusal } from './refusal.ts';
import { type KeyedNode, SigningKeys } from './signing-keys.ts';

const REFRESH_MARK = 'token refresh ';
const REFRESH_TOKENS_MAX = 32;
const SWEEP_EVERY_MS = 3_600_000;
const DAY_MS = 86_400_000;

export const ACCESS_LIFETIME_MS = { min: 60_000, default: 300_000, max: 600_000 } as const;
export const REFRESH_LIFETIME_MS = { min: 30 * DAY_MS, default: 30 * DAY_MS, max: 365 * DAY_MS } as const;

export interface TokenPair {
  readonly access_token: string;
  readonly refresh_token: string;
  readonly token_type: 'Bearer';
  readonly expires_in: number;
}

export interface IssuingNode extends KeyedNode {
  hindrance(principal: Principal): string | undefined;
}

interface Refresh {
  /** That of the identity token. */
  readonly id: string;
  readonly expiresAt: number;
}

/** Gives out access and refresh tokens, for one activation. Each answer waits for its commit. */
export class TokenIssuer {
  readonly keys: SigningKeys;
  private readonly node: IssuingNode;
  private readonly authenticator: Authenticator;
  /** By their marks, which hold their digests. */
  private readonly refreshes = new Map<string, Refresh>();
  /** The marks of each identity token, oldest first. */
  private readonly marks = new Buckets<string>();
  private sweepAt = 0;

  constructor(node: IssuingNode, authenticator: Authenticator) {
    this.node = node;
    this.authenticator = authenticator;
    this.keys = new SigningKeys(node, authenticator.tokens, ACCESS_LIFETIME_MS.max);
    const stored = [...node.store.marksUnder<Refresh>(REFRESH_MARK)];
    stored.sort(([, left], [, right]) => left.expiresAt - right.expiresAt);
    for (const [mark, refresh] of stored) this.remember(mark, refresh);
  }

  /** Ends all access tokens, and cuts their connections. Gives the new key's id. */
  async replaceKey(actor: string): Promise<string> {
    const { jwk } = await this.keys.replace(actor);
    this.authenticator.openLogins?.refresh();
    return jwk.kid;
  }

  /** Rejects with a `LoginRefusal`. */
  async exchange(identityToken: string, socket: Socket): Promise<TokenPair> {
    const attempt = new Attempt(socket, '');
    const pair = await this.issue(() => findIdentityToken(this.node.directory, identityToken));
    return pair ?? this.authenticator.refuse(attempt, 'The identity token is wrong, or has been deleted');
  }

  /** Rejects with a `LoginRefusal`. */
  async refresh(refreshToken: string, socket: Socket): Promise<TokenPair> {
    const attempt = new Attempt(socket, '');
    const mark = markOf(refreshToken);
    const find = (): IdentityToken | undefined => this.identityOf(this.refreshes.get(mark));
    const pair = await this.issue(find, mark);
    return pair ?? this.authenticator.refuse(attempt, 'The refresh token is wrong, spent, expired or revoked');
  }

  private async issue(find: () => IdentityToken | undefined, spent?: string): Promise<TokenPair | undefined> {
    const { store, directory } = this.node;
    const entry = find();
    const subject = entry && tokenSubject(directory, entry.id);
    if (!entry || !subject) return undefined;
    const hindrance = this.node.hindrance(subject.principal);
    if (hindrance) throw new LoginRefusal('hindered', hindrance);
    const lifetimeSeconds = Math.floor((entry.accessLifetimeMs ?? ACCESS_LIFETIME_MS.default) / 1000);
    const { token, exp } = await this.sign(entry, lifetimeSeconds);
    // Nothing waits between this check and the spending, so of several who race, one wins.
    if (!find()) return undefined;
    if (spent) this.drop(spent);
    const refreshToken = this.grant(entry);
    await store.guard(store.committer.flushed());
    this.authenticator.tokens.issued(entry.subject, token, { authID: entry.id, exp });
    return { access_token: token, refresh_token: refreshToken, token_type: 'Bearer', expires_in: lifetimeSeconds };
  }

  private async sign(entry: IdentityToken, lifetimeSeconds: number): Promise<{ token: string; exp: number }> {
    const [{ SignJWT }, { privateKey, jwk }] = await Promise.all([import('jose'), this.keys.current()]);
    return this.authenticator.turnstile.run({ origin: entry.subject, target: entry.id }, async () => {
      const iat = Math.floor(Date.now() / 1000);
      const exp = iat + lifetimeSeconds;
      const own = { iss: this.node.directory.node.text, sub: entry.subject, iat, exp, authID: entry.id };
      const jwt = new SignJWT({ ...entry.claims, ...own, services_access: entry.services ?? SERVICES });
      return { token: await jwt.setProtectedHeader({ alg: 'RS256', typ: 'JWT', kid: jwk.kid }).sign(privateKey), exp };
    });
  }

  private identityOf(refresh: Refresh | undefined): IdentityToken | undefined {
    return refresh && Date.now() < refresh.expiresAt ? this.node.directory.entries.tokens.get(refresh.id) : undefined;
  }

  private grant({ id, refreshLifetimeMs = REFRESH_LIFETIME_MS.default }: IdentityToken): string {
    if (Date.now() >= this.sweepAt) {
      this.sweepAt = Date.now() + SWEEP_EVERY_MS;
      for (const [mark, refresh] of this.refreshes) if (!this.identityOf(refresh)) this.drop(mark);
    }
    const token = randomUUID();
    const refresh = { id, expiresAt: Date.now() + refreshLifetimeMs };
    this.remember(markOf(token), refresh);
    const marks = this.marks.get(id);
    this.node.store.committer.mark(markOf(token), refresh);
    for (const oldest of marks) if (marks.size > REFRESH_TOKENS_MAX) this.drop(oldest);
    return token;
  }

  private remember(mark: string, refresh: Refresh): void {
    this.refreshes.set(mark, refresh);
    this.marks.add(refresh.id, mark);
  }

  private drop(mark: string): void {
    const { id } = this.refreshes.get(mark) as Refresh;
    this.refreshes.delete(mark);
    this.marks.delete(id, mark);
    this.node.store.committer.mark(mark, null);
  }
}

function markOf(refreshToken: string): string {
  return REFRESH_MARK + digest(refreshToken).toString('hex');
}
