import { once } from 'node:events';
import type { RequestListener, Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import type { Endpoint } from '../notation/index.ts';
import { causeOf, formatEndpoint } from '../notation/index.ts';
import { http, https } from '../socket/http.ts';
import { type Certificates, doorway, secureServer } from '../socket/index.ts';

const RETRY_DELAY_MS = 500;
/** An idle connection outlasts those of clients' pools, whose POSTs would race with its end. Uploads may be slow. */
const TIMEOUTS = { keepAliveTimeout: 65_000, requestTimeout: 3_600_000 };

export class HttpListener {
  private readonly server: Server;
  private readonly log: Logger;
  private retry: NodeJS.Timeout | undefined;

  constructor(app: RequestListener, log: Logger, certificates?: Certificates) {
    this.server = certificates
      ? secureServer((options) => https.createServer({ ...options, ...TIMEOUTS }, app), certificates, log)
      : http.createServer(TIMEOUTS, app);
    doorway.watch(this.server);
    this.server.on('listening', () => log.info({ http: this.address() }, 'HTTP is listening'));
    this.log = log;
  }

  /** A standby that runs the active node's own config finds the port taken; it gets the port when that node ends. */
  async open(endpoint: Endpoint, hasSibling: boolean): Promise<void> {
    try {
      await once(this.server.listen(endpoint), 'listening');
    } catch (error) {
      const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
      if (!taken || !hasSibling) {
        const cause = taken ? 'the port is in use' : causeOf(error);
        throw new Error(`Cannot listen for HTTP on ${formatEndpoint(endpoint)}: ${cause}. Change listen.http`);
      }
      this.log.warn({ http: formatEndpoint(endpoint) }, 'another process runs this config; waiting for its HTTP port');
      this.retry = setInterval(() => this.server.listen(endpoint), RETRY_DELAY_MS);
      this.server.once('listening', () => clearInterval(this.retry));
    }
    this.server.on('error', (error) => {
      if (this.server.listening) this.log.error({ err: error }, 'the HTTP listener failed');
    });
  }

  address(): string | undefined {
    const bound = this.server.address() as AddressInfo | null;
    return bound ? formatEndpoint({ host: bound.address, port: bound.port }) : undefined;
  }

  close(): void {
    clearInterval(this.retry);
    this.server.close().closeAllConnections();
  }
}
