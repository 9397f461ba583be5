// Bundles admin-web/ into dist/admin-web/, unless that was made of the same sources.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const SOURCES = join(ROOT, 'admin-web');
const BUNDLE = join(ROOT, 'dist/admin-web');
const MARK = 'sources.sha256';

const hash = createHash('sha256');
for (const name of ['package-lock.json', 'node/message/code-page-tables.ts'])
  hash.update(readFileSync(join(ROOT, name)));
for (const name of readdirSync(SOURCES, { recursive: true, encoding: 'utf8' }).sort()) {
  const path = join(SOURCES, name);
  if (statSync(path).isFile() && !name.endsWith('.d.ts')) hash.update(name).update(readFileSync(path));
}
const wanted = hash.digest('hex');
const isCurrent = () => existsSync(join(BUNDLE, MARK)) && readFileSync(join(BUNDLE, MARK), 'utf8') === wanted;

if (!isCurrent()) {
  // A test runner's value would bring in React's development build.
  process.env.NODE_ENV = 'production';
  const { build } = await import('vite');
  // Test files that run side by side may each get here, and none may see half a bundle.
  const outDir = `${BUNDLE}.${process.pid}`;
  await build({ root: SOURCES, logLevel: 'warn', build: { outDir, emptyOutDir: true } });
  writeFileSync(join(outDir, MARK), wanted);
  try {
    if (!isCurrent()) rmSync(BUNDLE, { recursive: true, force: true });
    renameSync(outDir, BUNDLE);
  } catch (error) {
    rmSync(outDir, { recursive: true, force: true });
    if (!isCurrent()) throw error;
  }
}
