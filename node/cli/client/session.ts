import { Client, ClientError, type ClientErrorCode, type ClientOptions } from '../../../clients/typescript/index.ts';
import { Failure } from '../../notation/index.ts';

/** Long, as a command may be held up by whoever reads its output. */
const IDLE_TIMEOUT_MS = 60_000;

const FAILURES: Partial<Record<ClientErrorCode, Failure['kind']>> = { refused: 'refused', 'timed-out': 'timedOut' };

/**
 * Runs a command's work on one connection, and gives its errors their exit status. Messages are fetched only when
 * asked for, so that none is kept from other consumers.
 */
export async function withClient(options: ClientOptions, work: (client: Client) => Promise<void>): Promise<void> {
  try {
    await work(await Client.connect({ ...options, reconnect: false, prefetch: 0, idleTimeoutMs: IDLE_TIMEOUT_MS }));
  } catch (error) {
    throw asFailure(error);
  }
}

export function asFailure(error: unknown): unknown {
  return error instanceof ClientError ? new Failure(FAILURES[error.code] ?? 'failed', error.message) : error;
}
