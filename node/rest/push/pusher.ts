import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import {
  ACCEPTED,
  type Broker,
  type Consumer,
  type Delivery,
  type Login,
  type Queue,
  type Sink,
} from '../../broker/index.ts';
import { addressKey, asRefusal, type Content, parseSelector, Refusal } from '../../message/index.ts';
import { Courier } from './courier.ts';
import { firstUrl, type Registration, subscriptionNameOf } from './registration.ts';
import { eraseRegistration, storeRegistration } from './stored.ts';
import { notAllowed, type Targets } from './targets.ts';

export interface PushContext {
  readonly broker: Broker;
  readonly log: Logger;
  readonly targets: Targets;
  /** Set once the node is stopping. */
  quiet: boolean;
}

/** A pusher's time at its queue, which ends when the login of its owner does. */
interface Shift {
  readonly login: Login;
  readonly consumer: Consumer;
  readonly courier: Courier;
  readonly abort: AbortController;
  busy: number;
}

/** The consumer behind one push registration. */
export class Pusher implements Sink {
  readonly registration: Registration;
  private readonly context: PushContext;
  private shift: Shift | undefined;
  private allowed = false;
  private failure: string | undefined;

  constructor(context: PushContext, registration: Registration) {
    this.context = context;
    this.registration = registration;
  }

  /** Why it is not delivering, if it is not. */
  get problem(): string | undefined {
    return this.allowed ? this.failure : notAllowed(firstUrl(this.registration));
  }

  /** Throws a refusal if its owner may not read the destination. */
  start(): void {
    const { broker, targets } = this.context;
    const { registration } = this;
    if (registration.lacksSecrets)
      throw new Refusal('unauthorized', 'The node has discarded its secrets; register anew');
    const login = broker.loginAs(registration.owner);
    if (!login) throw new Refusal('unauthorized', `${registration.owner} is not a subscriber`);
    const hindrance = broker.hindrance(login.account.principal);
    if (hindrance) throw new Refusal('unauthorized', hindrance);
    const selector = registration.destination.kind === 'queue' ? parseSelector(registration.selector ?? '') : undefined;
    const consumer = this.queueOf(login).attach(this, { selector, protocol: 'rest-push' });
    const abort = new AbortController();
    setMaxListeners(0, abort.signal);
    this.shift = { login, consumer, abort, courier: new Courier(broker, targets, registration, abort.signal), busy: 0 };
    this.failure = undefined;
    login.open((cause) => {
      this.stop();
      this.failure = cause;
    }, 'rest-push');
  }

  /** Follows the config. While that forbids the push, the messages wait in their queue. */
  refresh(): void {
    const { registration, context } = this;
    this.allowed = context.targets.allows(firstUrl(registration));
    // The address's next holder must not have its messages pushed to the former one's server.
    if (registration.enabled && !context.broker.directory.entries.subscribers.has(addressKey(registration.owner))) {
      this.setEnabled(false);
      this.warn('a push registration is disabled, as its subscriber has left the config');
    }
    try {
      if (!this.shift) this.start();
    } catch (error) {
      this.failure = asRefusal(error).message;
    }
    if (!this.allowed || !this.shift) this.warn('a push registration is paused');
    this.shift?.consumer.pump();
  }

  setEnabled(enabled: boolean): void {
    this.registration.enabled = enabled;
    this.save();
    if (enabled) this.refresh();
  }

  save(): void {
    const { registration } = this;
    if (registration.durable) storeRegistration(this.context.broker, registration);
  }

  /** What is on its way goes back to the queue. */
  stop(): void {
    const { shift } = this;
    this.shift = undefined;
    shift?.abort.abort();
    shift?.consumer.close(false);
    shift?.login.close();
  }

  /** Ends it for good, with its subscription. */
  delete(owner: Login): void {
    const subscription = owner.subscriptionNamed(subscriptionNameOf(this.registration));
    if (subscription?.queue.consumers.some(({ sink }) => sink !== this)) {
      throw new Refusal('in-use', `The subscription ${subscription.name} has another consumer`);
    }
    this.end();
    if (subscription) owner.unsubscribe(subscription);
  }

  end(): void {
    const { registration, context } = this;
    this.stop();
    if (registration.durable) eraseRegistration(context.broker, registration);
  }

  appetite(): number {
    const { shift, registration } = this;
    const willing = this.allowed && registration.enabled && !this.context.quiet;
    return shift && willing ? registration.sessionCount - shift.busy : 0;
  }

  deliver(delivery: Delivery, content: Content): void {
    const shift = this.shift as Shift;
    shift.busy++;
    void shift.courier.carry({ delivery, content }, this.note).then((failure) => {
      if (shift !== this.shift) return;
      shift.busy--;
      if (failure === undefined) shift.consumer.settle(delivery, ACCEPTED);
      else shift.consumer.settle(delivery, { kind: 'returned', failed: true, notHere: false, reason: failure });
      this.note(failure);
      shift.consumer.pump();
    });
  }

  exhausted(): void {}

  private queueOf(login: Login): Queue {
    const { destination, selector, durable } = this.registration;
    if (destination.kind === 'queue') return login.queueToRead(destination.name);
    const name = durable ? subscriptionNameOf(this.registration) : undefined;
    return login.subscribe({ topic: destination.name, selector, durable, name }).queue;
  }

  /** Only the first failure of a run is logged. */
  private readonly note = (failure: string | undefined): void => {
    const wasFailing = this.failure !== undefined;
    this.failure = failure;
    if (failure === undefined) return;
    if (this.registration.disableOnFailure) {
      this.setEnabled(false);
      this.warn('a push failed, and its registration is disabled');
    } else if (!wasFailing) this.warn('a push failed');
  };

  private warn(text: string): void {
    const { id, owner, destination } = this.registration;
    this.context.log.warn({ id, subscriber: owner, from: destination.name, cause: this.problem }, text);
  }
}
