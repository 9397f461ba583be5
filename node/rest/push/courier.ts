import type { ClientRequest, IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TLSSocket } from 'node:tls';
import type { Broker } from '../../broker/index.ts';
import { http, https } from '../../socket/http.ts';
import { rawBytes } from '../mapping/header-text.ts';
import { type Held, Presenter, type Representation, transmit } from '../mapping/representation.ts';
import { retryAfterMs } from '../retry-after.ts';
import { filledIn, firstUrl, RETRY_WAIT_MS_MAX, type Registration, TEMPLATE } from './registration.ts';
import { notAllowed, type Targets } from './targets.ts';

const ATTEMPTS = 10;
/** An outage may last for days, so a shorter pause than this grows to it. */
const OUTAGE_PAUSE_MS = 1000;
const SILENCE_MS_MAX = 60_000;
const ANSWER_BODY_MS_MAX = 5000;
const NOTHING: Representation = { headers: [], body: Buffer.alloc(0) };
/** Answers that another attempt would not change. */
const FINAL_STATUSES = new Set([400, 401, 402, 403, 405, 406, 407, 411, 412, 413, 414, 415, 416, 417, 505]);

/** An attempt that did not deliver. Its cause may reach the sender, so it leaves out the path, which may be a secret. */
interface Miss {
  readonly cause: string;
  readonly final?: boolean;
  /** The target cannot be reached or takes nothing now, which is no fault of the message. */
  readonly outage?: boolean;
  readonly waitMs?: number | undefined;
  readonly redirect?: URL;
}

function isDelivered(status: number): boolean {
  return (status >= 200 && status < 299) || status === 303 || status === 304;
}

function missOf({ message, code, syscall, errors }: NodeJS.ErrnoException & Partial<AggregateError>): Miss {
  // A host with several addresses gives an error for each.
  const outage = /^(connect|getaddrinfo)$/.test(syscall ?? errors?.[0]?.syscall);
  return { cause: message || String(code), outage };
}

function refusedWith(cause: string, { statusCode: status = 0, headers }: IncomingMessage): Miss {
  const outage = status === 503 || status === 429;
  return { cause, outage, waitMs: outage ? retryAfterMs(headers['retry-after'], RETRY_WAIT_MS_MAX) : undefined };
}

/** Carries the messages of one registration to its target. */
export class Courier {
  private readonly presenter: Presenter;
  private readonly targets: Targets;
  private readonly registration: Registration;
  private readonly signal: AbortSignal;
  private readonly origin: string;
  /** The `msg-create-with-id` of a target that is itself a queue or a topic. */
  private template: string | undefined;

  constructor(broker: Broker, targets: Targets, registration: Registration, signal: AbortSignal) {
    this.presenter = new Presenter(broker, registration.link.type);
    this.targets = targets;
    this.registration = registration;
    this.signal = signal;
    this.origin = firstUrl(registration).origin;
  }

  /**
   * Resolves with the cause of the last failure, or with undefined once the message is delivered or on an abort.
   * `waiting` is told of an outage that it waits out.
   */
  async carry(held: Held, waiting: (cause: string) => void): Promise<string | undefined> {
    const { maxRetries, retryWaitMillis, disableOnFailure } = this.registration;
    let redirect: URL | undefined;
    for (let attempts = 0, outages = 0; !this.signal.aborted; ) {
      const miss = await this.attempt(held, redirect).catch(missOf);
      if (!miss) break;
      if (!miss.redirect) this.template = undefined;
      redirect = miss.redirect ?? redirect;
      let waitMs = miss.waitMs ?? retryWaitMillis;
      if (miss.outage && maxRetries === undefined && !disableOnFailure) {
        waiting(miss.cause);
        // The target may by now redirect elsewhere.
        redirect = undefined;
        waitMs = Math.max(waitMs, Math.min(outages++, OUTAGE_PAUSE_MS));
      } else if (miss.final || ++attempts >= (maxRetries ?? ATTEMPTS)) return miss.cause;
      await sleep(waitMs, undefined, { signal: this.signal }).catch(() => {});
    }
    return undefined;
  }

