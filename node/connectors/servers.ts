import type { ConnectorDefinition } from '../directory/index.ts';
import { parseDuration } from '../notation/index.ts';
import { socketCause } from '../socket/index.ts';
import type { Attempt } from './kind.ts';

const USUAL_TIMEOUT = '30s';

export function timeoutMsOf({ timeout = USUAL_TIMEOUT }: ConnectorDefinition): number {
  return parseDuration(timeout);
}

/**
 * Tries the URLs in turn, each for its share of the timeout. Every attempt starts with another, since a server may
 * take the connection and then be of no use. The signal that `dial` gets does not abort once it has succeeded.
 */
export async function firstReachable<Opened>(
  connector: ConnectorDefinition,
  { number, signal }: Attempt,
  dial: (url: URL, signal: AbortSignal) => Promise<Opened>,
): Promise<Opened> {
  const { urls } = connector;
  const causes: string[] = [];
  for (let tried = 0; tried < urls.length && !signal.aborted; tried++) {
    const place = (number + tried) % urls.length;
    const url = new URL(urls[place] as string);
    const dialling = new AbortController();
    const abort = (): void => dialling.abort();
    const timer = setTimeout(abort, (0.9 * timeoutMsOf(connector)) / urls.length);
    signal.addEventListener('abort', abort);
    try {
      return await dial(url, dialling.signal);
    } catch (error) {
      causes[place] = `${url.host}: ${dialling.signal.aborted ? 'no answer in time' : socketCause(error as Error)}`;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
  throw new Error(causes.filter(Boolean).join('; '));
}
