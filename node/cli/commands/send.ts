import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Client } from '../../../clients/typescript/index.ts';
import { DEFAULT_LIMITS } from '../../config/settings.ts';
import { causeOf, Failure, formatSize, oneLine } from '../../notation/index.ts';
import { type AccessOptions, resolveAccess } from '../client/access.ts';
import { withClient } from '../client/session.ts';
import { print } from '../terminal.ts';

const STDIN = '-';

export interface SendOptions extends AccessOptions {
  readonly to: string;
  readonly text?: string;
  readonly property?: Readonly<Record<string, string>>;
  readonly type?: string;
  readonly priority?: number;
  readonly ttl?: number;
  readonly dedupId?: string;
  readonly receipt?: boolean;
  readonly timeout: number;
}

export async function send(files: readonly string[], options: SendOptions): Promise<void> {
  checkInputs(files, options);
  const access = await resolveAccess(options);
  await withClient({ ...access, timeoutMs: options.timeout }, async (client) => {
    for (const file of files.length > 0 ? files : [STDIN]) await sendOne(client, file, options);
    await client.close();
  });
}

async function sendOne(client: Client, file: string, options: SendOptions): Promise<void> {
  const { to, text, type, priority, ttl: ttlMs, dedupId, receipt } = options;
  const body = text ?? (file === STDIN ? await buffer(process.stdin) : readFileSync(file));
  const name = oneLine(file !== STDIN ? file : text === undefined ? 'standard input' : 'the text');
  const properties = file === STDIN ? options.property : { ...options.property, file_name: basename(file) };
  await client.send(to, body, { properties, type, priority, ttlMs, dedupId, receipt }).catch((error: Error) => {
    error.message = `${name}: ${error.message}`;
    throw error;
  });
  print(`Sent ${name} (${formatSize(Buffer.byteLength(body))}) to ${to}`);
}

/** Before anything is sent, so that a slip in the last file name does not leave the batch half done. */
function checkInputs(files: readonly string[], { text, dedupId }: SendOptions): void {
  if (text !== undefined && files.length > 0) throw new Failure('badInput', 'Give either --text or files');
  if (dedupId !== undefined && files.length > 1) {
    throw new Failure('badInput', '--dedup-id takes one file, as the others would be dropped as its repeats');
  }
  for (const file of files.filter((name) => name !== STDIN)) {
    try {
      accessSync(file, constants.R_OK);
      const stats = statSync(file);
      if (stats.isDirectory()) throw new Error('it is a folder; name the files in it');
      if (stats.size > DEFAULT_LIMITS.messageBytesMax) {
        throw new Error(
          `its ${stats.size} bytes exceed the ${formatSize(DEFAULT_LIMITS.messageBytesMax)} of a message`,
        );
      }
    } catch (error) {
      throw new Failure('badInput', `Cannot send ${file}: ${causeOf(error)}`);
    }
  }
}
