import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { certifiedName } from '../../socket/index.ts';

export interface ClientCertificate {
  readonly name: string;
  /** SHA-256, as OpenSSL writes it. */
  readonly fingerprint: string;
}

const known = new WeakMap<Socket, ClientCertificate>();

/** Only one that has been verified. HTTP asks at every request, and reading a certificate is slow. */
export function certificateOf(socket: Socket): ClientCertificate | undefined {
  const name = certifiedName(socket);
  if (name !== undefined && !known.has(socket) && !socket.destroyed) {
    known.set(socket, { name, fingerprint: (socket as TLSSocket).getPeerCertificate().fingerprint256 });
  }
  return known.get(socket);
}
