import { setTimeout as sleep } from 'node:timers/promises';
import { AmqpError, Connection, dial } from '../amqp/index.ts';
import { backOffMs } from '../broker/index.ts';
import { LinkService } from './link-service.ts';
import type { Neighbour } from './neighbour.ts';

export interface ParentSettings extends Omit<Parameters<typeof dial>[1], 'name'> {
  readonly node: string;
  readonly urls: readonly string[];
}

const RETRY_MS_MIN = 50;
const RETRY_MS_MAX = 1000;
/** A frozen or cut-off process keeps a dialler waiting, so the next URL is tried beside it. */
const HEAD_START_MS = 1000;

/** Keeps a child connected to its parent, trying the URLs in turn. */
export class Dialer {
  readonly settings: ParentSettings;
  connection: Connection | undefined;
  private readonly neighbour: Neighbour;
  private readonly timeoutMs: number;
  private stopped = false;
  /** By URL, those that have not logged in yet. */
  private readonly attempts = new Map<string, AbortController>();
  private readonly causes = new Map<string, string>();
  /** Resolves when the latest connection has ended. */
  private connected: Promise<void> | undefined;
  private failures = 0;

  constructor(neighbour: Neighbour, settings: ParentSettings, timeoutMs: number) {
    this.neighbour = neighbour;
    this.settings = settings;
    this.timeoutMs = timeoutMs;
    void this.run();
  }

  stop(cause: string): void {
    this.stopped = true;
    for (const attempt of this.attempts.values()) attempt.abort();
    this.connection?.close(new AmqpError('amqp:connection:forced', cause));
  }

  private async run(): Promise<void> {
    const { urls } = this.settings;
    while (!this.stopped) {
      for (const url of urls) {
        await this.connected;
        if (this.stopped) return;
        if (this.attempts.has(url)) continue;
        await Promise.race([this.connect(url), sleep(HEAD_START_MS, undefined, { ref: false })]);
      }
      await this.connected;
      const causes = urls.flatMap((url) => this.causes.get(url) ?? []);
      if (!this.stopped && causes.length > 0) this.neighbour.down(causes.join('; '));
      await sleep(backOffMs(this.failures++, RETRY_MS_MIN, RETRY_MS_MAX), undefined, { ref: false });
    }
  }

  /** Resolves when the connection has ended, or could not be made. The first to log in ends the other attempts. */
  private connect(text: string): Promise<void> {
    const url = new URL(text);
    const peer = `${url.protocol}//${url.host}`;
    const service = new LinkService(this.neighbour, peer, this.timeoutMs);
    const { password, certificates } = this.settings;
    const credentials = { name: service.container, password, certificates };
    const attempt = new AbortController();
    this.attempts.set(text, attempt);
    const deadline = setTimeout(() => attempt.abort(), this.timeoutMs);
    const done = new Promise<void>((resolve) => {
      const ended = (cause: string): void => {
        this.causes.set(text, `${peer}: ${cause}`);
        if (service.isUp) this.failures = 0;
        resolve();
      };
      dial(url, credentials, attempt.signal, (transport) => {
        for (const other of this.attempts.values()) if (other !== attempt) other.abort();
        this.connected = done;
        this.connection = new Connection(transport, service, true, ended);
      })
        .catch((error: Error) => ended(error.message))
        .finally(() => {
          clearTimeout(deadline);
          this.attempts.delete(text);
        });
    });
    return done;
  }
}
