import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';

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

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.txt': 'text/plain; charset=utf-8',
  '.svg': 'image/svg+xml',
};

interface BundledFile {
  readonly plain: Buffer;
  readonly packed: Buffer;
  readonly tag: string;
}

let bundle: Promise<Map<string, BundledFile>> | undefined;

/** Every path but an asset's gives the one page, which shows the view that the path names. */
export async function serveConsole(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { url = '', headers } = request;
  const [{ default: fresh }, { default: Negotiator }] = await Promise.all([import('fresh'), import('negotiator')]);
  bundle ??= readBundle();
  const files = await bundle.catch((cause: unknown) => {
    bundle = undefined;
    throw new Error('The console cannot be read; "npm run build" makes it', { cause });
  });
  const isAsset = url.startsWith(ASSETS);
  const name = isAsset ? `assets/${url.slice(ASSETS.length).split('?')[0]}` : 'index.html';
  const file = files.get(name);
  if (!file) return void response.writeHead(404, HEADERS).end();
  // An asset's name holds the hash of its content.
  const caching = { ...HEADERS, 'Cache-Control': isAsset ? 'max-age=31536000, immutable' : 'no-cache', ETag: file.tag };
  if (fresh(headers, { etag: file.tag })) return void response.writeHead(304, caching).end();
  const isPacked = new Negotiator(request).encoding(['gzip', 'identity']) === 'gzip';
  const body = isPacked ? file.packed : file.plain;
  if (isPacked) response.setHeader('Content-Encoding', 'gzip');
  const type = TYPES[extname(name)] ?? 'application/octet-stream';
  response.writeHead(200, { ...caching, 'Content-Type': type, 'Content-Length': body.length }).end(body);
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
