import { randomBytes } from 'node:crypto';
import { hmac } from '../passwords.ts';
import { BoundedMap } from './bounded-map.ts';

export const DEBT_MAX = 1000;
const REPAID_EVERY_MS = 1000;
const FORGET_AFTER_MS = 60_000;
const DORMANT_AFTER_MS = 5000;
const COUNTS_MAX = 20_000;
const SLOTS = 2 ** 18;

/** Failures by key, in bounded memory. */
export class Tally {
  private readonly counts = new BoundedMap<{ count: number; at: number; readonly slot: number }>(COUNTS_MAX);
  /** When each debt will be repaid. Keys share slots by a secret hash, so a flood of other keys erases none. */
  private readonly repaidAt = new Float64Array(SLOTS);
  private readonly hashKey = randomBytes(32);

  /** Gives how many the key has had since its last quiet minute. */
  add(key: string): number {
    const now = performance.now();
    const known = this.recent(key, FORGET_AFTER_MS);
    const slot = known?.slot ?? hmac(this.hashKey, key).readUInt32BE() % SLOTS;
    const count = (known?.count ?? 0) + 1;
    const repaidAt = Math.max(this.repaidAt[slot] as number, now) + REPAID_EVERY_MS;
    this.repaidAt[slot] = Math.min(repaidAt, now + DEBT_MAX * REPAID_EVERY_MS);
    this.counts.set(key, { count, at: now, slot });
    return count;
  }

  /** The failures beyond one a second. Once they stop, the debt lies dormant until the next failure. */
  debt(key: string): number {
    const known = this.recent(key, DORMANT_AFTER_MS);
    return known ? Math.ceil(((this.repaidAt[known.slot] as number) - performance.now()) / REPAID_EVERY_MS) : 0;
  }

  private recent(key: string, withinMs: number): { count: number; slot: number } | undefined {
    const known = this.counts.get(key);
    return known && performance.now() - known.at < withinMs ? known : undefined;
  }
}
