import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { Broker, Login } from '../broker/index.ts';
import { HttpError, httpErrorOf, unavailable } from './errors.ts';
import { Exchange } from './exchange.ts';
import { type Asking, Gate, refuseCrossSite } from './gate.ts';
import { turnOf } from './pipelining.ts';
import { Pushes } from './push/pushes.ts';
import { refuse } from './refuse.ts';
import { route } from './routes.ts';
import { Subscriber } from './subscriber.ts';

export interface RestOptions {
  readonly broker: Broker;
  readonly log: Logger;
  /** The URL prefixes that messages may be pushed to. */
  readonly pushTargets: readonly string[];
}

/** Serves the URLs under one more first segment, with the logins of the REST interface. */
export interface Mount {
  /** For a mount whose login is not simply in `Authorization`. */
  asking?(request: IncomingMessage): Asking;
  /** Resolves when the request has been answered. */
  serve(exchange: Exchange, subscriber: Subscriber): Promise<void>;
  /** Starts no more work of its own. */
  stop?(): void;
}

const FIRST_SEGMENT = /^\/([^/?]*)/;

/** Serves `/queues`, `/topics` and what is mounted beside them, for one activation of the node. */
export class RestServer {
  private readonly broker: Broker;
  private readonly log: Logger;
  private readonly gate: Gate;
  private readonly pushes: Pushes;
  private readonly subscribers = new Map<string, Subscriber>();
  private readonly mounts = new Map<string | undefined, Mount>();
  /** Work that waits for a failed database never ends, so `close` answers for it. */
  private readonly unanswered = new Set<ServerResponse>();
  private serving = true;

  constructor({ broker, log, pushTargets }: RestOptions) {
    this.broker = broker;
    this.log = log;
    this.gate = new Gate(broker);
    this.pushes = new Pushes(broker, log, pushTargets);
  }

  mount(segment: string, mount: Mount): void {
    this.mounts.set(segment, mount);
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    void this.serve(request, response);
  }

  /** To be called after the broker has its new directory. */
  configure(pushTargets: readonly string[]): void {
    this.pushes.configure(pushTargets);
  }

  /** Ends the pushes of subscribers that have been deleted or moved away. */
  forget(subscriberKeys: readonly string[]): void {
    this.pushes.forget(new Set(subscriberKeys));
  }

  /** Takes no more requests, and hands out no more messages. */
  quiesce(): void {
    this.serving = false;
    this.pushes.quiesce();
    for (const mount of this.mounts.values()) mount.stop?.();
    for (const { readers } of this.subscribers.values()) for (const reader of readers) reader.interrupt();
  }

  close(cause: string): void {
    this.serving = false;
    const error = unavailable(`${cause}. A message that this request sent may or may not be stored`);
    for (const response of this.unanswered) refuse(response, error);
    this.pushes.close();
    for (const mount of this.mounts.values()) mount.stop?.();
    for (const subscriber of this.subscribers.values()) subscriber.close();
    this.subscribers.clear();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.unanswered.add(response);
    try {
      if (!response.socket) await turnOf(request, response);
      refuseCrossSite(request);
      const mount = this.mounts.get(FIRST_SEGMENT.exec(request.url ?? '')?.[1]);
      const asking = mount?.asking?.(request) ?? request;
      const login = this.gate.recall(asking) ?? (await this.gate.prove(asking));
      if (!this.serving) throw unavailable('The node is stopping');
      const exchange = new Exchange(request, response);
      const subscriber = this.subscriberOf(login);
      await (mount ? mount.serve(exchange, subscriber) : route(exchange, subscriber, this.pushes));
    } catch (cause) {
      const error = httpErrorOf(cause);
      if (!error) this.log.error({ err: cause, url: request.url?.split('?')[0] }, 'a REST request failed');
      refuse(response, error ?? new HttpError(500, "The request failed; the node's log has the cause"));
    } finally {
      this.unanswered.delete(response);
    }
  }

  /** A password, a certificate and each identity token count as separate connections, as each is revoked alone. */
  private subscriberOf(login: Login): Subscriber {
    const key = `${login.account.principal.kind} ${login.name} ${this.broker.admission.proofOf(login).id}`;
    const known = this.subscribers.get(key);
    if (known) return known;
    const subscriber = new Subscriber(this.broker, login);
    this.subscribers.set(key, subscriber);
    login.open(() => {
      this.subscribers.delete(key);
      this.gate.forget();
      subscriber.close();
    }, 'rest');
    return subscriber;
  }
}
