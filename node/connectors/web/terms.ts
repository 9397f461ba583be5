import type { ServiceDefinition } from '../../directory/index.ts';
import { parseDuration, parseSize } from '../../notation/index.ts';
import { REQUEST_HEADERS, RESPONSE_HEADERS } from './header-rules.ts';
import { type Passed, passed } from './headers.ts';

/** What both kinds of service have, with the defaults filled in. */
export interface Terms {
  readonly timeoutMs: number;
  /** Of what comes from the other side: an inbound request, or an outbound call's answer. */
  readonly bodyBytesMax: number;
  readonly requestHeaders: readonly Passed[];
  readonly responseHeaders: readonly Passed[];
}

const known = new WeakMap<ServiceDefinition, Terms>();

export function termsOf(service: ServiceDefinition): Terms {
  let terms = known.get(service);
  if (!terms) {
    const { timeout = '30s', maxSize = '16MiB', passHeaders = [] } = service;
    terms = {
      timeoutMs: parseDuration(timeout),
      bodyBytesMax: parseSize(maxSize, 1, Number.MAX_SAFE_INTEGER),
      requestHeaders: passed([...REQUEST_HEADERS, ...passHeaders]),
      responseHeaders: passed([...RESPONSE_HEADERS, ...passHeaders]),
    };
    known.set(service, terms);
  }
  return terms;
}
