import type { ServiceDefinition } from '../../directory/index.ts';
import { parseDuration, parseSize } from '../shapes.ts';
import { REQUEST_HEADERS, RESPONSE_HEADERS } from './header-rules.ts';

/** What both kinds of service have, with the defaults filled in. */
export interface Terms {
  readonly timeoutMs: number;
  /** Of what comes from the other side: an inbound request, or an outbound call's answer. */
  readonly bodyBytesMax: number;
  /** The headers that pass as properties, in lower case. */
  readonly requestHeaders: readonly string[];
  readonly responseHeaders: readonly string[];
}

const known = new WeakMap<ServiceDefinition, Terms>();

export function termsOf(service: ServiceDefinition): Terms {
  let terms = known.get(service);
  if (!terms) {
    const { timeout = '30s', maxSize = '16MiB', passHeaders = [] } = service;
    const passed = passHeaders.map((name) => name.toLowerCase());
    terms = {
      timeoutMs: parseDuration(timeout),
      bodyBytesMax: parseSize(maxSize, 1, Number.MAX_SAFE_INTEGER),
      requestHeaders: [...new Set([...REQUEST_HEADERS, ...passed])],
      responseHeaders: [...new Set([...RESPONSE_HEADERS, ...passed])],
    };
    known.set(service, terms);
  }
  return terms;
}
