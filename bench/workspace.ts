import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Aos2 } from './brokers/aos2.ts';
import type { Broker, Topics } from './brokers/broker.ts';
import { CACHE } from './paths.ts';
import { interruption } from './processes.ts';

const LOG_BYTES_MAX = 2 ** 24;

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

/** A line for each message makes a peer several times slower, and nothing else would show it. */
function checkLogs(directory: string): void {
  for (const name of readdirSync(directory, { recursive: true, encoding: 'utf8' })) {
    const bytes = name.endsWith('.log') ? statSync(join(directory, name)).size : 0;
    if (bytes > LOG_BYTES_MAX) throw new Error(`${name} has ${bytes} bytes, so logging has slowed the peer`);
  }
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
      const result = await broker
        .start(directory, queues, topics)
        .then((description) => use(description, directory))
        .finally(() => broker.stop());
      if (!(broker instanceof Aos2)) checkLogs(directory);
      return result;
    } catch (error) {
      interruption.signal.throwIfAborted();
      throw new Error(`${(error as Error).message}\nLogs: ${keepLogs(directory)}`, { cause: error });
    }
  });
}
