import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { ensure } from '../../bench/install.ts';
import { findBinaries } from '../../node/store/cluster/index.ts';
import { run, succeeds } from '../../scripts/system.js';
import { bodies } from '../kit/client.ts';
import { logIn } from '../kit/load.ts';
import { SpawnedNode } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';

/** Not in the cache, as the server's user may have no right to the folders above that, and a copy would not run. */
function newerBinaries() {
  const folder = scratchDirectory();
  chmodSync(folder, 0o755);
  ensure('micromamba', () => succeeds('micromamba', ['--version']), { 'apt-get': ['micromamba'], dnf: ['micromamba'] });
  const prefix = join(folder, 'postgresql');
  run('micromamba', ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', 'postgresql=18']);
  return join(prefix, 'bin');
}

test('a private PostgreSQL moves to a newer version with its messages, by the command or by a backup', {
  timeout: 400_000,
}, async () => {
  const [older, newer] = [findBinaries(), newerBinaries()];
  const node = await SpawnedNode.start('N');
  const home = join(node.data, 'postgres');
  const version = (name) => Number(readFileSync(join(home, name, 'PG_VERSION'), 'utf8'));
  const major = version('data');
  expect(major, 'this test needs a PostgreSQL older than 18 as the usual one').toBeLessThan(18);
  const upgrade = async (oldBin = older) => {
    const { stdout, stderr } = await node.run('upgrade-postgres', ['--old-bin', oldBin]);
    return stdout + stderr;
  };
  await (await logIn(node, 'N.A')).send('N.B', 'kept', 'x'.repeat(2 ** 21));
  const backup = join(node.folder, 'backup');
  expect((await node.run('backup', [backup])).stderr).toBe('');

  vi.stubEnv('AOS2_POSTGRES_BIN', newer);
  expect(await upgrade()).toContain('Stop the node');
  await node.kill();
  node.killPostgres();
  expect((await node.run('start')).stderr).toMatch(/only version 18 .* "aos2 upgrade-postgres"/);
  expect(await upgrade(newer)).toContain(`also needs PostgreSQL ${major}`);
  expect(await upgrade()).toContain(`Upgraded from PostgreSQL ${major} to 18`);
  expect([version('data'), version(`data-${major}`)]).toEqual([18, major]);
  expect(await upgrade()).toContain('no later version was found');

  // As a crash leaves it between the two steps of the swap.
  renameSync(join(home, 'data'), join(home, 'upgraded'));
  const expectMessages = async () => {
    await node.start();
    expect(bodies(await (await logIn(node, 'N.B')).receive('N.B', 2))).toEqual(['kept', 'x'.repeat(2 ** 21)]);
    await node.stop();
  };
  await expectMessages();
  expect(existsSync(join(home, 'upgraded'))).toBe(false);
  // As one leaves it before the first.
  mkdirSync(join(home, 'upgraded'));
  expect((await node.run('restore', [backup, '--replace'])).stderr).toBe('');
  expect(existsSync(join(home, 'upgraded'))).toBe(false);
  await expectMessages();
});
