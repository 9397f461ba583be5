import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Request, Response } from 'express';

const BUNDLE = join(dirname(createRequire(import.meta.url).resolve('#package.json')), 'dist/admin-web');
const ASSETS = '/console/assets/';

const HEADERS = {
  'Content-Security-Policy': [
    "default-src 'none'",
    ...['script', 'style', 'connect'].map((kind) => `${kind}-src 'self'`),
    "img-src 'self' data:",
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  Vary: 'Accept-Encoding',
};

interface BundledFile {
  readonly plain: Buffer;
  readonly packed: Buffer;
  readonly tag: string;
}

let bundle: Promise<Map<string, BundledFile>> | undefined;

/** Every path but an asset's gives the one page, which shows the view that the path names. */
export async function serveConsole(request: Request, response: Response): Promise<void> {
  bundle ??= readBundle();
  const files = await bundle.catch((cause: unknown) => {
    bundle = undefined;
    throw new Error('The console cannot be read; "npm run build" makes it', { cause });
  });
  const isAsset = request.path.startsWith(ASSETS);
  const name = isAsset ? `assets/${request.path.slice(ASSETS.length)}` : 'index.html';
  const file = files.get(name);
  response.set(HEADERS);
  if (!file) return void response.sendStatus(404);
  const isPacked = request.acceptsEncodings('gzip') !== false;
  if (isPacked) response.set('Content-Encoding', 'gzip');
  // An asset's name holds the hash of its content.
  response.set({ 'Cache-Control': isAsset ? 'max-age=31536000, immutable' : 'no-cache', ETag: file.tag });
  response.type(extname(name)).send(isPacked ? file.packed : file.plain);
}

/** All at once, so that an upgrade of the files under a running node cannot mix two versions. */
async function readBundle(): Promise<Map<string, BundledFile>> {
  const names = ['index.html', ...(await readdir(join(BUNDLE, 'assets'))).map((name) => `assets/${name}`)];
  const files = new Map<string, BundledFile>();
  for (const name of names) {
    const plain = await readFile(join(BUNDLE, name));
    const tag = `W/"${createHash('sha256').update(plain).digest('base64url')}"`;
    files.set(name, { plain, packed: await promisify(gzip)(plain), tag });
  }
  return files;
}
