import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { FAULTS } from '../../bench/chaos/faults.ts';
import { launch, ROOT } from '../kit/processes.ts';

function run(name, options) {
  return launch(process.execPath, [join(ROOT, 'dist/bench', name, 'main.js'), ...options.split(' ')]).finished;
}

test('one fault of every kind breaks no promise on any protocol', { timeout: 400_000 }, async () => {
  const { status, stdout, stderr } = await run('chaos', `--seed 1 --faults ${FAULTS.length} --messages 30000`);
  expect(status, stdout + stderr).toBe(0);
  for (const { name } of FAULTS) expect(stdout).toContain(`| ${name} | 1 |`);
  for (const protocol of ['amqp', 'core', 'rest', 'stdp']) {
    expect(stdout).toMatch(new RegExp(`\\| ${protocol} \\| [1-9][\\d,]* \\| [\\d,]+ \\| [1-9]`));
  }
  expect(stdout, 'redeliveries that the node owed').toMatch(/\| all (\| [\d,]+ ){4}\| [1-9]/);
});

test('the checker finds exactly what is planted in a real run', { timeout: 400_000 }, async () => {
  const { status, stdout, stderr } = await run('chaos', '--seed 2 --faults 1 --messages 20000 --plant');
  onTestFinished(() => rmSync(/^Seed 2, in (.*)/.exec(stdout)[1], { recursive: true }));
  const found = stdout.match(/^\w+: \d+$/gm)?.sort();
  expect(found, stdout + stderr).toEqual(['corrupted: 1', 'duplicated: 1', 'lost: 2', 'reordered: 2']);
  expect(stdout).toContain('#0 was not acknowledged, and never came again');
  expect(status).toBe(1);
});

test('a small network carries every message of every step', { timeout: 400_000 }, async () => {
  const { stdout, stderr } = await run('network', '--nodes 4 --subscribers 100 --seconds 1');
  expect(stdout, stderr).toContain('| 540 a second | 1,620 |');
});
