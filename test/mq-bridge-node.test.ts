import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { browseQueue, newMqmd } from '../legacy-aos/index.ts';
import { planReload } from '../node/config/changes.ts';
import { loadConfig } from '../node/config/load.ts';
import { range } from './kit/client.ts';
import { FROM, INBOX, isRunning, TestManager, textsOf, useMq, ZOS, ZOS_FILE, zosMessage } from './kit/mq.ts';
import { PASSWORD, ROOT, SpawnedNode } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { TestNode } from './kit/tree.ts';

useMq();

const MANAGER = { name: 'QM', connection: 'mq.example', channel: 'CH' };
const mq = (queues) => ({ profile: ZOS_FILE, ...queues });

function load(keys) {
  const file = join(scratchDirectory(), 'node.yaml');
  writeFileSync(
    file,
    stringify({ node: 'R.M', legacy: { managers: [MANAGER] }, ...keys }, { aliasDuplicateObjects: false }),
  );
  return { file, ...loadConfig(file, {}) };
}

describe('the config', () => {
  test('fills in the defaults, and a reload applies a change', () => {
    const tls = { cipher: 'ANY_TLS13', keyRepository: 'keys/a.kdb' };
    const managers = [{ ...MANAGER, connection: 'a:1, b(2),c', tls, native: { ccsid: 500, encoding: 785 } }];
    const config = load({
      legacy: { managers, nodesComplete: true },
      parent: { node: 'R', mq: mq({ put: 'X', remote: { queue: 'Q', manager: 'FAR' } }) },
    });
    expect(config.settings.legacy.managers).toEqual([
      {
        ...MANAGER,
        connection: 'a(1),b(2),c(1414)',
        ccsid: 1208,
        native: { codedCharSetId: 500, encoding: 785 },
        stateQueue: 'AOS2.STATE',
        timeoutMs: 60_000,
        tls: { ...tls, keyRepository: join(dirname(config.file), 'keys/a.kdb') },
      },
    ]);
    expect(config.settings.legacy.nodesComplete).toBe(true);
    expect(config.settings.parent.mq).toEqual({
      manager: 'QM',
      profile: ZOS,
      put: 'X',
      remote: { queue: 'Q', queueManager: 'FAR' },
    });
    expect(planReload(config, load({})).changes.applied).toEqual(expect.arrayContaining(['parent', 'legacy']));
  });

  test('refuses a profile that lacks an address which only a subscriber could imply', () => {
    const profile = join(scratchDirectory(), 'profile.yaml');
    writeFileSync(profile, readFileSync(ZOS_FILE, 'utf8').replace(/^ {2}from:.*\n/m, ''));
    expect(load(subscriber({ mq: { profile, get: 'A' } })).settings.subscribers).toHaveLength(1);
    expect(() => load({ parent: { node: 'R', mq: { profile, get: 'A' } } })).toThrow(/parent.mq.profile: .* "from"/);
  });

  const subscriber = (keys) => ({ subscribers: [{ address: 'R.M.S', ...keys }] });
  const managers = (...list) => ({ legacy: { managers: list.map((keys) => ({ ...MANAGER, ...keys })) } });
  test.each([
    [managers({ connection: '[::1]:1414' }), 'legacy.managers[0].connection: write host(port)'],
    [managers({ channel: 'КАНАЛ' }), 'legacy.managers[0].channel: use 1 to 20 Latin letters'],
    [managers({ user: 'u', password: 'p' }), 'legacy.managers[0].password: without TLS'],
    [managers({ password: 'p', allowPlaintext: true }), 'legacy.managers[0].user: it is missing'],
    [managers({}, {}), 'legacy.managers[1].name: QM stands twice'],
    [
      { ...managers({}, { name: 'QM2' }), ...subscriber({ mq: mq({ get: 'A' }) }) },
      'mq.manager: name one of legacy.managers: QM, QM2',
    ],
    [{ legacy: undefined, ...subscriber({ mq: mq({ get: 'A' }) }) }, 'subscribers[0].mq: no queue manager is known'],
    [subscriber({ mq: mq({}) }), 'subscribers[0].mq: it names no queue'],
    [subscriber({ mq: mq({ get: 'A', remote: { queue: 'Q', manager: 'M' } }) }), 'mq.put: it is missing'],
    [subscriber({ mq: mq({ get: 'A', put: 'A' }) }), 'mq.put: A is taken by subscribers[0].mq.get'],
    [subscriber({ mq: mq({ get: 'AOS2.STATE' }) }), 'mq.get: AOS2.STATE is taken by the state queue'],
    [subscriber({ mq: mq({ put: 'A', drain: 'B' }) }), 'mq.drain: keep either "put"'],
    [subscriber({ password: 'p', mq: mq({ put: 'A' }) }), 'mq.put: a subscriber receives in one way only'],
    [subscriber({ mq: { profile: 'missing.yaml', put: 'A' } }), 'Cannot read the profile'],
    [{ parent: { node: 'R', password: 'p', mq: mq({ put: 'A' }) } }, 'parent.password: keep either "mq"'],
    [{ parent: { node: 'R', mq: mq({ drain: 'A' }) } }, 'parent.mq.drain: only a subscriber has an inbox'],
    [{ children: [{ node: 'R.M.T', password: 'p', mq: mq({ put: 'A' }) }] }, 'children[0].mq: keep either'],
    [{ legacy: { managers: [MANAGER], twin: mq({ put: 'A' }) } }, 'legacy.twin: no route leads to it'],
    [{ routes: [{ prefix: 'R.M', via: 'R.M' }] }, 'routes[0].via: R.M is not a neighbour'],
    [
      { legacy: { managers: [MANAGER], nodes: ['R.M.S'] }, ...subscriber({ mq: mq({ put: 'A' }) }) },
      'is taken by the legacy node R.M.S',
    ],
    [
      { children: [{ node: 'R.M.S', mq: mq({ put: 'B' }) }], ...subscriber({ password: 'p' }) },
      'is taken by children[0].node',
    ],
  ])('refuses fault %#', (keys, expected) => {
    expect(() => load(keys)).toThrow(expected);
  });
});

