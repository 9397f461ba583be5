import type { KeyObject } from 'node:crypto';
import { addressKey } from '../../message/index.ts';
import type { Directory } from '../directory.ts';
import { digest } from '../passwords.ts';
import type { Secret } from '../secret.ts';
import type { Attempt } from './attempt.ts';
import { BoundedMap } from './bounded-map.ts';
import { tokenSubject } from './identity-tokens.ts';
import { type ProvenAccount, SERVICES, type ServiceName } from './proof.ts';
import { LoginRefusal } from './refusal.ts';
import type { Turnstile } from './turnstile.ts';

const JWT = /^eyJ[\w-]+\.eyJ[\w-]+\.[\w-]{300,}$/;
const VERIFIED_MAX = 50_000;
const RECENT_SUBJECTS_MAX = 4096;
const RECENT_TOKENS_MAX = 8;

export interface AccessClaims {
  readonly authID: string;
  readonly exp: number;
}

/** An access token in the role of a password. */
export interface RecentToken extends Secret, AccessClaims {
  readonly password: string;
}

/** The public half of a signing key. */
export interface TrustedKey {
  readonly publicKey: KeyObject;
  /** Set once its private half is gone. No token that it has signed lasts longer. */
  readonly until?: number | undefined;
}

export function isAccessToken(text: string): boolean {
  return JWT.test(text);
}

/** Checks access tokens. It keeps the last activation's public keys, and so needs no database. */
export class AccessTokens {
  /** Grows when all keys are replaced, so that the logins that an earlier one opened can be told. */
  keyNumber = 0;
  /** Undefined until the first activation. */
  private keys: readonly TrustedKey[] | undefined;
  private readonly directory: () => Directory;
  private readonly turnstile: Turnstile;
  private readonly verified = new BoundedMap<AccessClaims>(VERIFIED_MAX);
  private readonly recent = new BoundedMap<readonly RecentToken[]>(RECENT_SUBJECTS_MAX);

  constructor(directory: () => Directory, turnstile: Turnstile) {
    this.directory = directory;
    this.turnstile = turnstile;
  }

  /** If none of the former keys is among them, it forgets all tokens. */
  trust(keys: readonly TrustedKey[]): void {
    const goesOn = this.keys?.some((former) => keys.some(({ publicKey }) => publicKey.equals(former.publicKey)));
    this.keys = keys;
    if (goesOn) return;
    this.keyNumber++;
    this.verified.clear();
    this.recent.clear();
  }

  /** A SCRAM client never sends its password, so the node must know a token to recognise it. */
  issued(subject: string, token: string, { authID, exp }: AccessClaims): void {
    const tokens = [{ password: token, authID, exp }, ...this.recentOf(subject)];
    this.recent.set(addressKey(subject), tokens.slice(0, RECENT_TOKENS_MAX));
  }

  /** Those that have not expired, newest first. */
  recentOf(subject: string): RecentToken[] {
    return (this.recent.get(addressKey(subject)) ?? []).filter(({ exp }) => Date.now() < exp * 1000);
  }

  async check(token: string, service: ServiceName, attempt: Attempt): Promise<ProvenAccount | undefined> {
    const key = digest(token).toString('base64');
    const claims = this.verified.get(key) ?? (await this.verify(token, attempt));
    if (claims && !this.verified.has(key)) this.verified.set(key, claims);
    return claims && this.accountOf(claims, service);
  }

  accountOf({ authID, exp }: AccessClaims, service: ServiceName): ProvenAccount | undefined {
    const directory = this.directory();
    const account = tokenSubject(directory, authID);
    if (!account || Date.now() >= exp * 1000) return undefined;
    if (!(directory.entries.tokens.get(authID)?.services ?? SERVICES).includes(service)) {
      throw new LoginRefusal('hindered', `The token's services_access does not name "${service}"`);
    }
    return { ...account, proof: { method: 'token', id: authID, expiresAt: exp * 1000, keyNumber: this.keyNumber } };
  }

  private async verify(token: string, attempt: Attempt): Promise<AccessClaims | undefined> {
    const { keys, keyNumber } = this;
    if (keys === undefined) {
      throw new LoginRefusal('unavailable', 'The node checks tokens once it has had its database; try again', 1);
    }
    if (keys.length === 0) return undefined;
    const claims = await this.turnstile.run({ origin: attempt.origin, target: '' }, () => claimsOf(token, keys));
    return keyNumber === this.keyNumber ? claims : undefined;
  }
}

async function claimsOf(token: string, keys: readonly TrustedKey[]): Promise<AccessClaims | undefined> {
  const { jwtVerify } = await import('jose');
  const terms = { algorithms: ['RS256'], requiredClaims: ['exp', 'authID'] };
  for (const { publicKey, until = Number.POSITIVE_INFINITY } of keys) {
    const claims = (await jwtVerify<AccessClaims>(token, publicKey, terms).catch(() => undefined))?.payload;
    if (claims) return { authID: claims.authID, exp: Math.min(claims.exp, until / 1000) };
  }
  return undefined;
}
