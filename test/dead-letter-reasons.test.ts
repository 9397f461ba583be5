import { expect, it } from 'vitest';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { startTree } from './kit/tree.ts';

it('counts dead letters by reason across batches, and selects one reason without the right to read bodies', async () => {
  const admins = [{ name: 'duty', password: PASSWORD, roles: [{ role: 'operator' }] }];
  const [root, child] = await startTree(['R', 'R.K'], () => ({ admins }));
  const sender = await root.login('A');
  await sender.send('R.K.ONE', 'x');
  await sender.send('R.K.MANY', ...Array(200).fill('x'));
  await expect.poll(() => child.depth('DLQ')).toBe(201);
  const api = await apiAs(child, 'duty');
  const reasons = () => api.get('/api/dead-letters/reasons');
  await expect.poll(reasons).toEqual({
    items: [
      { reason: expect.stringContaining('R.K.MANY'), count: 200 },
      { reason: expect.stringContaining('R.K.ONE'), count: 1 },
    ],
    counted: 201,
    complete: true,
  });
  const [{ reason }] = (await reasons()).items;
  expect((await api.get(`/api/dead-letters?${new URLSearchParams({ reason, limit: 1 })}`)).items).toMatchObject([
    { to: 'R.K.MANY' },
  ]);
  expect(await api.post('/api/dead-letters/purge', { reason: '' })).toEqual({ count: 0 });
  expect(await api.post('/api/dead-letters/purge', { reason })).toEqual({ count: 200 });
  expect(child.depth('DLQ')).toBe(1);
});
