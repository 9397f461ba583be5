// Makes a checkout ready: `node scripts/set-up.js STEP...`. It runs before any dependency is installed, and each
// step does nothing when its work is already done.
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { installPackages, placeOf, run, succeeds, unpackProgram } from './system.js';

const INSTALLED_MARK = 'node_modules/.aos2-lockfile';

function dependencies() {
  const wanted = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
  if (existsSync(INSTALLED_MARK) && readFileSync(INSTALLED_MARK, 'utf8') === wanted) return;
  if (!succeeds('npm', ['ls', '--global=false', '--include=dev']) || !existsSync('node_modules/.bin/tsc')) {
    console.error('Installing the npm dependencies');
    // The flags undo what `npm install --global` of a git URL and `npm pack --dry-run` pass down.
    run('npm', [
      'ci',
      '--include=dev',
      '--ignore-scripts',
      '--global=false',
      '--dry-run=false',
      '--no-audit',
      '--no-fund',
    ]);
  }
  writeFileSync(INSTALLED_MARK, wanted);
}

function compile() {
  dependencies();
  run('node_modules/.bin/tsc', []);
  chmodSync('dist/node/cli/main.js', 0o755);
}

function build() {
  compile();
  run(process.execPath, ['scripts/build-console.js']);
}

/**
 * To build a git URL, npm runs a second npm in a temporary clone. That one inherits `--global` and links the clone
 * into place, so the install would report success and leave a link to a deleted folder.
 */
function installable() {
  const { _PACOTE_NO_PREPARE_: inClone, npm_config_global: global, npm_config_install_links: copies } = process.env;
  if (inClone && global === 'true' && copies !== 'true') {
    throw new Error('To install a git URL globally, npm needs one more flag: npm install --global --install-links URL');
  }
}

/** Follows `build`, whose search for the server it uses. */
async function postgres() {
  const { findBinaries } = await import(new URL('../dist/node/store/cluster/binaries.js', import.meta.url).href);
  try {
    findBinaries();
  } catch (error) {
    if (process.env.AOS2_POSTGRES_BIN) throw error;
    installPackages('PostgreSQL', { 'apt-get': ['postgresql'], dnf: ['postgresql-server'], brew: ['postgresql@17'] });
    findBinaries();
  }
}

/** The independent AMQP clients that the tests drive. */
function clients() {
  if (!succeeds('/usr/bin/python3', ['-c', 'import proton'])) {
    installPackages('Qpid Proton for Python', { 'apt-get': ['python3-qpid-proton'], dnf: ['python3-qpid-proton'] });
  }
  if (!succeeds('go', ['version'])) installPackages('Go', { 'apt-get': ['golang-go'], dnf: ['golang'], brew: ['go'] });
  if (!['cmake', 'c++', 'make'].every((program) => succeeds(program, ['--version']))) {
    installPackages('A C++ compiler with CMake', {
      'apt-get': ['cmake', 'g++', 'make'],
      dnf: ['cmake', 'gcc-c++', 'make'],
    });
  }
  if (!succeeds('c++', ['-E', '-x', 'c++', '-include', 'proton/container.hpp', '/dev/null'])) {
    installPackages('Qpid Proton for C++', { 'apt-get': ['libqpid-proton-cpp12-dev'], dnf: ['qpid-proton-cpp-devel'] });
  }
  if (!succeeds('c++', ['-E', '-x', 'c++', '-include', 'openssl/ssl.h', '/dev/null'])) {
    installPackages("OpenSSL's headers", { 'apt-get': ['libssl-dev'], dnf: ['openssl-devel'] });
  }
  if (!succeeds('curl', ['--version'])) installPackages('curl', { 'apt-get': ['curl'], dnf: ['curl'] });
  if (!succeeds('xsltproc', ['--version'])) installPackages('xsltproc', { 'apt-get': ['xsltproc'], dnf: ['libxslt'] });
}

function ldap() {
  if (!existsSync(`${placeOf('slapd').root}/usr/sbin/slapd`)) unpackProgram('slapd', ['slapd']);
}

function promtool() {
  if (placeOf('promtool').root || succeeds('promtool', ['--version'])) return;
  // Homebrew starts no service unless it is told to.
  if (succeeds('brew', ['--version'])) installPackages('promtool', { brew: ['prometheus'] });
  else unpackProgram('promtool', ['promtool', 'prometheus']);
}

function chromium() {
  if (succeeds(process.env.AOS2_CHROMIUM ?? 'chromium', ['--version'])) return;
  installPackages('Chromium', { 'apt-get': ['chromium'], dnf: ['chromium'] });
}

function java() {
  if (succeeds('javac', ['--version']) && succeeds('mvn', ['--version'])) return;
  const packages = { 'apt-get': ['default-jdk-headless', 'maven'], dnf: ['java-devel', 'maven'], brew: ['maven'] };
  installPackages('A JDK with Maven', packages);
}

/** @type {Record<string, () => unknown>} */
const STEPS = { installable, dependencies, compile, build, postgres, clients, ldap, promtool, chromium, java };

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
try {
  for (const name of process.argv.slice(2)) {
    const step = STEPS[name];
    if (!step) throw new Error(`There is no step "${name}", only ${Object.keys(STEPS).join(', ')}`);
    await step();
  }
} catch (error) {
  console.error(`Set-up failed: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
