import type { Socket } from 'node:net';
import { addressKey } from '../../message/index.ts';
import { BoundedMap } from './bounded-map.ts';
import { LoginRefusal } from './refusal.ts';

/** Also hides whether a hash was worked out, and so whether the name exists. */
const DELAY_MS_MIN = 100;
const DELAY_MS_MAX = 2000;
/** An address may stand for many honest peers, and a name may be tried by many strangers. */
const SHARED_FAILURES_PER_STEP = 8;
const FORGET_AFTER_MS = 60_000;
const COUNTS_MAX = 20_000;
const FAMILIAR_MAX = 100_000;
const NAME_LENGTH_MAX = 256;

/** One try at logging in. */
export class Attempt {
  readonly socket: Socket;
  readonly address: string;
  readonly name: string;
  readonly startedAt = performance.now();

  constructor(socket: Socket, name: string) {
    this.socket = socket;
    this.address = socket.remoteAddress ?? '';
    this.name = addressKey(name.slice(0, NAME_LENGTH_MAX));
  }

  get pair(): string {
    return `${this.address} ${this.name}`;
  }
}

/** Slows guessing by making answers wait. It turns no right password away, so nobody can be locked out. */
export class Brake {
  private readonly failures = new BoundedMap<{ readonly count: number; readonly at: number }>(COUNTS_MAX);
  /** The names that have logged in from each address. */
  private readonly familiar = new BoundedMap<true>(FAMILIAR_MAX);
  private readonly held = new WeakSet<Socket>();

  /** Counts a failure. Gives its delay, and how many the address has had of late. */
  fail({ pair, address, name }: Attempt): { delayMs: number; failures: number } {
    const [own, failures, ofName] = [this.add(pair), this.add(address), this.add(` ${name}`)];
    const shared = Math.floor(Math.max(failures, ofName) / SHARED_FAILURES_PER_STEP);
    return { delayMs: delayAfter(Math.max(own - 1, shared)), failures };
  }

  /** Where a name is being guessed at, its first right password waits too, or silence alone would tell a wrong one. */
  async pass(attempt: Attempt): Promise<void> {
    const { pair } = attempt;
    if (this.familiar.has(pair)) return;
    const failures = this.count(pair);
    if (failures > 0) await this.hold(attempt, delayAfter(failures));
    this.familiar.set(pair, true);
  }

  /** Waits until that long after the attempt began. A socket has one wait, which ends with it. */
  async hold({ socket, startedAt }: Attempt, delayMs: number): Promise<void> {
    if (socket.destroyed) return;
    if (this.held.has(socket)) {
      throw new LoginRefusal('slowed', 'A login on this connection is being slowed; try again', DELAY_MS_MAX / 1000);
    }
    this.held.add(socket);
    await new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        socket.off('close', end);
        resolve();
      };
      const timer = setTimeout(end, Math.max(startedAt + delayMs - performance.now(), 0));
      socket.once('close', end);
    });
    this.held.delete(socket);
  }

  private count(key: string): number {
    const known = this.failures.get(key);
    return known && performance.now() - known.at < FORGET_AFTER_MS ? known.count : 0;
  }

  private add(key: string): number {
    const count = this.count(key) + 1;
    this.failures.set(key, { count, at: performance.now() });
    return count;
  }
}

function delayAfter(failures: number): number {
  return Math.min(DELAY_MS_MIN * 2 ** failures, DELAY_MS_MAX);
}
