import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';

/** Reading a certificate takes longer than an HTTP request does, and a connection keeps the one that it showed. */
const names = new WeakMap<Socket, string | undefined>();

/**
 * The common name in the client certificate of an accepted connection, if that verified against the configured CA.
 * A listener asks for certificates only when it has a CA, and then trusts no other, so the system's roots never count.
 */
export function certifiedName(socket: Socket): string | undefined {
  const secured = socket as TLSSocket;
  if (secured.authorized !== true) return undefined;
  if (!names.has(socket)) {
    // A resumed session counts as authorized even without a certificate, and several common names come as a list.
    const name: unknown = secured.getPeerCertificate()?.subject?.CN;
    names.set(socket, typeof name === 'string' ? name : undefined);
  }
  return names.get(socket);
}
