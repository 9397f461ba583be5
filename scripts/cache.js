// What the tests and the benchmark fetch or compile, kept under .cache by its inputs.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

export const CACHE = join(dirname(createRequire(import.meta.url).resolve('#package.json')), '.cache');
const OUTPUT_BYTES_MAX = 2 ** 26;

/**
 * @param {string} program
 * @param {string[]} parameters
 * @param {NodeJS.ProcessEnv} env
 * @returns {Promise<void>}
 */
export async function build(program, parameters, env = {}) {
  try {
    await promisify(execFile)(program, parameters, { maxBuffer: OUTPUT_BYTES_MAX, env: { ...process.env, ...env } });
  } catch (error) {
    const { code, stdout, stderr } = /** @type {{ code: unknown, stdout: string, stderr: string }} */ (error);
    throw new Error(code === 'ENOENT' ? `${program} is not installed` : `${program} failed:\n${stdout}${stderr}`);
  }
}

/**
 * A folder appears only when it is complete, so test files that run side by side may ask for the same one.
 * @param {string} area
 * @param {(string | Buffer)[]} inputs
 * @param {(folder: string) => Promise<void>} fill
 * @returns {Promise<string>}
 */
export async function cachedFolder(area, inputs, fill) {
  const hash = inputs.reduce((sum, input) => sum.update(input), createHash('sha256'));
  const folder = join(CACHE, area, hash.digest('hex').slice(0, 16));
  if (existsSync(folder)) return folder;
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-draft-`);
  try {
    await fill(draft);
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}
