import { connect, isIP, type Socket } from 'node:net';
import { checkServerIdentity, connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import type { AmqpEndpoint } from './url/index.ts';

/** The contents of files, as `node:tls` takes them. The node's certificate is always verified. */
export interface TlsOptions {
  /** Who may have signed the node's certificate, as PEM. By default, the CAs that Node.js trusts. */
  readonly ca?: string | Buffer;
  /** The subscriber's own certificate: `cert` and `key` as PEM, or `pfx` as PKCS#12. */
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  readonly pfx?: Buffer;
  /** Of `key` or `pfx`. */
  readonly passphrase?: string;
  /** The name that the node's certificate must bear, if not the URL's host. */
  readonly hostName?: string;
}

export interface Tls {
  readonly context: SecureContext;
  readonly hostName: string | undefined;
}

export function readTls({ ca, cert, key, pfx, passphrase, hostName }: TlsOptions): Tls {
  if (!cert !== !key) throw new TypeError('Give a certificate together with its key');
  try {
    return { context: createSecureContext({ ca, cert, key, pfx, passphrase, minVersion: 'TLSv1.2' }), hostName };
  } catch (error) {
    throw new TypeError(`Cannot use the certificate and its key: ${socketCause(error as Error)}`);
  }
}

/** Nothing may be written before `ready`, when the node's certificate has verified. */
export function openSocket(
  { host, port, secure }: AmqpEndpoint,
  tls: Tls | undefined,
): { socket: Socket; ready: string } {
  if (!secure) return { socket: connect({ host, port, noDelay: true }), ready: 'connect' };
  const name = tls?.hostName ?? host;
  const socket = connectTls({
    host,
    port,
    servername: isIP(name) ? undefined : name,
    secureContext: tls?.context,
    rejectUnauthorized: true,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
  });
  return { socket: socket.setNoDelay(true), ready: 'secureConnect' };
}

/** OpenSSL's own messages name its source files, and a host with several dead addresses gives none at all. */
export function socketCause(error: NodeJS.ErrnoException & { library?: string; reason?: string }): string {
  if (error.code === 'ERR_SSL_WRONG_VERSION_NUMBER') return 'it does not speak TLS';
  return (error.library && error.reason) ?? (error.message || String(error.code));
}
