import { timingSafeEqual } from 'node:crypto';
import {
  deriveVerifier,
  digest,
  hasDigest,
  parseVerifier,
  prepared,
  type Salting,
  type Verifier,
} from '../passwords.ts';
import type { Secret } from '../secret.ts';
import type { Attempt } from './attempt.ts';
import type { Turnstile } from './turnstile.ts';

/** Checks the passwords that the node itself keeps. What it remembers goes with the entry. */
export class LocalPasswords {
  private readonly turnstile: Turnstile;
  private readonly digests = new WeakMap<Secret, Buffer>();
  private readonly verifiers = new WeakMap<Secret, Verifier>();

  constructor(turnstile: Turnstile) {
    this.turnstile = turnstile;
  }

  /** Once a password has matched, neither it nor a wrong one is hashed again. */
  async matches(secret: Secret, offered: string, attempt: Attempt): Promise<boolean> {
    const recalled = this.recall(secret, offered);
    const verifier = recalled === undefined && parseVerifier(secret.passwordHash);
    if (!verifier) return recalled ?? false;
    return this.turnstile.run(attempt, async () => {
      if (attempt.socket.destroyed || this.digests.has(secret)) return this.recall(secret, offered) ?? false;
      const matches = timingSafeEqual((await deriveVerifier(offered, verifier)).storedKey, verifier.storedKey);
      if (matches) this.digests.set(secret, digest(prepared(offered)));
      return matches;
    });
  }

  /** For SCRAM. That of a plain password is worked out at its first use. */
  async verifier(secret: Secret, salting: Salting, attempt: Attempt): Promise<Verifier | undefined> {
    const { password, passwordHash } = secret;
    if (password === undefined) return parseVerifier(passwordHash);
    const known = (): Verifier | undefined => {
      const verifier = this.verifiers.get(secret);
      return verifier?.salt.equals(salting.salt) && verifier.iterations === salting.iterations ? verifier : undefined;
    };
    return (
      known() ??
      this.turnstile.run(attempt, async () => {
        const verifier = known() ?? (await deriveVerifier(password, salting));
        this.verifiers.set(secret, verifier);
        return verifier;
      })
    );
  }

  private recall(secret: Secret, offered: string): boolean | undefined {
    const known = secret.password === undefined ? this.digests.get(secret) : digest(prepared(secret.password));
    return known && hasDigest(prepared(offered), known);
  }
}
