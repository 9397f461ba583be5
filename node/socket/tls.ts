import { constants } from 'node:crypto';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type Server, type TlsOptions } from 'node:tls';
import type { Logger } from 'pino';
import type { Certificates } from './certificates.ts';
import type { TlsMaterial } from './tls-files.ts';

export const HANDSHAKE_TIMEOUT_MS = 10_000;

/** Renegotiation could swap a verified certificate for another, and a ticket would outlive the one that it stands for. */
const PROTOCOL = {
  minVersion: 'TLSv1.2',
  secureOptions: constants.SSL_OP_NO_RENEGOTIATION | constants.SSL_OP_NO_TICKET,
} as const;

const HINTS: Readonly<Record<string, string>> = {
  ERR_SSL_WRONG_VERSION_NUMBER: 'the peer does not speak TLS',
  ERR_SSL_HTTP_REQUEST: 'the peer speaks plain HTTP',
};

/** A TLS or HTTPS server that gives each connection the certificates of that moment. */
export function secureServer<Made extends Server>(
  create: (options: TlsOptions) => Made,
  certificates: Certificates,
  log: Logger,
): Made {
  const server = create({ rejectUnauthorized: false, handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
  let applied: TlsMaterial | undefined;
  server.prependListener('connection', () => {
    if (applied === certificates.current) return;
    applied = certificates.current;
    // Without `ca`, Node would trust the system's roots.
    server.setSecureContext({ ...PROTOCOL, ca: [], ...applied.pem });
    Object.assign(server, { requestCert: applied.authorities.length > 0 });
  });
  server.prependListener('tlsClientError', (error: NodeJS.ErrnoException, socket: Socket) => {
    const peer = socket.remoteAddress && `${socket.remoteAddress}:${socket.remotePort}`;
    // A load balancer's probe connects and hangs up.
    log[error.code === 'ECONNRESET' ? 'debug' : 'warn']({ peer, cause: socketCause(error) }, 'TLS handshake failed');
    socket.destroy();
  });
  return server;
}

/** With `certificates` it speaks TLS, shows the node's own, and is `ready` only once the server's has verified. */
export function dialSocket(
  { host, port }: { readonly host: string; readonly port: number },
  certificates: Certificates | undefined,
): { socket: Socket; ready: 'connect' | 'secureConnect' } {
  if (!certificates) return { socket: connect({ host, port }), ready: 'connect' };
  const named = isIP(host) ? { host, port } : { host, port, servername: host };
  const socket = connectTls({ ...PROTOCOL, ...certificates.current.pem, ...named, rejectUnauthorized: true });
  return { socket, ready: 'secureConnect' };
}

/** OpenSSL's own messages name its source files, and a host with several dead addresses gives none at all. */
export function socketCause(error: NodeJS.ErrnoException & { library?: string; reason?: string }): string {
  return HINTS[error.code ?? ''] ?? (error.library && error.reason) ?? (error.message || String(error.code));
}
