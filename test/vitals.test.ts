import { expect, it } from 'vitest';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { pause, sendWithoutGap } from './kit/directory.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { QUICK } from './monitor-kit.ts';

const positive = expect.toSatisfy((value) => value > 0);

it("gathers each node's rates, backlogs and links down the tree", async () => {
  const [root, middle, leaf] = await startTree(['R', 'R.M', 'R.M.T'], () => ({
    monitoring: { ...QUICK, checkEveryMs: 200 },
  }));
  const api = await apiAs(root, 'admin');
  const map = () => api.get('/api/nodes?vitals=true');
  const stop = sendWithoutGap(root, 'R.M.T.A');
  await expect.poll(map).toMatchObject({
    vitals: {
      acceptedPerSecond: positive,
      links: [{ node: 'R.M', state: 'up', sentPerSecond: positive, receivedPerSecond: 0 }],
    },
    children: [{ children: [{ vitals: { links: [{ role: 'parent', receivedPerSecond: positive }] } }] }],
  });
  const sent = stop();
  const atLeaf = async () => (await map()).children[0].children[0].vitals;
  await expect.poll(atLeaf).toMatchObject({ waiting: sent, acceptedPerSecond: 0, deadLetters: 0 });
  expect((await atLeaf()).slowest).toBeUndefined();
  await (await leaf.login('A')).receiver('R.M.T.A', { credit_window: 0 });
  await expect.poll(atLeaf).toMatchObject({ slowest: { name: 'R.M.T.A', waiting: sent, full: false } });

  await pause(middle, 'link', 'R.M.T');
  await leaf.stop();
  await (await root.login('B')).send('R.M.T.A', 'one', 'two');
  await expect
    .poll(async () => (await map()).children[0].vitals)
    .toMatchObject({
      waiting: 0,
      links: [{ role: 'parent' }, { state: 'down', held: true, waiting: 2, cause: expect.any(String) }],
    });
  expect(await atLeaf()).toBeUndefined();
});

it("shows a branch's auditor only that branch", async () => {
  const admins = [{ name: 'part', password: PASSWORD, roles: [{ role: 'auditor', branch: 'N.A' }] }];
  const children = [{ node: 'N.K', password: PASSWORD }];
  const node = await TestNode.start('N', { admins, children, monitoring: { ...QUICK, stuckLinkMs: 1 } });
  const sender = await node.login('C');
  await sender.send('N.B', 1, 2);
  await sender.send('N.A', 1);
  await expect.poll(() => node.status().alerts).toHaveLength(1);
  const api = await apiAs(node, 'part');
  await expect
    .poll(async () => (await api.get('/api/nodes?vitals=true')).vitals)
    .toEqual({ waiting: 1, links: [], alerts: [] });
});
