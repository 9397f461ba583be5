// A folder of its own, so that the node's config can check URLs without loading rhea.

export const AMQP_PORT = 5672;
const AMQPS_PORT = 5671;

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export interface AmqpEndpoint extends Endpoint {
  /** Whether it speaks TLS. */
  readonly secure: boolean;
}

/** The messages never quote the URL, which may hold a password. */
export function parseAmqpUrl(text: string): AmqpEndpoint {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const secure = url?.protocol === 'amqps:';
  if (!url?.hostname || !(secure || url.protocol === 'amqp:'))
    throw new TypeError('write a URL such as amqp://127.0.0.1:5672 or amqps://host:5671');
  if (url.username || url.password) {
    throw new TypeError('leave the user and password out of the URL; give them separately');
  }
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || (secure ? AMQPS_PORT : AMQP_PORT)),
    secure,
  };
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
