import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from './connection.ts';
import { ClientError } from './errors.ts';
import type { Settings } from './options.ts';
import type { AmqpEndpoint } from './url/index.ts';

const RETRY_DELAY_MS = { min: 50, max: 2000 };

/** A part of the client that lives across connections. */
export interface Tenant {
  connected(connection: Connection): void;
  disconnected(cause: ClientError): void;
  /** No connection will follow. */
  fail(cause: ClientError): void;
}

/** Keeps a connection to one of the URLs, until the login is refused or `stop` is called. */
export class Dialer {
  connection: Connection | undefined;
  /** Why there will be no more connections. */
  failure: ClientError | undefined;
  private readonly settings: Settings;
  private readonly tenants: Tenant[] = [];
  private readonly stopping = new AbortController();
  private next = 0;

  constructor(settings: Settings) {
    this.settings = settings;
  }

  /** Tries each URL once. */
  async start(): Promise<void> {
    this.use(await this.dial());
  }

  add<Added extends Tenant>(tenant: Added): Added {
    this.tenants.push(tenant);
    if (this.connection) tenant.connected(this.connection);
    return tenant;
  }

  /** Leaves the present connection to the caller. */
  stop(): void {
    this.stopping.abort();
  }

  private async dial(): Promise<Connection> {
    const { endpoints } = this.settings;
    const causes: string[] = [];
    while (causes.length < endpoints.length && !this.stopping.signal.aborted) {
      try {
        return await Connection.open(endpoints[this.next++ % endpoints.length] as AmqpEndpoint, this.settings);
      } catch (error) {
        if (!(error instanceof ClientError && error.code === 'disconnected')) throw error;
        causes.push(error.message);
      }
    }
    throw new ClientError('disconnected', causes.join('; '));
  }

  private use(connection: Connection): void {
    this.connection = connection;
    for (const tenant of this.tenants) tenant.connected(connection);
    void connection.ended.then((cause) => this.recover(cause));
  }

  private async recover(cause: ClientError): Promise<void> {
    this.connection = undefined;
    for (const tenant of this.tenants) tenant.disconnected(cause);
    const { signal } = this.stopping;
    if (signal.aborted) return;
    this.report(cause);
    if (!this.settings.reconnect) return this.fail(cause);
    for (let delayMs = RETRY_DELAY_MS.min; !signal.aborted; delayMs = Math.min(2 * delayMs, RETRY_DELAY_MS.max)) {
      try {
        // At random, so that a node's subscribers do not all return at one moment.
        await sleep(delayMs * (0.5 + Math.random() / 2), undefined, { signal });
        const connection = await this.dial();
        if (signal.aborted) return void connection.close(this.settings.timeoutMs);
        this.use(connection);
        return this.report(undefined);
      } catch (error) {
        if (!(error instanceof ClientError && error.code === 'refused')) continue;
        this.report(error);
        return this.fail(error);
      }
    }
  }

  /** Apart from the caller, so that a listener that throws cannot stop the reconnecting. */
  private report(loss: ClientError | undefined): void {
    queueMicrotask(() => this.settings.onConnectionChange(loss));
  }

  private fail(cause: ClientError): void {
    this.failure = cause;
    for (const tenant of this.tenants) tenant.fail(cause);
  }
}
