import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectNoRestores } from '../kit/faults.ts';
import { Load, logIn } from '../kit/load.ts';
import { Patroni } from '../kit/patroni.ts';
import { PASSWORD, SpawnedNode } from '../kit/processes.ts';
import { Dice } from '../kit/seed.ts';

let patroni: Patroni;

beforeAll(async () => {
  patroni = await Patroni.start();
}, 300_000);
afterAll(() => patroni?.stop());

test('a linked node under load loses and repeats nothing through a switchover, a kill and a freeze of its primary', {
  timeout: 400_000,
}, async ({ annotate }) => {
  const root = await SpawnedNode.start('RZD', {
    data: undefined,
    database: await patroni.createDatabase('rzd'),
    children: [{ node: 'RZD.MSK', password: PASSWORD }],
  });
  const child = await SpawnedNode.start('RZD.MSK', { parent: { node: 'RZD', urls: [root.url], password: PASSWORD } });
  const load = new Load([root, child], Dice.forTest());

  for (const fault of [() => patroni.switchOver(), () => patroni.failOver('kill'), () => patroni.failOver('freeze')]) {
    await load.flows(100);
    const before = await patroni.primary();
    await fault();
    await patroni.standby();
    expect((await patroni.primary()).name).not.toBe(before.name);
    await root.process.linked();
  }
  await load.flows(100);

  const counts = await load.verify();
  expect(counts.resent).toBeGreaterThan(0);
  await expectNoRestores([root, child]);
  await annotate(JSON.stringify(counts));
});

test('backup and restore find the primary, and need no rights beyond those of the node', async () => {
  const node = await SpawnedNode.start('N', { data: undefined, database: await patroni.createDatabase('n') });
  const folder = join(node.folder, 'backup');
  await (await logIn(node, 'N.A')).send('N.B', 'kept');
  expect((await node.run('backup', [folder])).stderr).toBe('');
  await (await logIn(node, 'N.A')).send('N.B', 'later');
  await node.stop();
  expect((await node.run('restore', [folder, '--replace'])).stderr).toBe('');
  expect((await node.start()).queues).toMatchObject([{ name: 'N.B', messages: 1 }]);
});
