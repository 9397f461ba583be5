import { expect, test } from 'vitest';
import { Capacity } from '../node/broker/capacity.ts';
import { bodies, range } from './kit/client.ts';
import { Relay } from './kit/proxy.ts';
import { childrenNamed, parentOf, TestNode } from './kit/tree.ts';

const [MIB, GIB] = [2 ** 20, 2 ** 30];

test('two neighbours that are full for each other go on unaided, and lose nothing', async () => {
  const limits = { storageBytesMax: MIB };
  const parent = await TestNode.start('P', { children: childrenNamed('P.K'), limits });
  const relay = await Relay.to(parent.port);
  relay.open = false;
  const child = await TestNode.start('P.K', { parent: parentOf(parent, relay.url), limits });
  const texts = range(4).map((number) => `${number}`.padEnd(300_000));
  await (await parent.login('A')).send('P.K.B', ...texts);
  await (await child.login('A')).send('P.B', ...texts);
  for (const node of [parent, child]) expect(node.broker.capacity.shortage).toMatch(/storage limit/);
  relay.open = true;
  const received = [parent, child].map(async (node) => (await node.login('B')).receive(`${node.name}.B`, 4));
  expect((await Promise.all(received)).map(bodies)).toEqual([texts, texts]);
});

/** `owed` of the `held` bytes wait for the neighbour. */
function roomFor({ limit, held, owed, diskFree = Number.POSITIVE_INFINITY }) {
  const capacity = new Capacity({ state: { bytes: held } }, limit);
  capacity.seeDisk(diskFree, 2 * GIB);
  expect(capacity.room([], 1)).toBe(0);
  return capacity.room([], 1, undefined, { stored: { bytes: owed } });
}

test.each([
  ['nothing if it is full for others', { limit: GIB, held: GIB + MIB, owed: MIB }, 0],
  ['as much as waits for it', { limit: GIB, held: GIB, owed: MIB }, MIB],
  ['up to 256 MiB past a small limit', { limit: GIB, held: GIB + 128 * MIB, owed: GIB }, 128 * MIB],
  ['up to a tenth past a large one', { limit: 100 * GIB, held: 101 * GIB, owed: 100 * GIB }, 9 * GIB],
  ["up to half of the disk's reserve", { limit: 100 * GIB, held: GIB, owed: GIB, diskFree: 2 * GIB }, GIB / 2],
  ['nothing once that half has gone', { limit: 100 * GIB, held: GIB, owed: GIB, diskFree: GIB }, 0],
])('a full node takes from a neighbour %s', (_, usage, roomBytes) => {
  expect(roomFor(usage)).toBe(roomBytes);
});
