import { expect, test } from 'vitest';
import { MovingTree } from '../kit/moves.ts';

test('a subscriber moves 60 times under traffic, cuts and crashes', { timeout: 600_000 }, async () => {
  const counts = await (await MovingTree.start(['R', 'R.X', 'R.Y', 'R.X.Z'])).shake(60);
  console.log(counts);
  expect(counts.confirmed).toBeGreaterThan(2000);
});
