import type { SubscriberLimits } from '../../directory/index.ts';
import { Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { SizeLimits } from '../intake/assembly.ts';

type Limits = { readonly [Name in keyof SubscriberLimits]-?: number };

const DEFAULTS: Omit<Limits, 'messageSize'> = {
  connections: 16_384,
  links: 131_072,
  transactionSize: 2 ** 26,
  rate: 1_000_000,
};

/** All of a subscriber's connections together may hold this many times what one may in open transactions. */
export const TRANSACTION_SIZES_MAX = 16;

/** The quotas of those who have logged in during this activation. */
export class Quotas {
  private readonly broker: Broker;
  private readonly byKey = new Map<string, Quota>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  /** An admin has the defaults. No admin has the key of a subscriber. */
  of(key: string, name: string): Quota {
    const { subscribers } = this.broker.directory.entries;
    const makerKey = subscribers.get(key)?.createdBy;
    if (makerKey === undefined) return this.find(key, name, undefined);
    return this.find(key, name, this.find(makerKey, subscribers.get(makerKey)?.address ?? makerKey, undefined));
  }

  private find(key: string, name: string, maker: Quota | undefined): Quota {
    const { subscribers } = this.broker.directory.entries;
    const known = this.byKey.get(key);
    if (known && known.maker === maker) return known;
    if (this.byKey.size > 2 * subscribers.size + 1024) {
      for (const [other, { used }] of this.byKey) {
        if (!subscribers.has(other) && used.connections === 0) this.byKey.delete(other);
      }
    }
    const quota = new Quota(this.broker, key, name, maker);
    this.byKey.set(key, quota);
    return quota;
  }
}

/** What a subscriber uses of its limits, over all its connections. That counts towards its maker's limits too. */
export class Quota {
  readonly maker: Quota | undefined;
  readonly used = { connections: 0, links: 0, transactionBytes: 0 };
  private readonly broker: Broker;
  private readonly key: string;
  private readonly name: string;
  private current: { readonly revision: number; readonly limits: Limits; readonly sizes: SizeLimits } | undefined;
  /** Messages that may be sent before the clock is read again. Below 0, they have been sent ahead of their time. */
  private allowance = 0;
  private refilledAt = Number.NEGATIVE_INFINITY;

  constructor(broker: Broker, key: string, name: string, maker: Quota | undefined) {
    this.broker = broker;
    this.key = key;
    this.name = name;
    this.maker = maker;
  }

  get limits(): Limits {
    return this.standing().limits;
  }

  get sizeLimits(): SizeLimits {
    return this.standing().sizes;
  }

  /** Why there cannot be one more. */
  refusalOf(what: 'connections' | 'links'): Refusal | undefined {
    const limit = this.limits[what];
    const refusal = this.maker?.refusalOf(what);
    if (refusal || this.used[what] < limit) return refusal;
    const counted = what === 'links' ? 'sessions, links and consumers' : what;
    return new Refusal(
      'limit-exceeded',
      `${this.name} may have ${limit} ${counted}; close some, or raise its limits.${what}`,
    );
  }

  count(what: keyof Quota['used'], change: number): void {
    this.used[what] += change;
    this.maker?.count(what, change);
  }

  /** Counts a message, or throws a refusal if it comes too soon. */
  spend(): void {
    if (this.allowance < 1) this.refill();
    if (this.allowance < 1) {
      const text = `${this.name} may send ${this.limits.rate} messages a second; slow down, or raise its limits.rate`;
      throw new Refusal('limit-exceeded', text);
    }
    this.maker?.spend();
    this.allowance--;
  }

  /** Counts a message that is not to be refused. Returns how many milliseconds too soon it comes. */
  borrow(): number {
    if (this.allowance < 1) this.refill();
    const waitMs = --this.allowance < 0 ? (-1000 * this.allowance) / this.limits.rate : 0;
    return this.maker ? Math.max(waitMs, this.maker.borrow()) : waitMs;
  }

  private refill(): void {
    const { rate } = this.limits;
    const now = performance.now();
    this.allowance = Math.min(rate, this.allowance + ((now - this.refilledAt) * rate) / 1000);
    this.refilledAt = now;
  }

  private standing(): NonNullable<Quota['current']> {
    return this.current?.revision === this.broker.revision ? this.current : this.revise();
  }

  private revise(): NonNullable<Quota['current']> {
    const { revision, directory, sizeLimits, capacity } = this.broker;
    const own = directory.entries.subscribers.get(this.key)?.limits;
    const limit = (name: keyof Limits, byDefault: number): number => {
      const makers = this.maker?.limits[name];
      if (makers !== undefined) return Math.min(own?.[name] ?? makers, makers);
      return own?.[name] ?? directory.definition.subscriberLimits?.[name] ?? byDefault;
    };
    const limits = {
      connections: limit('connections', DEFAULTS.connections),
      links: limit('links', DEFAULTS.links),
      messageSize: Math.min(limit('messageSize', sizeLimits.bodyBytesMax), sizeLimits.bodyBytesMax),
      transactionSize: limit('transactionSize', DEFAULTS.transactionSize),
      rate: limit('rate', DEFAULTS.rate),
    };
    this.allowance = Math.min(this.allowance, limits.rate);
    const sizes = { ...sizeLimits, bodyBytesMax: limits.messageSize, checkRoom: () => capacity.checkStorage() };
    this.current = { revision, limits, sizes };
    return this.current;
  }
}
