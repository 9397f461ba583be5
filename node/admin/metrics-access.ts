import type { IncomingMessage } from 'node:http';
import type { MonitorSettings } from '../monitor/index.ts';
import { isLoopback } from '../notation/index.ts';

const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-real-ip', 'via'];

/**
 * Whether a scrape needs no login. A proxy on this machine connects from loopback for strangers, and so does a browser
 * whose page has had its own name resolved to it.
 */
export function isOpenScrape(
  { socket, headers, httpVersion }: IncomingMessage,
  open: MonitorSettings['openMetrics'],
): boolean {
  if (open !== 'loopback') return open === 'anyone';
  const named = headers.host?.replace(/:\d+$/, '').replace(/^\[|\]$/g, '');
  const isLocal = [socket.remoteAddress, named].every((host) => host && isLoopback({ host, port: 0 }));
  // With its defaults nginx adds no header and rewrites Host, but it speaks HTTP/1.0, as no scraper does.
  return isLocal && httpVersion !== '1.0' && !PROXY_HEADERS.some((name) => name in headers);
}
