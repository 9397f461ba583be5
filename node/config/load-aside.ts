import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { Failure } from '../notation/index.ts';
import type { Config } from './config.ts';

const LOADER = fileURLToPath(new URL('./loader.js', import.meta.url));

/**
 * Loads a config in a process that then ends. A large file takes seconds, which a running node must not spend deaf. A
 * thread would leave up to 12 MB of the parser's memory behind.
 */
export function loadConfigAside(file: string): Promise<Config> {
  return new Promise((resolve, reject) => {
    // Detached, so that a Ctrl-C reaches the node alone.
    fork(LOADER, [file], { serialization: 'advanced', execArgv: [], detached: true })
      .on('message', (result: Config | string) =>
        typeof result === 'string' ? reject(new Failure('badInput', result)) : resolve(result),
      )
      .on('error', reject)
      .on('close', (code, signal) => reject(new Error(`The process that read ${file} ended with ${signal ?? code}`)));
  });
}
