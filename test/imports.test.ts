import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { launch, ROOT } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';

it.each([
  ['broker/a.ts', '../store/index.ts', true],
  ['links/deep/a.ts', '../../amqp/index.ts', true],
  ['cli/deep/a.ts', '../../store/cluster/index.ts', true],
  ['store/deep/a.ts', '../b.ts', true],
  ['broker/a.ts', '../store/lane.ts', false],
  ['message/a.ts', '../store/index.ts', false],
  ['amqp/a.ts', '../store/index.ts', false],
  ['store/deep/a.ts', '../../broker/index.ts', false],
  ['cli/a.ts', '../broker/broker.ts', false],
  ['flows/a.ts', '../notation/shapes.ts', true],
  ['flows/a.ts', '../config/index.ts', false],
  ['config/a.ts', '../admin/index.ts', false],
  ['admin/a.ts', '../cli/index.ts', false],
])('the linter lets %s import %s: %s', async (file, target, allowed) => {
  const cwd = scratchDirectory();
  for (const name of ['biome.json', '.gitignore']) cpSync(join(ROOT, name), join(cwd, name));
  mkdirSync(dirname(join(cwd, 'node', file)), { recursive: true });
  writeFileSync(join(cwd, 'node', file), `export { thing } from '${target}';\n`);
  const { status, stderr } = await launch(join(ROOT, 'node_modules/.bin/biome'), ['lint', 'node'], { cwd }).finished;
  expect([status, stderr.includes('noRestrictedImports')]).toEqual([allowed ? 0 : 1, !allowed]);
});
