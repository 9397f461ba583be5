import type { Logger } from 'pino';
import type { Broker, Login } from '../../broker/index.ts';
import { addressKey } from '../../message/index.ts';
import { HttpError } from '../errors.ts';
import { type PushContext, Pusher } from './pusher.ts';
import { firstUrl, hasSecrets, type Registration } from './registration.ts';
import { storedRegistrations } from './stored.ts';
import { notAllowed, Targets } from './targets.ts';

const REGISTRATIONS_MAX = 100;

/** The push registrations of all subscribers. */
export class Pushes {
  private readonly context: PushContext;
  private readonly pushers = new Set<Pusher>();

  constructor(broker: Broker, log: Logger, prefixes: readonly string[]) {
    this.context = { broker, log, targets: new Targets(), quiet: false };
    for (const stored of storedRegistrations(broker)) this.pushers.add(new Pusher(this.context, stored));
    this.configure(prefixes);
  }

  configure(prefixes: readonly string[]): void {
    this.context.targets.configure(prefixes);
    for (const pusher of this.pushers) pusher.refresh();
  }

  of(owner: Login): Pusher[] {
    const key = addressKey(owner.name);
    return [...this.pushers].filter(({ registration }) => addressKey(registration.owner) === key);
  }

  add(owner: Login, registration: Registration): void {
    const url = firstUrl(registration);
    if (!this.context.targets.allows(url)) throw new HttpError(403, notAllowed(url));
    if (registration.durable && hasSecrets(registration) && !this.context.broker.vault.hasKey) {
      const remedy = 'ask for secrets.key in its config, or leave out <durable>';
      throw new HttpError(
        403,
        `The node stores a login, or a secret in a header or a query, only when it can encrypt it; ${remedy}`,
      );
    }
    if (this.of(owner).length >= REGISTRATIONS_MAX) {
      throw new HttpError(429, `${owner.name} may have ${REGISTRATIONS_MAX} push registrations; delete one`);
    }
    const pusher = new Pusher(this.context, registration);
    pusher.start();
    pusher.save();
    pusher.refresh();
    this.pushers.add(pusher);
  }

  delete(owner: Login, pusher: Pusher): void {
    pusher.delete(owner);
    this.pushers.delete(pusher);
  }

  /** Whoever gets the address of a deleted subscriber next must not have its messages pushed to that one's server. */
  forget(ownerKeys: ReadonlySet<string>): void {
    for (const pusher of this.pushers) {
      if (!ownerKeys.has(addressKey(pusher.registration.owner))) continue;
      pusher.end();
      this.pushers.delete(pusher);
    }
  }

  quiesce(): void {
    this.context.quiet = true;
  }

  close(): void {
    for (const pusher of this.pushers) pusher.stop();
    this.pushers.clear();
  }
}
