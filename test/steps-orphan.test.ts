import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { family, readProc } from '../bench/usage.ts';
import { stylesheet } from './kit/steps.ts';

const dist = (path) => JSON.stringify(new URL(`../dist/node/${path}`, import.meta.url).href);
const HOST = `
  import { openSession } from ${dist('flows/sandbox/index.js')};
  import { Message } from ${dist('flows/message.js')};
  import { Draft, encodeHead, Label, writeBody } from ${dist('message/index.js')};
  const [kind, config, source, text] = JSON.parse(process.argv[1]);
  setInterval(() => {}, 1000);
  const session = await openSession({
    flow: 'RZD.FLOW',
    steps: [{ kind, config, title: '1', place: 'sandbox' }],
    files: new Map([['f', Buffer.from(source)]]),
    namespaces: {},
    limits: { timeMs: 60000, memoryBytes: 2 ** 28 },
  });
  const out = encodeHead({ properties: new Map() }, undefined);
  const bodyAt = out.at;
  writeBody(out, { kind: 'text', text });
  const label = new Label({ origin: 'RZD:1', from: 'RZD.SENDER', path: ['RZD'] });
  const { content } = new Draft(out.view(), 0, bodyAt, out.at);
  await session.run(0, 1, [new Message({ label, counter: 1, to: 'RZD.FLOW' }, content)]);`;

const isAlive = (pid) => readProc(pid, 'cmdline').includes('sandbox/main.js');
const userTicks = (pid) => Number(readProc(pid, 'stat').split(') ')[1]?.split(' ')[11]);
const NESTED = `${'<xsl:for-each select="//*">'.repeat(9)}${'</xsl:for-each>'.repeat(9)}`;

test.each([
  ['JSONata', 'jsonata', '($f := function() { $f() }; $f())', '{}'],
  ['libxslt', 'xslt', stylesheet(`<xsl:template match="/">${NESTED}</xsl:template>`), `<a>${'<b/>'.repeat(50)}</a>`],
  ['a module that is being loaded', 'module', 'for (;;); export default () => {}', ''],
  ['what a module left running', 'module', 'export default (m) => ((async () => { for (;;) await 0; })(), m)', ''],
])('a process that is busy with %s ends with its node', async (_, kind, source, text) => {
  const work = JSON.stringify([kind, { file: 'f' }, source, text]);
  const host = spawn(process.execPath, ['--input-type=module', '-e', HOST, work], { stdio: 'inherit' });
  let children = [];
  onTestFinished(() => {
    host.kill('SIGKILL');
    for (const pid of children.filter(isAlive)) process.kill(pid, 'SIGKILL');
  });
  const busiest = () => {
    children = family(host.pid).filter((pid) => pid !== host.pid && isAlive(pid));
    return Math.max(...children.map(userTicks));
  };
  await expect.poll(busiest, { timeout: 20_000 }).toBeGreaterThan(120);
  host.kill('SIGKILL');
  await once(host, 'exit');
  await expect.poll(() => children.filter(isAlive), { timeout: 5000 }).toEqual([]);
});

test('a process ends whose node went while it was starting', async () => {
  const source = `
    import { SandboxProcess } from ${dist('flows/sandbox/process.js')};
    import { writeSync } from 'node:fs';
    writeSync(1, String(new SandboxProcess(0, () => {}).child.pid));
    process.kill(process.pid, 'SIGKILL');`;
  const pid = Number(spawnSync(process.execPath, ['--input-type=module', '-e', source]).stdout);
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, 'SIGKILL')));
  expect(pid).toBeGreaterThan(1);
  await expect.poll(() => isAlive(pid), { timeout: 5000 }).toBe(false);
});
