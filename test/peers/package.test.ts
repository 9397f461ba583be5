import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { freshClone } from '../kit/clone.ts';
import { INSTALL_TIMEOUT_MS, startDemo } from '../kit/demo.ts';
import { launch, ROOT } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';

async function npm(parameters: string[], cwd: string) {
  const { status, stdout, stderr } = await launch('npm', parameters, { cwd }).finished;
  expect(status, stderr).toBe(0);
  return stdout.trim();
}

describe('a fresh clone', { timeout: INSTALL_TIMEOUT_MS }, () => {
  it('packs into a tarball that installs globally', async () => {
    const [clone, prefix] = [freshClone(), scratchDirectory()];
    const tarball = join(clone, basename(await npm(['pack', '--silent'], clone)));
    await npm(['install', '--global', '--prefix', prefix, '--prefer-offline', tarball], prefix);
    await (await startDemo(join(prefix, 'bin/aos2'), ['demo'], { cwd: prefix })).expectCleanEnd();
  });

  it('installs from its git URL, with a client that a TypeScript project can use', async () => {
    const project = join(scratchDirectory(), 'project');
    mkdirSync(project);
    await npm(['install', '--prefix', project, '--prefer-offline', `git+file://${freshClone()}`], project);
    await (await startDemo(join(project, 'node_modules/.bin/aos2'), ['demo'], { cwd: project })).expectCleanEnd();

    const source = "import { type Delivery, Client } from 'aos2/client'; export const taken: Delivery[] = [];";
    writeFileSync(join(project, 'app.mts'), `${source} console.log(Client.name);`);
    const options = [
      '--strict',
      '--module',
      'nodenext',
      '--types',
      'node',
      '--typeRoots',
      `${ROOT}node_modules/@types`,
    ];
    const built = await launch(join(ROOT, 'node_modules/.bin/tsc'), [...options, 'app.mts'], { cwd: project }).finished;
    const ran = await launch(process.execPath, ['app.mjs'], { cwd: project }).finished;
    expect([built.stdout, ran.stdout]).toEqual(['', 'Client\n']);
  });

  it('installs globally from its git URL with the flag that npm needs, and names that flag', async () => {
    const prefix = scratchDirectory();
    const install = ['install', '--global', '--prefix', prefix, '--prefer-offline', `git+file://${freshClone()}`];
    const { status, stderr } = await launch('npm', install, { cwd: prefix }).finished;
    expect([status, stderr]).toEqual([1, expect.stringContaining('--global --install-links')]);
    await npm([...install, '--install-links'], prefix);
    await (await startDemo(join(prefix, 'bin/aos2'), ['demo'], { cwd: prefix })).expectCleanEnd();
  });
});
