import { once } from 'node:events';
import { type Certificates, dialSocket, socketCause } from '../socket/index.ts';
import { type Greeting, SaslClient } from './sasl.ts';
import { Transport } from './transport.ts';

const DEFAULT_PORTS: Readonly<Record<string, number>> = { 'amqp:': 5672, 'amqps:': 5671 };

interface Credentials {
  readonly name: string;
  /** Without it, the node's certificate logs in. */
  readonly password?: string | undefined;
  /** An `amqps:` URL needs them. */
  readonly certificates?: Certificates | undefined;
}

export function serverOf(url: URL): { readonly host: string; readonly port: number } {
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

/** Connects to the parent and logs in. */
export async function dial<Entered>(
  url: URL,
  { name, password, certificates }: Credentials,
  signal: AbortSignal,
  enter: (transport: Transport) => Entered,
): Promise<Entered> {
  const secure = url.protocol === 'amqps:';
  if (secure && !certificates) throw new Error('TLS is not set up');
  const needs = password === undefined ? '"certificate: true", and trusts its CA' : 'the same password';
  const greeting: Greeting = {
    mechanism: password === undefined ? 'EXTERNAL' : 'PLAIN',
    response: password === undefined ? name : `\0${name}\0${password}`,
    ifBusy: 'the parent cannot check the login now',
    ifRefused: `the login was refused: check that the parent lists this child with ${needs}`,
  };
  return logIn(dialSocket(serverOf(url), secure ? certificates : undefined), greeting, signal, enter);
}

/** `enter` must start the next layer at once. Rejects with the cause of a failure. */
export async function logIn<Entered>(
  { socket, ready }: ReturnType<typeof dialSocket>,
  greeting: Greeting,
  signal: AbortSignal,
  enter: (transport: Transport) => Entered,
): Promise<Entered> {
  const abort = (): void => void socket.destroy(new Error('no answer in time'));
  signal.addEventListener('abort', abort);
  try {
    await once(socket, ready).catch((error: Error) => Promise.reject(new Error(socketCause(error))));
    const transport = new Transport(socket);
    return await new Promise((resolve, reject) => {
      new SaslClient(
        transport,
        greeting,
        () => resolve(enter(transport)),
        (cause) => reject(new Error(cause)),
      );
    });
  } finally {
    signal.removeEventListener('abort', abort);
  }
}
