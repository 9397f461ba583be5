import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Broker } from '../../broker/index.ts';
import { rawBytes } from '../mapping/header-text.ts';
import { type Held, Presenter, type Representation, transmit } from '../mapping/representation.ts';
import { retryAfterMs } from '../retry-after.ts';
import { filledIn, firstUrl, RETRY_WAIT_MS_MAX, type Registration, TEMPLATE } from './registration.ts';
import { notAllowed, type Targets } from './targets.ts';

const SILENCE_MS_MAX = 60_000;
const ANSWER_BODY_MS_MAX = 5000;
const NOTHING: Representation = { headers: [], body: Buffer.alloc(0) };
/** Answers that another attempt would not change. */
const FINAL_STATUSES = new Set([400, 401, 402, 403, 405, 406, 407, 411, 412, 413, 414, 415, 416, 417, 505]);

/** An attempt that did not deliver. Its cause may reach the sender, so it leaves out the path, which may be a secret. */
interface Miss {
  readonly cause: string;
  readonly final?: boolean;
  readonly waitMs?: number | undefined;
  readonly redirect?: URL;
}

function isDelivered(status: number): boolean {
  return (status >= 200 && status < 299) || status === 303 || status === 304;
}

/** Carries the messages of one registration to its target. */
export class Courier {
  private readonly presenter: Presenter;
  private readonly targets: Targets;
  private readonly registration: Registration;
  private readonly signal: AbortSignal;
  /** The `msg-create-with-id` of a target that is itself a queue or a topic. */
  private template: string | undefined;

  constructor(broker: Broker, targets: Targets, registration: Registration, signal: AbortSignal) {
    this.presenter = new Presenter(broker, registration.link.type);
    this.targets = targets;
    this.registration = registration;
    this.signal = signal;
  }

  /** Resolves with the cause of the last failure, or with undefined once the message is delivered or on an abort. */
  async carry(held: Held): Promise<string | undefined> {
    const { maxRetries, retryWaitMillis } = this.registration;
    let redirect: URL | undefined;
    for (let attempt = 1; !this.signal.aborted; attempt++) {
      const miss = await this.attempt(held, redirect).catch(({ message, code }): Miss => ({ cause: message || code }));
      if (!miss) break;
      if (!miss.redirect) this.template = undefined;
      if (miss.final || attempt >= maxRetries) return miss.cause;
      redirect = miss.redirect ?? redirect;
      await sleep(miss.waitMs ?? retryWaitMillis, undefined, { signal: this.signal }).catch(() => {});
    }
    return undefined;
  }

  private async attempt(held: Held, redirect: URL | undefined): Promise<Miss | undefined> {
    const { link } = this.registration;
    const url = redirect ?? (await this.urlFor(held));
    if (!this.targets.allows(url)) return { cause: notAllowed(url), final: true };
    const { statusCode: status = 0, headers } = await this.presenter.present(held, (representation) =>
      this.ask(link.method, url, representation),
    );
    if (isDelivered(status)) return undefined;
    const cause = `${url.origin} answered ${status}`;
    if (status === 307 && headers.location) return { cause, waitMs: 0, redirect: new URL(headers.location, url) };
    const waitMs = status === 503 ? retryAfterMs(headers['retry-after'], RETRY_WAIT_MS_MAX) : undefined;
    return { cause, final: FINAL_STATUSES.has(status), waitMs };
  }

  /** The id stays the same over retries and restarts. Two copies of one message differ in their place in the queue. */
  private async urlFor({ delivery: { entry } }: Held): Promise<URL> {
    const { registration } = this;
    const id = `${registration.id}-${entry.label.id(entry.counter)}-${entry.seq}`;
    const url = firstUrl(registration, id);
    if (registration.link.rel !== 'destination') return url;
    const template = this.template ?? (await this.discover(url));
    this.template = template;
    return new URL(filledIn(template, id), url);
  }

  private async discover(url: URL): Promise<string> {
    if (!this.targets.allows(url)) throw new Error(notAllowed(url));
    const { statusCode, headers } = await this.ask('HEAD', url);
    const template = headers['msg-create-with-id'];
    // Without a place for the id, the target would drop all messages but the first as repeats.
    if (statusCode === 200 && typeof template === 'string' && TEMPLATE.test(template)) return template;
    throw new Error(`${url.origin} answered HEAD with ${statusCode}, and no msg-create-with-id that has {id}`);
  }

  /** A target may answer before it has read the body, so success counts only once all of that has left. */
  private async ask(method: string, url: URL, representation?: Representation): Promise<IncomingMessage> {
    const headers = [...this.ownHeaders(url), ...this.withoutOverridden(representation?.headers ?? [])];
    const options = { method, headers: headers as never, signal: this.signal, timeout: SILENCE_MS_MAX };
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, options);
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
    if (url.origin !== firstUrl(this.registration).origin) return own;
    for (const [name, value] of headers) own.push(name, rawBytes(value) as string);
    const login = basicAuth && Buffer.from(`${basicAuth.username}:${basicAuth.password}`).toString('base64');
    return login ? [...own, 'Authorization', `Basic ${login}`] : own;
  }

  private withoutOverridden(headers: readonly string[]): string[] {
    const registered = new Set(this.registration.headers.map(([name]) => name.toLowerCase()));
    return headers.filter((_, index) => !registered.has((headers[index & ~1] as string).toLowerCase()));
  }
}

/** The answer's body is read only so that the connection can serve again. */
function answerTo(request: ClientRequest, { origin }: URL): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    request.on('response', (answer) => resolve(answer.on('error', () => {}).resume()));
    request.on('timeout', () => request.destroy(new Error(`${origin} was silent for ${SILENCE_MS_MAX} ms`)));
    request.on('error', reject).on('close', () => reject(new Error(`${origin} closed the connection`)));
  });
}

function endSoon(request: ClientRequest): void {
  if (request.destroyed) return;
  const timer = setTimeout(() => request.destroy(), ANSWER_BODY_MS_MAX).unref();
  request.once('close', () => clearTimeout(timer));
}
