export { badRequest, type Headers, HttpError, httpErrorOf, unavailable } from './errors.ts';
export { type Exchange, INERT } from './exchange.ts';
export { type Asking, refuseCrossSite } from './gate.ts';
export { rawBytes, rawText } from './mapping/header-text.ts';
export { postedArrival, REQUEST_BYTES, wholeArrival } from './mapping/posted-body.ts';
export { asSymbol, type Posted, readPostedHeaders } from './mapping/posted-head.ts';
export {
  type Held,
  Presenter,
  type Representation,
  representBody,
  type Shown,
  STALLED_MS_MAX,
  transmit,
} from './mapping/representation.ts';
export { formatValue } from './mapping/value-text.ts';
export { Parameters, percentEncoded } from './parameters.ts';
export { liesUnder } from './push/targets.ts';
export { answerInactive } from './refuse.ts';
export { retryAfterMs } from './retry-after.ts';
export { submit } from './send.ts';
export { type Mount, type RestOptions, RestServer } from './server.ts';
export type { Subscriber } from './subscriber.ts';
export { escaped, readXml } from './xml.ts';
