import { expect, test } from 'vitest';
import { TestNode } from './kit/tree.ts';

function dataSection(bytes) {
  const section = Buffer.alloc(8 + bytes);
  section.set([0x00, 0x53, 0x75, 0xb0]);
  section.writeUInt32BE(bytes, 4);
  return section;
}

test('a whole message is known to have several body sections, whether or not its body is stored apart', async () => {
  const { broker } = await TestNode.start();
  const isSplit = (...sizes) => broker.arriveWhole(Buffer.concat(sizes.map(dataSection))).draft.content.split;
  expect([isSplit(10), isSplit(10, 10), isSplit(2 ** 21), isSplit(2 ** 20, 2 ** 20)]).toEqual([
    false,
    true,
    false,
    true,
  ]);
});
