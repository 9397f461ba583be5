import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findProcesses } from '../node/store/cluster/processes.ts';
import { freshClone } from './kit/clone.ts';
import { INSTALL_TIMEOUT_MS, startDemo } from './kit/demo.ts';
import { launch, MAIN, ROOT } from './kit/processes.ts';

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

  it('locks versions without naming a registry', () => {
    expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
  });
});
