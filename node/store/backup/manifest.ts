import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { findTools } from '../cluster/index.ts';
import { runTool } from './tools.ts';

export const DUMP_FILE = 'database.dump';
export const MANIFEST_FILE = 'backup.json';

const manifestSchema = z.object({
  node: z.string(),
  takenAt: z.iso.datetime(),
  schemaVersion: z.int(),
  postgresMajor: z.int(),
  bytes: z.int(),
  sha256: z.string(),
});

export type Manifest = z.output<typeof manifestSchema>;

export async function digestOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}

export async function readManifest(folder: string): Promise<Manifest> {
  const file = join(folder, MANIFEST_FILE);
  try {
    return manifestSchema.parse(JSON.parse(await readFile(file, 'utf8')));
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).syscall ? (error as Error).message : `${file} is damaged`;
    throw new Error(`${folder} is no finished backup: ${cause}. Name a folder that "aos2 backup" has written`);
  }
}

export async function checkDigest(folder: string, { sha256 }: Manifest): Promise<void> {
  const file = join(folder, DUMP_FILE);
  if ((await digestOf(file)) === sha256) return;
  throw new Error(`${file} is damaged: its checksum is not the one in ${MANIFEST_FILE}. Use another copy or backup`);
}

/** Has PostgreSQL unpack every table, which needs no server. */
export async function checkReadable(folder: string, { postgresMajor }: Manifest): Promise<void> {
  const tools = { folder: findTools(postgresMajor, true), environment: {} };
  await runTool(tools, 'pg_restore', ['--file=/dev/null', '--', join(folder, DUMP_FILE)]).done;
}

export async function verifyBackup(folder: string): Promise<Manifest> {
  const manifest = await readManifest(folder);
  await checkDigest(folder, manifest);
  await checkReadable(folder, manifest);
  return manifest;
}
