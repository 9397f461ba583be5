import { join } from 'node:path';
import { expect } from 'vitest';
import { condaPrograms } from '../../scripts/conda.js';
import { launch, ROOT } from './processes.ts';

export const CHART = join(ROOT, 'deploy/helm/aos2');
export const tool = (name) => join(condaPrograms('kubernetes-helm', 'docker-compose', 'shellcheck'), name);

export function finish(program, parameters, options = {}) {
  const { child, finished } = launch(program, parameters, options);
  child.stdin.end();
  return finished;
}

/** The output of a program that must succeed. */
export async function outputOf(program, parameters, options = {}) {
  const { status, stdout, stderr } = await finish(program, parameters, options);
  expect(status, `${program}: ${stdout.slice(-3000)}${stderr.slice(-3000)}`).toBe(0);
  return stdout;
}
