import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import type { Logger } from 'pino';
import type { Certificates } from './certificates.ts';
import { doorway } from './doorway.ts';
import { secureServer } from './tls.ts';

/** From the first byte of a connection; one that sends none is given as long again. */
export const LOGIN_TIMEOUT_MS = 10_000;

const LISTEN_BACKLOG = 4096;

/** A TCP port, which speaks TLS if it is given certificates. */
export class Listener {
  private readonly server: Server;
  private readonly log: Logger;

  constructor(log: Logger, accept: (socket: Socket) => void, certificates?: Certificates) {
    // A handshake may end after the listener has closed.
    const secured = (socket: Socket): void => (this.server.listening ? accept(socket) : void socket.destroy());
    this.server = certificates
      ? secureServer((options) => createTlsServer({ ...options, noDelay: true }, secured), certificates, log)
      : createServer(accept);
    doorway.watch(this.server);
    this.log = log;
  }

  /** Returns the bound address as `host:port`. */
  async listen(host: string, port: number): Promise<string> {
    await once(this.server.listen({ host, port, backlog: LISTEN_BACKLOG }), 'listening');
    this.server.on('error', (error) => this.log.error({ cause: error.message }, 'cannot accept a connection'));
    const bound = this.server.address() as AddressInfo;
    return `${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`;
  }

  /** Takes no new connection. */
  close(): void {
    this.server.close();
  }
}
