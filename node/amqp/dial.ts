import { once } from 'node:events';
import { type Certificates, dialSocket, socketCause } from '../socket/index.ts';
import { SaslClient } from './sasl.ts';
import { Transport } from './transport.ts';

const DEFAULT_PORTS: Readonly<Record<string, number>> = { 'amqp:': 5672, 'amqps:': 5671 };

interface Credentials {
  readonly name: string;
  /** Without it, the node's certificate logs in. */
  readonly password?: string | undefined;
  /** An `amqps:` URL needs them. */
  readonly certificates?: Certificates | undefined;
}

/** Connects and logs in. `enter` must start the next layer at once. Rejects with the cause of a failure. */
export async function dial<Entered>(
  url: URL,
  { name, password, certificates }: Credentials,
  signal: AbortSignal,
  enter: (transport: Transport) => Entered,
): Promise<Entered> {
  const secure = url.protocol === 'amqps:';
  if (secure && !certificates) throw new Error('TLS is not set up');
  const server = { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
  const { socket, ready } = dialSocket(server, secure ? certificates : undefined);
  const abort = (): void => void socket.destroy(new Error('no answer in time'));
  signal.addEventListener('abort', abort);
  try {
    await once(socket, ready).catch((error: Error) => Promise.reject(new Error(socketCause(error))));
    const transport = new Transport(socket);
    return await new Promise((resolve, reject) => {
      new SaslClient(
        transport,
        name,
        password,
        () => resolve(enter(transport)),
        (cause) => reject(new Error(cause)),
      );
    });
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