test('the example config connects to the example definitions, with its channel, login and TLS settings', async () => {
  const script = readFileSync(join(ROOT, 'examples/mq/bridge.mqsc'), 'utf8');
  const { double } = await TestManager.double(script, { name: 'QM.MSK', user: 'aos2', password: 'пароль' });
  const variables = { MQ_CONNECTION: `127.0.0.1:${double.port}`, MQ_PASSWORD: 'пароль', APP1_PASSWORD: 'p' };
  const { amqp, ...settings } = loadConfig(join(ROOT, 'examples/mq/node.yaml'), variables).settings;
  const node = await TestNode.start('RZD.MSK', settings);
  await node.linked();
  expect(node.status().links.map(({ role }) => role)).toEqual(['parent', 'twin', 'child', 'subscriber']);
  expect(double.logins[0]).toMatchObject({
    channel: 'AOS2.SVRCONN',
    cipher: 'ANY_TLS12_OR_HIGHER',
    peerName: 'CN=QM.MSK',
    keyRepository: join(ROOT, 'examples/mq/keys/aos2.kdb'),
  });
});

describe('browsing', () => {
  test('reads more than a batch, and leaves it all in place', async () => {
    const manager = await TestManager.start();
    const texts = range(230).map((n) => `${n}`.repeat(n === 5 ? 100_000 : 1));
    await manager.put(FROM, ...texts.map((text) => zosMessage('R:A', 'R:B', text)), {
      md: newMqmd(),
      data: Buffer.alloc(0),
    });
    expect(textsOf(await browseQueue(manager.settings, FROM, 220))).toEqual(texts.slice(0, 220));
    expect(await manager.depth(FROM)).toBe(231);
  });

  test('names the remedy for a missing package, a missing library and a refused login', async () => {
    const settings = { ...MANAGER, ccsid: 1208, timeoutMs: 30_000 };
    await expect(browseQueue(settings, FROM, 1)).rejects.toThrow(/needs the package ibmmq.*npm install ibmmq/);
    const manager = await TestManager.double();
    await expect(browseQueue({ ...manager.settings, password: 'wrong' }, FROM, 1)).rejects.toThrow(
      /2035.*check the user/,
    );
    vi.stubEnv('LD_LIBRARY_PATH', '');
    await expect(browseQueue(manager.settings, FROM, 1)).rejects.toThrow(
      /client library does not load.*LD_LIBRARY_PATH/,
    );
  });
});

test('a running node shows its bridges, and its child process dies with it even inside a call that hangs', async () => {
  const manager = await TestManager.double();
  const { timeoutMs, ...keys } = manager.settings;
  const node = await SpawnedNode.start('R.M', {
    legacy: { managers: [keys] },
    subscribers: [
      { address: 'R.M.A', password: PASSWORD },
      { address: 'R.M.OLD', mq: mq({ put: INBOX }) },
    ],
  });
  const [{ pid }] = (await node.process.linked()).links;
  const hanging = new Promise((resolve) => {
    manager.double.intercept = (verb) => (verb === 'commit' ? new Promise(() => resolve()) : undefined);
  });
  await node.run('send', ['--user', 'R.M.A', '--to', 'R.M.OLD', '--text', 'ТЕКСТ']);
  await hanging;
  expect((await node.run('status')).stdout).toMatch(/R\.M\.OLD +subscriber +up +\S+ +1 +\S+ +MQ QM\.TEST at/);
  const metrics = await (await fetch(`http://127.0.0.1:${node.httpPort}/metrics`)).text();
  expect(metrics).toContain('aos2_link_waiting_messages{neighbour="R.M.OLD",role="subscriber",node="R.M"} 1');

  await node.kill();
  await expect.poll(() => isRunning(pid)).toBe(false);
  manager.double.intercept = () => undefined;
  await node.start();
  expect(textsOf(await manager.take(INBOX))).toEqual(['ТЕКСТ']);
});
