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

/** Keeps a child connected to its parent, trying the URLs in turn. */
export class Dialer {
  readonly settings: ParentSettings;
  connection: Connection | undefined;
  private readonly neighbour: Neighbour;
  private readonly timeoutMs: number;
  private stopped = false;
  private attempt = new AbortController();

  constructor(neighbour: Neighbour, settings: ParentSettings, timeoutMs: number) {
    this.neighbour = neighbour;
    this.settings = settings;
    this.timeoutMs = timeoutMs;
    void this.run();
  }

  stop(cause: string): void {
    this.stopped = true;
    this.attempt.abort();
    this.connection?.close(new AmqpError('amqp:connection:forced', cause));
  }

  private async run(): Promise<void> {
    for (let failures = 0; !this.stopped; failures++) {
      const causes: string[] = [];
      for (const url of this.settings.urls) {
        if (this.stopped) return;
        const { cause, wasUp } = await this.connect(new URL(url));
        if (wasUp) failures = 0;
        causes.push(cause);
      }
      if (!this.stopped) this.neighbour.down(causes.join('; '));
      await sleep(backOffMs(failures, RETRY_MS_MIN, RETRY_MS_MAX), undefined, { ref: false });
    }
  }

  /** Resolves when the connection has ended, or could not be made. */
  private connect(url: URL): Promise<{ cause: string; wasUp: boolean }> {
    const peer = `${url.protocol}//${url.host}`;
    const service = new LinkService(this.neighbour, peer, this.timeoutMs);
    const { password, certificates } = this.settings;
    const credentials = { name: service.container, password, certificates };
    const attempt = new AbortController();
    this.attempt = attempt;
    const deadline = setTimeout(() => attempt.abort(), this.timeoutMs);
    return new Promise((resolve) => {
      const ended = (cause: string): void => resolve({ cause: `${peer}: ${cause}`, wasUp: service.isUp });
      dial(url, credentials, attempt.signal, (transport) => {
        this.connection = new Connection(transport, service, true, ended);
      })
        .catch((error: Error) => ended(error.message))
        .finally(() => clearTimeout(deadline));
    });
  }
}
