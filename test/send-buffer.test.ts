import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import { expect, test, vi } from 'vitest';
import { TestNode } from './kit/tree.ts';

const load = vi.hoisted(() =>
  vi.fn(() => {
    throw new Error('Cannot find the native Koffi module');
  }),
);
vi.mock('koffi', load);

test('large bodies pass where koffi has no binary', async () => {
  const node = await TestNode.start();
  const sent = [randomBytes(2 ** 19), randomBytes(2 ** 21)];
  await (await node.login('A')).send('N.B', ...sent.map((body) => ({ body: rhea.message.data_section(body) })));
  const received = await (await node.login('B')).receive('N.B', 2);
  expect(received.map(({ body }, place) => body.content.equals(sent[place]))).toEqual([true, true]);
  expect(load).toHaveBeenCalled();
});
