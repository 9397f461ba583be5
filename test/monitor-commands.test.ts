import { readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Ledger } from '../node/cli/load/ledger.ts';
import { Mix } from '../node/cli/load/mix.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { Database } from './kit/database.ts';
import { TestPki } from './kit/pki.ts';
import { aos2, SpawnedNode } from './kit/processes.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { startTarget } from './monitor-kit.ts';

const [pki, foreignPki] = [new TestPki(), new TestPki('Foreign CA')];

it('tells of a lost database by webhook and status, and logs it once the database is back', async () => {
  const [target, database, elsewhere] = await Promise.all([startTarget(), Database.create(), Database.create()]);
  const { user, host, port = 5432 } = database.config;
  const alerts = {
    webhook: { url: target.url, secret: 'Bearer hidden-secret' },
    to: 'N.B',
    database: '100ms',
    clearAfter: '0s',
  };
  const node = await SpawnedNode.start('N', {
    data: undefined,
    database: `postgres://${user}@/${database.name}?host=${host}&port=${port}`,
    monitoring: { checkEvery: '100ms', alerts: { ...alerts, storage: 'off' } },
  });
  const admit = (isOpen) => elsewhere.query(`ALTER DATABASE ${database.name} ALLOW_CONNECTIONS ${isOpen}`);
  await admit(false);
  await database.disconnect();
  await expect.poll(target.told).toEqual(['raised database N']);
  expect(target.posts[0].headers.authorization).toBe('Bearer hidden-secret');
  const status = await node.run('status');
  expect([status.status, status.stdout]).toEqual([
    1,
    expect.stringMatching(/^database +critical .*no database since/m),
  ]);
  await admit(true);
  await expect.poll(target.told).toEqual(['raised database N', 'cleared database N']);
  await node.run('reload');
  const [events, traffic, open, received] = await Promise.all([
    node.run('events', ['--json', '--since', '1h']),
    node.run('traffic'),
    node.run('alerts', ['--json']),
    node.run('receive', ['--user', 'N.B', '--count', '2', '--timeout', '20s']),
  ]);
  expect(
    JSON.parse(events.stdout)
      .map(({ kind }) => kind)
      .slice(0, 6),
  ).toEqual(['reloaded', expect.any(String), expect.any(String), expect.any(String), 'alert-raised', 'database-lost']);
  expect([traffic.stdout, JSON.parse(open.stdout)]).toEqual([expect.stringMatching(/^N +N +2 /m), []]);
  expect(received.stdout).toMatch(/"state":"raised".*"state":"cleared"/s);
  expect(node.log() + events.stdout + status.stdout).not.toContain('hidden');
});

it('posts over HTTPS, and only to a server that a trusted CA has certified for that host', async () => {
  const serving = ({ cert, key }) => startTarget(undefined, { cert: readFileSync(cert), key: readFileSync(key) });
  const certificates = [foreignPki.node('HOOK'), pki.node('OTHER', ['other.invalid']), pki.node('HOOK')];
  const [foreign, misnamed, trusted] = await Promise.all(certificates.map(serving));
  const monitoringWith = ({ url }) => ({
    checkEvery: '100ms',
    alerts: { webhook: { url, secret: 'Bearer hidden-secret' }, stuckLink: '1ms' },
  });
  vi.stubEnv('NODE_EXTRA_CA_CERTS', pki.ca);
  onTestFinished(() => vi.unstubAllEnvs());
  const children = [{ node: 'N.K', password: PASSWORD }];
  const node = await SpawnedNode.start('N', { children, monitoring: monitoringWith(foreign) });
  const fault = async () => (await node.process.status()).webhook.fault;
  const turnTo = (target) => {
    node.configure({ monitoring: monitoringWith(target) });
    return node.run('reload');
  };
  await expect.poll(fault).toMatch(/^https:.*(verify|trust|issuer)/);
  await turnTo(misnamed);
  await expect.poll(fault).toMatch(/^https:.*127\.0\.0\.1.*127\.0\.0\.1/);
  await turnTo(trusted);
  await expect.poll(trusted.told).toEqual(['raised stuck-link N.K']);
  expect([trusted.posts[0].headers.authorization, foreign.posts, misnamed.posts]).toEqual([
    'Bearer hidden-secret',
    [],
    [],
  ]);
  expect(node.log()).not.toContain('hidden');
});

