import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { backOffMs } from '../broker/index.ts';
import { socketCause } from '../socket/index.ts';
import type { WebhookSettings } from './settings.ts';

const WAITING_MAX = 1000;
const RETRY_MS_MIN = 250;
const RETRY_MS_MAX = 60_000;
/** After this, a post that fails makes way for the next. */
const PATIENCE_MS = 3_600_000;

export interface WebhookStatus {
  readonly waiting: number;
  readonly sent: number;
  /** Refused by the target, tried for too long, or pushed out of a full queue. */
  readonly dropped: number;
  /** Why the last attempt failed. It names the target's origin only. */
  readonly fault?: string | undefined;
}

interface Miss {
  readonly cause: string;
  readonly isFinal: boolean;
}

/** Posts JSON to one URL, in order and at least once. It needs no database. */
export class Webhook {
  private settings: WebhookSettings | undefined;
  private readonly onFault: (cause: string) => void;
  private readonly waiting: { readonly body: string; readonly at: number }[] = [];
  private sent = 0;
  private dropped = 0;
  private fault: string | undefined;
  private posting: Promise<void> | undefined;
  /** Cuts short the attempt or the pause that is under way. */
  private interruption = new AbortController();

  /** `onFault` is called when attempts begin to fail, or fail in another way. */
  constructor(onFault: (cause: string) => void) {
    this.onFault = onFault;
  }

  /** What waits goes to the new target, or is given up if there is none. */
  configure(settings: WebhookSettings | undefined): void {
    if (JSON.stringify(settings) === JSON.stringify(this.settings)) return;
    this.settings = settings;
    this.fault = undefined;
    if (!settings) this.waiting.length = 0;
    this.interruption.abort();
    this.interruption = new AbortController();
  }

  post(body: string): void {
    if (!this.settings) return;
    // The oldest but one goes, as the oldest may be on its way.
    if (this.waiting.push({ body, at: performance.now() }) > WAITING_MAX)
      this.dropped += this.waiting.splice(1, 1).length;
    this.posting ??= this.postAll();
  }

  /** Resolves when nothing waits. */
  async drained(): Promise<void> {
    await this.posting;
  }

  status(): WebhookStatus | undefined {
    const { waiting, sent, dropped, fault } = this;
    return this.settings && { waiting: waiting.length, sent, dropped, fault };
  }

  private async postAll(): Promise<void> {
    for (let failures = 0; this.settings && this.waiting[0]; ) {
      const [{ body, at }] = this.waiting;
      const { signal } = this.interruption;
      const miss = await attempt(this.settings, body, signal);
      if (signal.aborted) continue;
      if (miss && miss.cause !== this.fault) this.onFault(miss.cause);
      this.fault = miss?.cause;
      if (miss && !miss.isFinal && performance.now() - at < PATIENCE_MS) {
        await sleep(backOffMs(failures++, RETRY_MS_MIN, RETRY_MS_MAX), undefined, { signal }).catch(() => {});
        continue;
      }
      this.waiting.shift();
      this[miss ? 'dropped' : 'sent']++;
      failures = 0;
    }
    this.posting = undefined;
  }
}

/** The answer's body is never read, and a redirect is a refusal: the secret goes only where the config says. */
async function attempt(settings: WebhookSettings, body: string, signal: AbortSignal): Promise<Miss | undefined> {
  const { url, secret, secretHeader, timeoutMs } = settings;
  const { origin, protocol } = new URL(url);
  const { request } = await (protocol === 'https:' ? import('node:https') : import('node:http'));
  const headers = { 'Content-Type': 'application/json', ...(secret !== undefined && { [secretHeader]: secret }) };
  let timer: NodeJS.Timeout | undefined;
  try {
    const pending = request(url, { method: 'POST', headers, agent: false, signal }).on('error', () => {});
    timer = setTimeout(() => pending.destroy(new Error(`no answer within ${timeoutMs} ms`)), timeoutMs);
    const [{ statusCode: status = 0 }] = (await once(pending.end(body), 'response')) as [IncomingMessage];
    pending.destroy();
    if (status < 300) return undefined;
    return { cause: `${origin} answered ${status}`, isFinal: status < 500 && status !== 408 && status !== 429 };
  } catch (error) {
    return { cause: `${origin}: ${socketCause(error as Error)}`, isFinal: false };
  } finally {
    clearTimeout(timer);
  }
}
