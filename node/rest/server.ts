import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { Broker, Login } from '../broker/index.ts';
import { HttpError, httpErrorOf, unavailable } from './errors.ts';
import { Exchange } from './exchange.ts';
import { Gate, refuseCrossSite } from './gate.ts';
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

/** Serves `/queues` and `/topics` for one activation of the node. */
export class RestServer {
  private readonly broker: Broker;
  private readonly log: Logger;
  private readonly gate: Gate;
  private readonly pushes: Pushes;
  private readonly subscribers = new Map<string, Subscriber>();
  /** Work that waits for a failed database never ends, so `close` answers for it. */
  private readonly unanswered = new Set<ServerResponse>();
  private serving = true;

  constructor({ broker, log, pushTargets }: RestOptions) {
    this.broker = broker;
    this.log = log;
    this.gate = new Gate(broker);
    this.pushes = new Pushes(broker, log, pushTargets);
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
    for (const { readers } of this.subscribers.values()) for (const reader of readers) reader.interrupt();
  }

  close(cause: string): void {
    this.serving = false;
    const error = unavailable(`${cause}. A message that this request sent may or may not be stored`);
    for (const response of this.unanswered) refuse(response, error);
    this.pushes.close();
    for (const subscriber of this.subscribers.values()) subscriber.close();
    this.subscribers.clear();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.unanswered.add(response);
    try {
      if (!response.socket) await turnOf(request, response);
      refuseCrossSite(request);
      const login = this.gate.recall(request) ?? (await this.gate.prove(request));
      if (!this.serving) throw unavailable('The node is stopping');
      await route(new Exchange(request, response), this.subscriberOf(login), this.pushes);
    } catch (cause) {
      const error = httpErrorOf(cause);
      if (!error) this.log.error({ err: cause, url: request.url }, 'a REST request failed');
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