describe('aos2 load', () => {
  const load = async (node, ...parameters) => {
    const run = await aos2(['load', '--url', node.url, '--json', '--rate', '2000', ...parameters], {
      env: { AOS2_PASSWORD: PASSWORD },
    });
    return { ...run, report: run.stdout && JSON.parse(run.stdout) };
  };

  it('touches no subscriber by default, and leaves nothing behind', async () => {
    const node = await TestNode.start('N');
    await (await node.login('B')).send('N.A', 'real');
    const { status, stderr, report } = await load(node, '--senders', 'N.A,N.B', '--count', '300');
    expect([status, stderr]).toEqual([0, '']);
    expect(report).toMatchObject({ confirmed: 300, received: 300, missing: 0, disordered: 0, corrupt: 0 });
    expect(report.delivery.maxMs).toBeGreaterThanOrEqual(report.delivery.p50Ms);
    await expect.poll(() => node.status().queues).toMatchObject([{ name: 'N.A', messages: 1 }]);
    expect(node.broker.queue('subscriber', 'N.A').meter).toMatchObject({ added: 1, waits: 0 });
  });

  it("marks its messages, and at another node takes only this run's", async () => {
    const [root, child] = await startTree(['R', 'R.K']);
    await (await root.login('A')).send('R.K.B', 'real');
    const left = await load(root, '--user', 'R.A', '--to', 'R.K.B', '--count', '1');
    const { status, report } = await load(
      root,
      '--user',
      'R.A',
      '--to',
      'R.K.B,R.K.C',
      '--consume-url',
      child.url,
      '--duration',
      '100ms',
    );
    expect([status, report.missing, report.received > 0, child.depth('R.K.B')]).toEqual([0, 0, true, 2]);
    const kept = await (await child.login('B')).receive('R.K.B', 2);
    expect(bodies(kept)).toContain('real');
    expect(kept.find(({ body }) => body !== 'real').properties).toMatchObject({
      aos2_load: left.report.run,
      stmq_type: expect.stringMatching(/^load\./),
    });
  });

  it('stops at a refusal, and fails if messages do not arrive', async () => {
    const node = await TestNode.start('N', { states: [{ address: 'N.B', state: 'held' }] });
    const [refused, missing] = await Promise.all([
      load(node, '--user', 'N.A', '--to', 'N.NOBODY', '--duration', '1h'),
      load(node, '--user', 'N.A', '--to', 'N.B', '--consume', '--count', '3', '--timeout', '2s'),
    ]);
    expect([refused.status, refused.stderr]).toEqual([3, expect.stringContaining('knows no address N.NOBODY')]);
    expect([missing.status, missing.report.missing]).toEqual([1, 3]);
  });

  it('makes the same mix from the same seed, and notices a changed or repeated message', () => {
    const [first, again, other] = [1, 1, 2]
      .map((seed) => new Mix(seed))
      .map((mix) => range(5000).map(() => mix.next(3, 3)));
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
    expect(new Set(first.map(({ type }) => type)).size).toBe(5);
    const mix = new Mix(1);
    const ledger = new Ledger(mix);
    const message = (number) => ({
      properties: ledger.propertiesOf(first[0], number, 0),
      bytes: mix.body(first[0].offset, first[0].bytes),
    });
    for (const each of [message(0), message(2), message(2), message(1), { ...message(3), bytes: Buffer.from('x') }])
      ledger.receive(each);
    expect(ledger).toMatchObject({ received: 3, disordered: 2, corrupt: 1 });
  });
});
