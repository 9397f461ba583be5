import { createHash, randomBytes } from 'node:crypto';
import type { ProvenAccount } from './proof.ts';
import { LoginRefusal } from './refusal.ts';

export const SESSION_IDLE_MS = 30 * 60_000;
export const SESSION_LIFETIME_MS = 12 * 3_600_000;
export const ACCOUNT_SESSIONS_MAX = 16;
/** For each kind of account, so that subscribers cannot keep the admins out. */
const SESSIONS_MAX = 20_000;

interface Session {
  readonly account: ProvenAccount;
  readonly endsAt: number;
  usedAt: number;
}

type Held = readonly [hash: string, session: Session];

/** The logins of browsers. They are kept in memory, so a restart ends them. */
export class Sessions {
  /** By the hash of the secret, so that the time of a look-up tells nothing. */
  private readonly sessions = new Map<string, Session>();
  private readonly now: () => number;
  private readonly sessionsMax: number;

  constructor(now: () => number = Date.now, sessionsMax: number = SESSIONS_MAX) {
    this.now = now;
    this.sessionsMax = sessionsMax;
  }

  /** Gives the secret. A session too many ends the idlest of its account, or at a full node of whoever has most. */
  open(account: ProvenAccount): string {
    const { proof, principal, key } = account;
    this.keepOnly(() => true);
    const alike = [...this.sessions].filter(([, other]) => other.account.principal.kind === principal.kind);
    const own = alike.filter(([, other]) => other.account.key === key);
    if (own.length >= ACCOUNT_SESSIONS_MAX) this.endIdlest(own);
    else if (alike.length >= this.sessionsMax) {
      const most = largestShare(alike);
      if (most.length === 1) {
        throw new LoginRefusal('unavailable', `The node has ${this.sessionsMax} sessions already; try again later`, 60);
      }
      this.endIdlest(most);
    }
    const secret = randomBytes(32).toString('base64url');
    const usedAt = this.now();
    const endsAt = Math.min(usedAt + SESSION_LIFETIME_MS, proof.method === 'token' ? proof.expiresAt : Infinity);
    this.sessions.set(hashOf(secret), { account, endsAt, usedAt });
    return secret;
  }

  use(secret: string): ProvenAccount | undefined {
    const session = this.sessions.get(hashOf(secret));
    if (!session || this.hasExpired(session)) return undefined;
    session.usedAt = this.now();
    return session.account;
  }

  end(secret: string): void {
    this.sessions.delete(hashOf(secret));
  }

  /** Ends the others for good, so that lifting a suspension brings none back. */
  keepOnly(holds: (account: ProvenAccount) => boolean): void {
    for (const [hash, session] of this.sessions) {
      if (this.hasExpired(session) || !holds(session.account)) this.sessions.delete(hash);
    }
  }

  accounts(): ProvenAccount[] {
    return [...this.sessions.values()].flatMap((session) => (this.hasExpired(session) ? [] : session.account));
  }

  private endIdlest(held: readonly Held[]): void {
    const [hash] = held.reduce((idlest, other) => (other[1].usedAt < idlest[1].usedAt ? other : idlest));
    this.sessions.delete(hash);
  }

  private hasExpired({ endsAt, usedAt }: Session): boolean {
    return this.now() >= Math.min(endsAt, usedAt + SESSION_IDLE_MS);
  }
}

/** The sessions of whoever has most, with those of its sub-subscribers. */
function largestShare(held: readonly Held[]): Held[] {
  const shares = new Map<string, Held[]>();
  for (const each of held) {
    const { account } = each[1];
    const key = (account.secret as { createdBy?: string }).createdBy ?? account.key;
    if (!shares.get(key)?.push(each)) shares.set(key, [each]);
  }
  return [...shares.values()].reduce((most, share) => (share.length > most.length ? share : most));
}

function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('base64');
}
