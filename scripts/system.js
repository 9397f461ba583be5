import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const APT = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', '-q', '-o', 'DPkg::Lock::Timeout=600'];
const UNPACKED = fileURLToPath(new URL('../.cache/programs', import.meta.url));

/**
 * Output goes to standard error, which leaves standard output to the command that the set-up precedes.
 * @param {string} program
 * @param {string[]} parameters
 * @param {string} [cwd]
 */
export function run(program, parameters, cwd) {
  const { status, error } = spawnSync(program, parameters, { cwd, stdio: ['inherit', 2, 2] });
  if (status !== 0)
    throw new Error(`"${[program, ...parameters].join(' ')}" failed${error ? `: ${error.message}` : ''}`);
}

/**
 * @param {string} program
 * @param {string[]} parameters
 */
export function succeeds(program, parameters) {
  return spawnSync(program, parameters, { stdio: 'ignore' }).status === 0;
}

/**
 * Installs with the first of the given package managers that this system has.
 * @param {string} title
 * @param {Partial<Record<'apt-get' | 'dnf' | 'brew', string[]>>} packagesByManager
 */
export function installPackages(title, packagesByManager) {
  const found = Object.entries(packagesByManager).find(([manager]) => succeeds(manager, ['--version']));
  if (!found) {
    const managers = Object.keys(packagesByManager).join(' or ');
    throw new Error(
      `${title} is missing, and there is no ${managers} to install it with. Install it and run this again`,
    );
  }
  const [manager, packages] = found;
  console.error(`${title} is missing. Installing it with: ${manager} install ${packages.join(' ')}`);
  if (manager === 'brew') run('brew', ['install', ...packages]);
  else if (manager === 'dnf') runAsRoot(['dnf', 'install', '-y', ...packages]);
  else {
    updateAptLists();
    runAsRoot([...APT, 'install', '-y', '--no-install-recommends', ...packages]);
  }
}

/**
 * Gets a program whose Debian package would start a service if it were installed. The package, and those that it needs
 * and the system lacks, are only unpacked under .cache.
 * @param {string} program
 * @param {string[]} packages The first that the system's lists have is taken.
 */
export function unpackProgram(program, packages) {
  if (!succeeds('apt-get', ['--version'])) {
    throw new Error(`${program} is missing, and there is no apt-get to fetch it with. Install it and run this again`);
  }
  console.error(`${program} is missing. Unpacking it into .cache/programs, which installs and starts nothing`);
  updateAptLists();
  const simulation = ['install', '--simulate', '--reinstall', '--no-install-recommends'];
  const name = packages.find((each) => succeeds('apt-get', [...simulation, each]));
  if (!name) throw new Error(`apt-get cannot get ${packages.join(' or ')}. Install ${program} and run this again`);
  const plan = execFileSync('apt-get', [...simulation, name], { encoding: 'utf8' });
  mkdirSync(UNPACKED, { recursive: true });
  const draft = mkdtempSync(join(UNPACKED, `${program}-draft-`));
  try {
    run('apt-get', ['-q', 'download', ...(plan.match(/(?<=^Inst )\S+/gm) ?? [])], draft);
    for (const file of readdirSync(draft)) run('dpkg-deb', ['--extract', file, 'root'], draft);
    renameSync(join(draft, 'root'), join(UNPACKED, program));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/**
 * How to run a program that `unpackProgram` may have got: what to put before its files' paths, and its environment.
 * @param {string} program
 * @returns {{ root: string, env: NodeJS.ProcessEnv }}
 */
export function placeOf(program) {
  const root = join(UNPACKED, program);
  if (!existsSync(root)) return { root: '', env: {} };
  const libraries = ['lib', 'usr/lib']
    .map((name) => join(root, name))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => [folder, ...readdirSync(folder).map((name) => join(folder, name))]);
  return { root, env: { PATH: `${join(root, 'usr/bin')}:${process.env.PATH}`, LD_LIBRARY_PATH: libraries.join(':') } };
}

function updateAptLists() {
  try {
    runAsRoot([...APT, 'update']);
  } catch {
    console.error('The package lists could not all be updated; going on with those at hand');
  }
}

/** @param {string[]} command */
function runAsRoot(command) {
  if (process.getuid?.() === 0) run('env', command);
  else if (succeeds('sudo', ['--version'])) run('sudo', ['env', ...command]);
  else throw new Error(`This needs root, and there is no sudo. Run as root: ${command.join(' ')}`);
}
