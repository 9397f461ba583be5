/** The wait that a `Retry-After` asks for, in seconds or as a date (RFC 9110, 10.2.3), up to `maxMs`. */
export function retryAfterMs(header: string | undefined, maxMs: number): number | undefined {
  if (header === undefined) return undefined;
  const waitMs = /^\d+$/.test(header) ? 1000 * Number(header) : Date.parse(header) - Date.now();
  return waitMs >= 0 ? Math.min(waitMs, maxMs) : undefined;
}
