import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE } from './cache.js';
import { installPackages, run, succeeds } from './system.js';

/**
 * Installs programs from conda-forge under .cache, once, and gives the folder that holds them.
 * @param {...string} packages
 * @returns {string}
 */
export function condaPrograms(...packages) {
  // Such an environment cannot be moved, so it is marked when it is complete.
  const prefix = join(CACHE, 'conda', packages.join('+').replace(/[^\w.+]/g, '-'));
  const mark = join(prefix, 'complete');
  if (!existsSync(mark)) {
    if (!succeeds('micromamba', ['--version'])) {
      installPackages('micromamba', { 'apt-get': ['micromamba'], dnf: ['micromamba'], brew: ['micromamba'] });
    }
    console.error(`Installing ${packages.join(', ')} from conda-forge into ${prefix}`);
    rmSync(prefix, { recursive: true, force: true });
    run('micromamba', ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages]);
    writeFileSync(mark, '');
  }
  return join(prefix, 'bin');
}