  private async attempt(held: Held, redirect: URL | undefined): Promise<Miss | undefined> {
    const { link } = this.registration;
    const url = redirect ?? (await this.urlFor(held));
    if (!(url instanceof URL)) return url;
    if (!this.targets.allows(url)) return { cause: notAllowed(url), final: true };
    const answer = await this.presenter.present(held, (representation) => this.ask(link.method, url, representation));
    const { statusCode: status = 0, headers } = answer;
    if (isDelivered(status)) return undefined;
    const cause = `${url.origin} answered ${status}`;
    if (status === 307 && headers.location) return { cause, waitMs: 0, redirect: new URL(headers.location, url) };
    return { ...refusedWith(cause, answer), final: FINAL_STATUSES.has(status) };
  }

  /** The id stays the same over retries and restarts. Two copies of one message differ in their place in the queue. */
  private async urlFor({ delivery: { entry } }: Held): Promise<URL | Miss> {
    const { registration } = this;
    const id = `${registration.id}-${entry.label.id(entry.counter)}-${entry.seq}`;
    const url = firstUrl(registration, id);
    if (registration.link.rel !== 'destination') return url;
    const template = this.template ?? (await this.discover(url));
    if (typeof template !== 'string') return template;
    this.template = template;
    return new URL(filledIn(template, id), url);
  }

  private async discover(url: URL): Promise<string | Miss> {
    if (!this.targets.allows(url)) return { cause: notAllowed(url) };
    const answer = await this.ask('HEAD', url);
    const { statusCode, headers } = answer;
    const template = headers['msg-create-with-id'];
    // Without a place for the id, the target would drop all messages but the first as repeats.
    if (statusCode === 200 && typeof template === 'string' && TEMPLATE.test(template)) return template;
    return refusedWith(
      `${url.origin} answered HEAD with ${statusCode}, and no msg-create-with-id that has {id}`,
      answer,
    );
  }

  /** A target may answer before it has read the body, so success counts only once all of that has left. */
  private async ask(method: string, url: URL, representation?: Representation): Promise<IncomingMessage> {
    const headers = [...this.ownHeaders(url), ...this.withoutOverridden(representation?.headers ?? [])];
    const options = { method, headers: headers as never, signal: this.signal, timeout: SILENCE_MS_MAX };
    const request = (url.protocol === 'https:' ? https : http).request(url, options);
    const answered = answerTo(request, url);
    const sent = transmit(representation ?? NOTHING, request).then(
      () => true,
      () => false,
    );
    const answer = await answered;
    const isSuccess = isDelivered(answer.statusCode ?? 0);
    if (isSuccess) await Promise.race([sent, finished(answer).catch(() => {})]);
    endSoon(request);
    if (!isSuccess || (await sent)) return answer;
    throw new Error(`${url.origin} answered ${answer.statusCode} before it had the whole message`);
  }

  /** The login and the registered headers go only to the server that the subscriber named. */
  private ownHeaders(url: URL): string[] {
    const { headers, basicAuth } = this.registration;
    const own = ['Host', url.host];
    if (url.origin !== this.origin) return own;
    for (const [name, value] of headers) own.push(name, rawBytes(value) as string);
    const login = basicAuth && Buffer.from(`${basicAuth.username}:${basicAuth.password}`).toString('base64');
    return login ? [...own, 'Authorization', `Basic ${login}`] : own;
  }

  private withoutOverridden(headers: string[]): string[] {
    if (this.registration.headers.length === 0) return headers;
    const registered = new Set(this.registration.headers.map(([name]) => name.toLowerCase()));
    return headers.filter((_, index) => !registered.has((headers[index & ~1] as string).toLowerCase()));
  }
}

/** The answer's body is read only so that the connection can serve again. */
function answerTo(request: ClientRequest, { origin }: URL): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const onClose = (): void => reject(new Error(`${origin} closed the connection`));
    request.on('response', (answer) => {
      request.off('close', onClose);
      resolve(answer.on('error', () => {}).resume());
    });
    request.on('timeout', () => {
      const syscall = request.socket?.connecting ? 'connect' : 'read';
      request.destroy(Object.assign(new Error(`${origin} was silent for ${SILENCE_MS_MAX} ms`), { syscall }));
    });
    request.on('close', onClose).on('error', (error) => {
      const { encrypted, authorized } = (request.socket ?? {}) as Partial<TLSSocket>;
      // The handshake is a part of connecting.
      reject(encrypted && !authorized ? Object.assign(error, { syscall: 'connect' }) : error);
    });
  });
}

function endSoon(request: ClientRequest): void {
  if (request.destroyed) return;
  const timer = setTimeout(() => request.destroy(), ANSWER_BODY_MS_MAX).unref();
  request.once('close', () => clearTimeout(timer));
}
