import { BlockList, isIPv6 } from 'node:net';
import { parseWhole } from './units.ts';

export { AMQP_PORT, formatEndpoint, parseAmqpUrl } from '../../clients/typescript/url/index.ts';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export const LOOPBACK = '127.0.0.1';
export const HTTP_PORT = 8080;

/** Reads `host:port`, `[::1]:port`, or a bare port on loopback. */
export function parseEndpoint(text: string): Endpoint {
  const [, ipv6, name, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]+)):)?(\d+)$/i.exec(text) ?? [];
  if (port === undefined || (ipv6 !== undefined && !isIPv6(ipv6))) {
    throw new Error('write host:port, such as 127.0.0.1:5672 or "[::1]:5672", or only the port');
  }
  return { host: ipv6 ?? name ?? LOOPBACK, port: parseWhole(port, 0, 65_535) };
}

export function isLoopback({ host }: Endpoint): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return host.toLowerCase() === 'localhost' || loopback.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}
