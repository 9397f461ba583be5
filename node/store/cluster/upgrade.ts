import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from './home.ts';
import { ROLE } from './settings.ts';

/** A finished copy has this name while it changes places with the old cluster. */
const UPGRADED = 'upgraded';

export interface Upgrade {
  readonly fromMajor: number;
  readonly toMajor: number;
  /** Where the old cluster stays. */
  readonly kept: string;
}

export function majorOfData(data: string): number {
  return Number(readFileSync(join(data, 'PG_VERSION'), 'utf8'));
}

/** The new cluster must agree with the old one on checksums, which initdb turns on by itself from version 18. */
export function checksumOptions(oldBinaries: string, data: string, toMajor: number): string[] {
  const control = execFileSync(join(oldBinaries, 'pg_controldata'), [data], { encoding: 'utf8', env: { LC_ALL: 'C' } });
  if (/checksum version: +[1-9]/.test(control)) return ['--data-checksums'];
  return toMajor >= 18 ? ['--no-data-checksums'] : [];
}

export function upgradeParameters(home: Home, oldBinaries: string, newBinaries: string, draft: string): string[] {
  return [
    `--old-bindir=${oldBinaries}`,
    `--new-bindir=${newBinaries}`,
    `--old-datadir=${join(home.serverPath, 'data')}`,
    `--new-datadir=${join(home.serverPath, draft)}`,
    `--socketdir=${home.serverPath}`,
    `--username=${ROLE}`,
  ];
}

export function swapIn(home: Home, draft: string, kept: string): void {
  // pg_upgrade's script would delete the folder "data", which is about to be the new cluster.
  rmSync(join(home.path, 'delete_old_cluster.sh'), { force: true });
  renameSync(join(home.path, draft), join(home.path, UPGRADED));
  home.flush();
  renameSync(join(home.path, 'data'), kept);
  finishSwap(home);
}

/**
 * Also after a crash between the two steps, which would otherwise pass for a node without data. After one before them
 * the old cluster goes on, and the copy must not come back later with what it had then.
 */
export function finishSwap(home: Home): void {
  const [upgraded, data] = [join(home.path, UPGRADED), join(home.path, 'data')];
  if (!existsSync(upgraded)) return;
  if (existsSync(data)) rmSync(upgraded, { recursive: true });
  else renameSync(upgraded, data);
  home.flush();
}
