/** What a server may take for a step up or a separator, though a URL parser does not. */
const DISGUISED_STEP = /%(2f|5c|00|25(2e|2f|5c))|\/(\.|%2e){2}[^/]/i;

/** The administrator's list of where messages may be pushed. */
export class Targets {
  private prefixes: readonly URL[] = [];

  configure(prefixes: readonly string[]): void {
    this.prefixes = prefixes.map((prefix) => new URL(prefix));
  }

  allows(url: URL): boolean {
    if (url.username !== '' || url.password !== '' || !/^https?:$/.test(url.protocol)) return false;
    return this.prefixes.some((prefix) => liesUnder(url, prefix));
  }
}

/** Scheme, host and port must be those of the prefix, and the path must go on from it by whole segments. */
export function liesUnder(url: URL, { origin, pathname }: URL): boolean {
  const folder = pathname.endsWith('/') ? pathname : `${pathname}/`;
  const inside = `${url.pathname}/`.startsWith(folder);
  return origin === url.origin && inside && (folder === '/' || !DISGUISED_STEP.test(url.pathname));
}

/** Senders and the log get this too, so it leaves out the login, the path and the query, which may hold secrets. */
export function notAllowed(url: URL): string {
  return `The URL at ${url.protocol}//${url.host} is not under any of rest.pushTargets in the node's config`;
}
