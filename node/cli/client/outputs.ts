import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Message } from 'rhea';
import { bodyBytes } from '../../../clients/typescript/index.ts';
import { oneLine } from '../../notation/index.ts';
import { printable } from '../terminal.ts';

/** In characters, which take up to four of the 255 bytes that a file's name may have. */
const SENDERS_NAME_LENGTH_MAX = 40;

/** Resolves once the message is written, and flushed if it went to a file. */
export type Output = (message: Message) => Promise<void>;

/** Bytes as they are, except on a terminal, which would obey the control characters among them. */
export function bodyToStdout(message: Message): Promise<void> {
  const body = bodyBytes(message);
  return writeStdout(process.stdout.isTTY ? `${printable(body.toString())}\n` : body);
}

export function jsonToStdout(message: Message): Promise<void> {
  const bytes = bodyBytes(message);
  const body = isUtf8(bytes) ? { body: bytes.toString() } : { bodyBase64: bytes.toString('base64') };
  return writeStdout(`${oneLine(JSON.stringify({ ...message, body: undefined, ...body }))}\n`);
}

/** A file appears under its name only when whole. The name starts with the message's id, so a repeat replaces it. */
export function toFolder(folder: string): Output {
  mkdirSync(folder, { recursive: true });
  return async (message) => {
    const draft = join(folder, `.${randomUUID()}.part`);
    try {
      writeFileSync(draft, bodyBytes(message), { flush: true });
      renameSync(draft, join(folder, fileName(message)));
    } finally {
      rmSync(draft, { force: true });
    }
    const descriptor = openSync(folder, 'r');
    fsyncSync(descriptor);
    closeSync(descriptor);
  };
}

export function fileName({ application_properties: properties }: Message): string {
  const id = String(properties?.stmq_id ?? randomUUID());
  const given = typeof properties?.file_name === 'string' ? properties.file_name : '';
  const tail = [...given.slice(-2 * SENDERS_NAME_LENGTH_MAX)].slice(-SENDERS_NAME_LENGTH_MAX).join('');
  return (tail ? `${id}_${tail}` : id).replace(/^[.-]|[^\p{L}\p{M}\p{N}._-]/gu, '_');
}

async function writeStdout(data: string | Buffer): Promise<void> {
  // Node's stream over a file does not notice a short write, as on a disk that fills.
  if (fstatSync(process.stdout.fd).isFile()) {
    writeFileSync(process.stdout.fd, data);
    return fsyncSync(process.stdout.fd);
  }
  return new Promise((resolve, reject) => process.stdout.write(data, (error) => (error ? reject(error) : resolve())));
}
