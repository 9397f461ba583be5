import { expect, test } from 'vitest';
import { composeReply, Label } from '../node/message/index.ts';
import { bodies, PASSWORD } from './kit/client.ts';
import { depths, group, quiet } from './kit/directory.ts';
import { startTree, TestNode } from './kit/tree.ts';

const TREE = ['R', 'R.X', 'R.Y'];

/** Has the child forward a message under the id that the other node will give out first. */
function borrow(child, { broker: { origin }, name }, to, fields) {
  const label = new Label({ origin, from: `${name}.A`, via: child.name, path: [name, child.name], ...fields });
  child.broker.router.enqueue(child.broker.queue('link', 'R'), label, 1, to, composeReply('decoy', undefined));
}

test.each([
  ['a recipient', 'R.B', 'R.B,R.Y.B', { split: true }],
  ['a group', 'R.ALL', 'R.ALL,R.Y.B', { split: true }],
  ['a group that splits it', 'R.WIDE', 'R.WIDE', {}],
  ["a group that splits it, on that group's word", 'R.WIDE', 'R.WIDE', { split: true, voucher: 'R' }],
])(
  "a child that sends under a sibling's next id does not keep the real message from %s",
  async (_, to, sent, fields) => {
    const [top, x, y] = await startTree(TREE);
    await top.change(group('R.ALL', 'R.B'), group('R.WIDE', 'R.B', 'R.Y.B'));
    borrow(x, y, to, fields);
    await expect.poll(() => top.depth('R.B')).toBe(1);
    await (await y.login('A')).send(sent, 'real');
    await quiet(top, x, y);
    expect(top.depth('R.B')).toBe(2);
    const received = await (await top.login('B')).receive('R.B', 2);
    expect(received.map(({ body, properties }) => [body, properties.stmq_path])).toEqual([
      ['decoy', 'R.Y,R.X,R'],
      ['real', 'R.Y,R'],
    ]);
  },
);

test('a borrowed id is another id to a broker that drops repeats', async () => {
  const far = await TestNode.start('F');
  const targets = [{ name: 'F.B', address: 'R.OUT' }];
  const connectors = [{ name: 'FAR', kind: 'amqp', urls: [far.url], user: 'F.A', password: PASSWORD, targets }];
  const [, x, y] = await startTree(TREE, (name) => (name === 'R' ? { connectors } : {}));
  borrow(x, y, 'R.OUT', {});
  await (await y.login('A')).send('R.OUT', 'real');
  const received = await (await far.login('B')).receive('F.B', 2);
  expect(new Set(received.map(({ properties }) => properties._AMQ_DUPL_ID)).size).toBe(2);
});

test.each([
  ['its first node', 'R.B,R.X.B,R.X.Z.ALL'],
  ['a node on its way', 'R.ALL'],
  ['the child', 'R.X.ALL'],
  ['a grandchild', 'R.X.Z.ALL'],
])('copies that were split at %s and come back from a child are still recognised', async (_, to) => {
  const nodes = await startTree([...TREE, 'R.X.Z']);
  const [top, x, y, z] = nodes;
  await top.change(group('R.ALL', 'R.B', 'R.X.B', 'R.X.Z.ALL'));
  await x.change(group('R.X.ALL', 'R.X.B', 'R.ALL'));
  await z.change(group('R.X.Z.ALL', 'R.B', 'R.X.B', 'R.X.Z.B', 'R.Y.ALL'));
  await y.change(group('R.Y.ALL', 'R.B', 'R.X.B', 'R.X.Z.B', 'R.ALL'));
  await (await y.login('A')).send(to, 'once');
  await quiet(...nodes);
  expect(depths(...nodes)).toEqual({ 'R.B': 1, 'R.X.B': 1, 'R.X.Z.B': 1 });
});

test('what a child was sent is remembered through a restart', async () => {
  const [top, x] = await startTree(['R', 'R.X']);
  await x.change(group('R.X.ALL', 'R.B', 'R.C'));
  await x.stop();
  await (await top.login('A')).send('R.B,R.X.ALL', 'once');
  await top.restart();
  await x.start();
  await expect.poll(() => top.depth('R.C')).toBe(1);
  await quiet(top, x);
  expect(depths(top)).toEqual({ 'R.B': 1, 'R.C': 1 });
  expect(bodies(await (await top.login('B')).receive('R.B'))).toEqual(['once']);
});
