// Builds an archive that installs with no network: `node scripts/bundle.js [--no-packages] [FOLDER]`. It holds the
// package with its dependencies, the Node.js that runs this script, and Debian's PostgreSQL with all that it needs.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { run } from './system.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const PACKAGES = ['postgresql', 'libxslt1.1'];

/** @param {string} folder */
function addApplication(folder) {
  run('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', folder], ROOT);
  const [archive = ''] = readdirSync(folder);
  run('tar', ['-xf', archive], folder);
  rmSync(join(folder, archive));
  const app = join(folder, 'app');
  renameSync(join(folder, 'package'), app);
  cpSync(join(ROOT, 'package-lock.json'), join(app, 'package-lock.json'));
  run('npm', ['ci', '--omit=dev', '--ignore-scripts', '--no-bin-links', '--no-audit', '--no-fund'], app);
}

/** @param {string} folder */
function addRuntime(folder) {
  const prefix = dirname(dirname(process.execPath));
  const licence = ['LICENSE', 'share/doc/nodejs/LICENSE'].map((name) => join(prefix, name)).find(existsSync);
  if (!licence || process.config.variables.node_shared_openssl) {
    throw new Error(`${process.execPath} cannot be copied to another machine. Run this with a build by nodejs.org`);
  }
  cpSync(process.execPath, join(folder, 'node'));
  cpSync(licence, join(folder, 'LICENSE'));
}

/**
 * A repository with all that the packages need on a system that has nothing, of which apt takes what is missing.
 * @param {string} folder
 */
function addPackages(folder) {
  mkdirSync(join(folder, 'partial'), { recursive: true });
  const options = [
    'Dir::State::status=/dev/null',
    `Dir::Cache::archives=${folder}`,
    'Debug::NoLocking=true',
    'APT::Sandbox::User=root',
  ];
  const download = ['install', '-qqy', '--download-only', '--no-install-recommends', ...PACKAGES];
  run('apt-get', [...options.flatMap((option) => ['-o', option]), ...download]);
  rmSync(join(folder, 'partial'), { recursive: true });
  const index = readdirSync(folder).map((name) => {
    const control = execFileSync('dpkg-deb', ['--field', join(folder, name)], { encoding: 'utf8' });
    const bytes = readFileSync(join(folder, name));
    return `${control}Filename: ./${name}\nSize: ${bytes.length}\nSHA256: ${hash('sha256', bytes)}\n`;
  });
  writeFileSync(join(folder, 'Packages'), index.join('\n'));
  writeFileSync(join(folder, 'wanted'), `${PACKAGES.join('\n')}\n`);
}

/** @param {string} folder */
function checksumsOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name)).sort();
  return paths.map((path) => `${hash('sha256', readFileSync(path))}  ${relative(folder, path)}\n`).join('');
}

const { values, positionals } = parseArgs({ options: { 'no-packages': { type: 'boolean' } }, allowPositionals: true });
const work = mkdtempSync(join(tmpdir(), 'aos2-bundle-'));
try {
  const draft = join(work, 'draft');
  mkdirSync(draft);
  addApplication(draft);
  addRuntime(join(draft, 'node'));
  cpSync(join(ROOT, 'deploy/bundle'), draft, { recursive: true });
  if (!values['no-packages']) addPackages(join(draft, 'packages'));
  const checksums = checksumsOf(draft);
  writeFileSync(join(draft, 'SHA256SUMS'), checksums);
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  // Two builds of one version are installed side by side too.
  const name = `aos2-${version}-${hash('sha256', checksums).slice(0, 8)}-${process.platform}-${process.arch}`;
  renameSync(draft, join(work, name));
  const archive = resolve(positionals[0] ?? '.', `${name}.tgz`);
  run('tar', ['--owner=0', '--group=0', '-czf', archive, name], work);
  console.log(archive);
} catch (error) {
  console.error(`No bundle was built: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
} finally {
  rmSync(work, { recursive: true, force: true });
}
