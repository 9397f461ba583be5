import type { Socket } from 'node:net';
import type { Attempt } from './attempt.ts';
import { BoundedMap } from './bounded-map.ts';
import { LoginRefusal } from './refusal.ts';
import { DEBT_MAX, Tally } from './tally.ts';

/** Also hides whether a hash was worked out, and so whether the name exists. */
const DELAY_MS_MIN = 100;
const DELAY_MS_MAX = 2000;
/** An address may stand for many honest peers, and a name may be tried by many strangers. */
const SHARED_FAILURES_PER_STEP = 8;
/** A client that waits for each answer runs up less. */
const SUSPECT_DEBT = 16;
const FAMILIAR_MAX = 100_000;

/**
 * Slows guessing. A stranger that shares the address of a name's owner cannot be told from the owner, so the brake
 * turns attempts away only where the name has never logged in, and elsewhere makes answers wait.
 */
export class Brake {
  private readonly tally = new Tally();
  /** The names that have logged in from each address. */
  private readonly familiar = new BoundedMap<true>(FAMILIAR_MAX);
  /** Whom a connection has proved to be since its last failure. HTTP logs in with every request. */
  private readonly proved = new WeakMap<Socket, string>();
  private readonly held = new WeakSet<Socket>();

  /** Before the work of a check. Without a guess left it waits, and rejects if there is still none. */
  async enter(attempt: Attempt): Promise<void> {
    if (!this.isSpent(attempt)) return;
    await this.hold(attempt, DELAY_MS_MAX);
    if (this.isSpent(attempt)) throw slowed();
  }

  /** Whether the attempt's address has no guess left at the name. */
  isSpent(attempt: Attempt): boolean {
    return !this.familiar.has(attempt.pair) && this.tally.debt(keysOf(attempt).both) >= DEBT_MAX;
  }

  /** Tells nothing of what the check has found. */
  async turnAway(attempt: Attempt): Promise<never> {
    await this.hold(attempt, DELAY_MS_MAX);
    throw slowed();
  }

  /** Counts a failure. Gives its delay, and how many the address has had of late. */
  fail(attempt: Attempt): { delayMs: number; failures: number } {
    const { tally } = this;
    const { both, origin, target } = keysOf(attempt);
    const [own, failures, ofName] = [tally.add(both), tally.add(origin), tally.add(target)];
    const steps = Math.max(own - 1, Math.floor(Math.max(failures, ofName) / SHARED_FAILURES_PER_STEP));
    this.proved.delete(attempt.socket);
    const delayMs = this.isSuspect(attempt) ? DELAY_MS_MAX : Math.min(DELAY_MS_MIN * 2 ** steps, DELAY_MS_MAX);
    return { delayMs, failures };
  }

  /** Amid guesses a right password waits too, or silence alone would tell a wrong one. */
  async pass(attempt: Attempt): Promise<void> {
    const { socket, name, pair } = attempt;
    if (this.proved.get(socket) === name) return;
    if (this.isSuspect(attempt)) {
      await this.hold(attempt, DELAY_MS_MAX);
      // Else a guesser could hang up at once, and have its request carried out.
      if (socket.destroyed) throw slowed();
    }
    this.familiar.set(pair, true);
    this.proved.set(socket, name);
  }

  /** Waits until that long after the attempt began. A socket has one wait, which ends with it. */
  async hold({ socket, startedAt }: Attempt, delayMs: number): Promise<void> {
    const leftMs = startedAt + delayMs - performance.now();
    if (socket.destroyed || leftMs <= 0) return;
    if (this.held.has(socket)) throw slowed();
    this.held.add(socket);
    await new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        socket.off('close', end);
        resolve();
      };
      const timer = setTimeout(end, leftMs);
      socket.once('close', end);
    });
    this.held.delete(socket);
  }

  private isSuspect(attempt: Attempt): boolean {
    const { tally } = this;
    const { both, origin, target } = keysOf(attempt);
    if (tally.debt(both) >= SUSPECT_DEBT) return true;
    const shared = Math.max(tally.debt(origin), tally.debt(target));
    return shared >= SUSPECT_DEBT * SHARED_FAILURES_PER_STEP && !this.familiar.has(attempt.pair);
  }
}

function keysOf({ origin, target }: Attempt): Record<'both' | 'origin' | 'target', string> {
  return { both: `${origin} ${target}`, origin, target: ` ${target}` };
}

function slowed(): LoginRefusal {
  return new LoginRefusal('slowed', 'Too many logins from this address have failed; try again', DELAY_MS_MAX / 1000);
}
