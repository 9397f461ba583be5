/** Carries the login where `Authorization` is taken. */
export const LOGIN_HEADER = 'aos2-authorization';

const CREDENTIALS = `(proxy-)?authorization|${LOGIN_HEADER}|(www|proxy)-authenticate|(set-)?cookie2?`;
const TRANSPORT = 'host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|date|proxy-.*|http2-settings';
const BODY = 'content-(length|type|encoding)';
const BROWSER_POLICY = [
  'access-control-.*|content-security-.*|cross-origin-.*|x-content-type-options|cache-control|alt-svc|refresh',
  'strict-transport-security|clear-site-data|service-worker-allowed|nel|report(ing-endpoints|-to)',
].join('|');
const UNPASSABLE = new RegExp(`^(${CREDENTIALS}|${TRANSPORT}|${BODY}|${BROWSER_POLICY})$`);

/** What passes between HTTP and a message without a service's saying so. */
export const REQUEST_HEADERS = ['accept', 'accept-language', 'if-match', 'if-none-match', 'if-modified-since'];
export const RESPONSE_HEADERS = ['location', 'etag', 'last-modified', 'retry-after'];

/** False for a header that holds credentials, belongs to one connection or body, or tells a browser whom to trust. */
export function isPassable(lowerCaseName: string): boolean {
  return !UNPASSABLE.test(lowerCaseName);
}

export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'] as const;
/** A SOAP action that can stand in quotes. */
export const ACTION = /^[!#-[\]-~]{0,2000}$/;

/** Lists the services that have led to a message. As a header it passes through a node's own `/services` too. */
export const CALLED = 'stmq_called';
export const LOOP_STATUS = 508;
