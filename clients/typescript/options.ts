import { type ClientError, checkWhole } from './errors.ts';
import { readTls, type Tls, type TlsOptions } from './tls.ts';
import { type AmqpEndpoint, parseAmqpUrl } from './url/index.ts';

/** Node fires a longer timer at once. */
export const TIMER_MS_MAX = 2 ** 31 - 1;

const PREFETCH_MAX = 65_536;

export interface ClientOptions {
  /** The ways to one node, such as its active process and its standby: `amqps://host:5671`. Tried in turn. */
  readonly urls: string | readonly string[];
  /** The subscriber's address or login. */
  readonly user: string;
  /** Without it, the certificate in `tls` logs in. */
  readonly password?: string;
  /** For `amqps://` URLs. */
  readonly tls?: TlsOptions;
  /** How long a send waits for its confirmation, across reconnects, and a request for its reply. 60 s by default. */
  readonly timeoutMs?: number;
  /** A connection that is silent for this long counts as lost. 12 s by default. */
  readonly idleTimeoutMs?: number;
  /** Messages fetched ahead of `receive`, for each queue. 100 by default; 0 fetches only what is asked for. */
  readonly prefetch?: number;
  /** With `false`, a lost connection ends the client. */
  readonly reconnect?: boolean;
  /** For the application's log: called with the cause when the connection is lost, and without when it is back. */
  readonly onConnectionChange?: (loss: ClientError | undefined) => void;
}

export interface Settings extends Required<Omit<ClientOptions, 'urls' | 'password' | 'tls'>> {
  readonly endpoints: readonly AmqpEndpoint[];
  readonly password: string | undefined;
  readonly tls: Tls | undefined;
}

export function readOptions(options: ClientOptions): Settings {
  const { urls, user, password, timeoutMs = 60_000, idleTimeoutMs = 12_000, prefetch = 100 } = options;
  const { reconnect = true, onConnectionChange = (): void => {} } = options;
  const endpoints = [urls ?? []].flat().map(parseAmqpUrl);
  if (endpoints.length === 0 || !user || !(password || options.tls?.cert || options.tls?.pfx)) {
    throw new TypeError('Give at least one URL, a user and a password or a certificate');
  }
  if (options.tls && !endpoints.every(({ secure }) => secure))
    throw new TypeError('With TLS options, every URL must start with amqps://');
  const tls = options.tls && readTls(options.tls);
  checkWhole('timeoutMs', timeoutMs, 1, TIMER_MS_MAX);
  checkWhole('idleTimeoutMs', idleTimeoutMs, 1, TIMER_MS_MAX - 1);
  checkWhole('prefetch', prefetch, 0, PREFETCH_MAX);
  return { endpoints, user, password, tls, timeoutMs, idleTimeoutMs, prefetch, reconnect, onConnectionChange };
}
