import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

const MAJOR_MIN = 14;

/** Where Debian, RHEL and Homebrew keep one folder for each major version, off the PATH. */
const VERSIONED_LOCATIONS: readonly (readonly [parent: string, name: RegExp])[] = [
  ['/usr/lib/postgresql', /^\d+$/],
  ['/usr', /^pgsql-\d+$/],
  ['/opt/homebrew/opt', /^postgresql(@\d+)?$/],
  ['/usr/local/opt', /^postgresql(@\d+)?$/],
  ['/home/linuxbrew/.linuxbrew/opt', /^postgresql(@\d+)?$/],
];

interface Installation {
  readonly folder: string;
  readonly major: number;
}

const SERVER = ['postgres', 'initdb'] as const;
const TOOLS = ['pg_dump', 'pg_restore', 'psql'] as const;

/** The folder that holds `postgres` and `initdb`: of exactly `major` for an existing cluster, else of any supported. */
export function findBinaries(major?: number): string {
  const override = process.env.AOS2_POSTGRES_BIN;
  const unfit = new Set<string>();
  let hasNewer = false;
  for (const found of installations(override ? [override] : usualFolders(), SERVER)) {
    if (major === undefined ? found.major >= MAJOR_MIN : found.major === major) return found.folder;
    unfit.add(`version ${found.major} in ${found.folder}`);
    hasNewer ||= major !== undefined && found.major > major;
  }
  const wanted = major === undefined ? `${MAJOR_MIN} or later` : `${major}, which created this data directory,`;
  const where = override ? `in AOS2_POSTGRES_BIN (${override})` : 'on this machine';
  const seen = unfit.size > 0 ? `, only ${[...unfit].join(' and ')}` : '';
  const remedy = hasNewer
    ? `Run the node with version ${major}, or have both installed and move the data with "aos2 upgrade-postgres"`
    : 'Install the server (on Debian: apt-get install postgresql), set AOS2_POSTGRES_BIN to the folder that holds ' +
      '"postgres" and "initdb", or name a server with "database:"';
  throw new Error(`PostgreSQL ${wanted} was not found ${where}${seen}. ${remedy}`);
}

/** The folder with the client programs of a version. */
export function findTools(major: number, orLater = false): string {
  for (const found of installations([process.env.AOS2_POSTGRES_BIN ?? [], usualFolders()].flat(), TOOLS)) {
    if (found.major === major || (orLater && found.major > major)) return found.folder;
  }
  throw new Error(
    `${TOOLS.join(', ')} of PostgreSQL ${major} were not found. Install them (on Debian: apt-get install ` +
      `postgresql-client-${major}), or set AOS2_POSTGRES_BIN to their folder`,
  );
}

/** The newer one is where the node will look for it afterwards. */
export function findForUpgrade(major: number, oldFolder: string | undefined): [Installation, Installation] {
  const override = process.env.AOS2_POSTGRES_BIN;
  const [newest] = [...installations(override ? [override] : usualFolders(), SERVER)].sort((a, b) => b.major - a.major);
  if (!newest || newest.major <= major) {
    throw new Error(
      `The data is of PostgreSQL ${major}, and no later version was found. Install one, or name it in AOS2_POSTGRES_BIN`,
    );
  }
  for (const old of installations(oldFolder ? [oldFolder] : usualFolders(), SERVER)) {
    if (old.major === major) return [old, newest];
  }
  throw new Error(
    `The upgrade also needs PostgreSQL ${major}, which created the data. Install it (on Debian: apt-get install ` +
      `postgresql-${major}), or name the folder of its programs with --old-bin`,
  );
}

function* installations(folders: readonly string[], programs: readonly [string, ...string[]]): Iterable<Installation> {
  const [first] = programs;
  for (const candidate of folders) {
    if (!existsSync(join(candidate, first))) continue;
    const folder = dirname(realpathSync(join(candidate, first)));
    if (programs.every((name) => existsSync(join(folder, name)))) yield { folder, major: majorOf(join(folder, first)) };
  }
}

function usualFolders(): string[] {
  const versioned = VERSIONED_LOCATIONS.filter(([parent]) => existsSync(parent)).flatMap(([parent, name]) =>
    readdirSync(parent)
      .filter((entry) => name.test(entry))
      .sort((left, right) => right.localeCompare(left, 'en', { numeric: true }))
      .map((entry) => join(parent, entry, 'bin')),
  );
  return [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), ...versioned];
}

function majorOf(program: string): number {
  const version = execFileSync(program, ['--version'], { encoding: 'utf8' });
  return Number(/\) (\d+)/.exec(version)?.[1]);
}
