import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './processes.ts';
import { scratchDirectory } from './scratch.ts';

/** The work tree as a repository of its own, with nothing installed or built. */
export function freshClone() {
  const clone = join(scratchDirectory(), 'aos2');
  const left = ['.git', '.cache', 'node_modules', 'dist', 'data'];
  cpSync(ROOT, clone, { recursive: true, filter: (path) => !left.some((name) => path === join(ROOT, name)) });
  const git = (...parameters: string[]) => execFileSync('git', parameters, { cwd: clone, stdio: 'pipe' });
  git('init');
  git('add', '.');
  git(
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.org',
    '-c',
    'commit.gpgsign=false',
    'commit',
    '-m',
    'Test',
  );
  return clone;
}
