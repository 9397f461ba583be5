import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Broker, Topics } from './brokers/broker.ts';
import { CACHE } from './paths.ts';
import { interruption } from './processes.ts';

/** Lends an empty directory on the disk that is being measured. */
export async function withDirectory<T>(use: (directory: string) => Promise<T> | T): Promise<T> {
  mkdirSync(CACHE, { recursive: true });
  const directory = mkdtempSync(join(CACHE, 'run-'));
  try {
    return await use(directory);
  } finally {
    rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
    // The next broker must not wait behind this one's dirty pages and freed blocks.
    execFileSync('sync', ['--file-system', CACHE]);
  }
}

/** Returns the folder that has the copies. */
export function keepLogs(directory: string): string {
  const folder = join(CACHE, 'failures', basename(directory));
  const filter = (path: string): boolean =>
    path.endsWith('.log') || statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  cpSync(directory, folder, { recursive: true, filter });
  return folder;
}

/** Runs a broker on empty queues for the length of `use`, which gets the broker's line of versions. */
export function withBroker<T>(
  broker: Broker,
  queues: readonly string[],
  use: (description: string, directory: string) => Promise<T>,
  topics?: Topics,
): Promise<T> {
  return withDirectory(async (directory) => {
    try {
      return await broker
        .start(directory, queues, topics)
        .then((description) => use(description, directory))
        .finally(() => broker.stop());
    } catch (error) {
      interruption.signal.throwIfAborted();
      throw new Error(`${(error as Error).message}\nLogs: ${keepLogs(directory)}`, { cause: error });
    }
  });
}
