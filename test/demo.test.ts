import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findProcesses } from '../node/store/cluster/processes.ts';
import { freshClone } from './kit/clone.ts';
import { launch, MAIN, ROOT, type RunOptions } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';

const INSTALL_TIMEOUT_MS = 300_000;
const PATH = 'RZD.MSK.TULA -> RZD.MSK -> RZD -> RZD.SPB -> RZD.SPB.LUGA';
const TELEGRAM_LINES = readFileSync(join(ROOT, 'examples/telegrams.txt'), 'utf8').split('\n');

async function startDemo(program: string, parameters: string[], options: RunOptions = {}) {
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

async function npm(parameters: string[], cwd: string) {
  const { status, stdout, stderr } = await launch('npm', parameters, { cwd }).finished;
  expect(status, stderr).toBe(0);
  return stdout.trim();
}

describe('the demo', () => {
  it('runs beside another that holds its ports, offers commands that work and a link to cut, and cleans up', async () => {
    const first = await startDemo(process.execPath, [MAIN, 'demo']);
    const second = await startDemo(process.execPath, [MAIN, 'demo']);
    const listeners = `${first.stdout}${second.stdout}`.match(/(amqp|http):\/\/127.0.0.1:\d+/g);
    expect(new Set(listeners).size).toBe(20);

    const commands = second.stdout.match(/^ {2}node .*/gm) ?? [];
    const { status, stdout } = await launch('sh', ['-ec', commands.join('\n')]).finished;
    expect([status, stdout]).toEqual([0, expect.stringMatching(/^Sent .*\nhelloRZD.SPB.LUGA +active/)]);

    for (const path of ['from=RZD.PARTNER&to=RZD.STATION', 'to=RZD.TERMINAL', 'to=RZD.CONVERTER']) {
      const states = async () => (await second.get(`messages?${path}`)).items.map(({ state }) => state);
      await expect.poll(states, { message: path }).toContainEqual(expect.stringMatching(/delivered|handed-over/));
    }
    await expect.poll(() => second.get('dead-letters')).toMatchObject({ items: { length: 2 } });
    await expect.poll(() => second.get('archived/messages?type=json&limit=1')).toMatchObject({ items: { length: 1 } });
    const toggle = () => process.kill(Number(/kill -USR2 (\d+)/.exec(second.stdout)[1]), 'SIGUSR2');
    const link = async () => (await second.get('status?node=RZD.SPB')).links.find(({ role }) => role === 'child');
    toggle();
    await expect.poll(link).toMatchObject({ state: 'down', waiting: expect.toSatisfy((count) => count > 1) });
    toggle();
    await expect.poll(link).toMatchObject({ state: 'up', waiting: 0 });

    const { dev, ino } = statSync(join(first.folder, 'RZD/postgres/data'), { bigint: true });
    const postmasters = () => findProcesses(`aos2-${dev}-${ino}`).postmasters;
    expect(postmasters()).toHaveLength(1);
    for (const demo of [first, second]) expect(await demo.expectCleanEnd()).toMatchObject({ status: 0, stderr: '' });
    expect(postmasters()).toEqual([]);
  });

  it('cleans up when it is interrupted while starting', async () => {
    const demo = launch(process.execPath, [MAIN, 'demo']);
    await expect.poll(() => demo.output().stdout).toMatch(/PostgreSQL, in .*\n/);
    const { status, stdout } = await demo.signal('SIGINT');
    expect([status, existsSync(/PostgreSQL, in (.*)/.exec(stdout)?.[1] ?? ROOT)]).toEqual([0, false]);
  });
});

describe('a fresh clone', { timeout: INSTALL_TIMEOUT_MS }, () => {
  it('runs the demo with npm start', async () => {
    await (await startDemo('npm', ['start'], { cwd: freshClone() })).expectCleanEnd();
  });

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

  it('locks versions without naming a registry', () => {
    expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
  });
});
