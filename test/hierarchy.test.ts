import { expect, it } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { TestNode } from './kit/tree.ts';

it('lists one level with counts, finds at any depth, and counts only what the caller may see', async () => {
  const node = await TestNode.start();
  await node.change(
    ...['X.EAST', 'X.EAST.ONE', 'X.EAST.YARD.TWO', 'X.EASTER', 'X.WEST.ONE'].map((name) =>
      putting('subscribers', { address: `N.${name}`, password: PASSWORD, owner: name.endsWith('TWO') ? 'Депо' : 'x' }),
    ),
    putting('groups', { address: 'N.X.EAST.ALL', members: ['N.X.EAST.ONE'] }),
    putting('admins', { name: 'west', password: PASSWORD, roles: [{ role: 'auditor', branch: 'N.X.WEST' }] }),
  );
  const admin = await apiAs(node, 'admin');
  await admin.put('/api/states/N.X.EAST', { state: 'held' });
  await (await apiAs(node, 'N.X.EASTER')).post('/api/outbox?to=N.X.EAST.YARD.TWO,N.X.EAST', 'text');
  const first = await admin.get('/api/hierarchy?branch=n.x&limit=2');
  expect(first).toMatchObject({
    total: 3,
    branch: { address: 'N.X', entries: 6, subscribers: 5, messages: 2 },
    items: [
      { entry: { collection: 'subscribers' }, entries: 3, subscribers: 2, messages: 2, effectiveState: 'held' },
      { address: 'N.X.EASTER', entries: 0, messages: 0, effectiveState: 'active' },
    ],
  });
  const west = { address: 'N.X.WEST', entries: 1, subscribers: 1, messages: 0, effectiveState: 'active' };
  expect((await admin.get(`/api/hierarchy?branch=N.X&cursor=${first.next}`)).items).toEqual([west]);
  expect((await admin.get('/api/hierarchy?search=депо')).items).toMatchObject([{ address: 'N.X.EAST.YARD.TWO' }]);
  const narrow = await apiAs(node, 'west');
  expect((await narrow.get('/api/hierarchy')).items).toEqual([{ ...west, address: 'N' }]);
  expect((await narrow.get('/api/hierarchy?branch=N.X.EAST')).branch).toEqual({
    ...west,
    address: 'N.X.EAST',
    entries: 0,
    subscribers: 0,
  });
});

it('orders numbers by their value, and loses none between pages', async () => {
  const node = await TestNode.start();
  const names = ['N.X.ST01', 'N.X.ST1', 'N.X.ST2', 'N.X.ST10'];
  await node.change(...names.toReversed().map((address) => putting('aliases', { address, to: 'N.A' })));
  const admin = await apiAs(node, 'admin');
  const first = await admin.get('/api/hierarchy?branch=N.X&limit=1');
  const rest = await admin.get(`/api/hierarchy?branch=N.X&cursor=${first.next}`);
  expect([...first.items, ...rest.items].map(({ address }) => address)).toEqual(names);
});
