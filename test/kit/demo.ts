import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { launch, ROOT, type RunOptions } from './processes.ts';

export const INSTALL_TIMEOUT_MS = 300_000;
const PATH = 'RZD.MSK.TULA -> RZD.MSK -> RZD -> RZD.SPB -> RZD.SPB.LUGA';
const TELEGRAM_LINES = readFileSync(join(ROOT, 'examples/telegrams.txt'), 'utf8').split('\n');

export async function startDemo(program: string, parameters: string[], options: RunOptions = {}) {
  const demo = launch(program, parameters, options);
  const isSettled = () => demo.ended() || demo.output().stdout.includes('The tree is running');
  await expect.poll(isSettled, { timeout: INSTALL_TIMEOUT_MS }).toBe(true);
  const { stdout, stderr } = demo.output();
  expect(stdout.split(PATH), stderr).toHaveLength(4);
  for (const line of TELEGRAM_LINES) expect(stdout).toContain(line);
  const [, url, user, password] = /console at (\S+) and log in as (\S+) with the password (\S+)/.exec(stdout);
  expect(await (await fetch(url)).text()).toContain('/console/assets/');
  const headers = { Authorization: `Basic ${btoa(`${user}:${password}`)}` };
  const get = async (path) => (await fetch(`${url}api/${path}`, { headers })).json();
  const folder = /PostgreSQL, in (.*)/.exec(stdout)?.[1] ?? '';
  const expectCleanEnd = async () => {
    expect(existsSync(folder)).toBe(true);
    const result = await demo.signal('SIGINT');
    expect(existsSync(folder)).toBe(false);
    return result;
  };
  return { stdout, folder, get, expectCleanEnd };
}
