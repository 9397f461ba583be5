import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { Failure } from '../notation/index.ts';
import type { Config } from './config.ts';

/**
 * Loads a config in a thread that then ends. A large file takes seconds, which a running node must not spend deaf,
 * and the parser and its garbage leave with the thread.
 */
export async function loadConfigAside(file: string): Promise<Config> {
  const [result]: (Config | string)[] = await once(
    new Worker(new URL(import.meta.url), { workerData: file }),
    'message',
  );
  if (typeof result !== 'object') throw new Failure('badInput', String(result));
  return result;
}

if (!isMainThread) {
  const { loadWholeConfig } = await import('./load.ts');
  try {
    parentPort?.postMessage(await loadWholeConfig(workerData));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    parentPort?.postMessage(error.message);
  }
}
