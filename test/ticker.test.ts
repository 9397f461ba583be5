import { expect, onTestFinished, test, vi } from 'vitest';
import { tickEvery } from '../node/socket/index.ts';
import { range } from './kit/client.ts';

test('a thousand connections share a few timers, tick once a period, and leave none behind', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const counts = range(1000).map(() => 0);
  const stops = counts.map((_, place) => tickEvery(place === 0 ? 50 : 100, () => counts[place]++));
  expect(vi.getTimerCount()).toBe(5);
  vi.advanceTimersByTime(300);
  for (const stop of stops.slice(500)) stop();
  vi.advanceTimersByTime(100);
  expect(counts).toEqual([8, ...range(499).map(() => 4), ...range(500).map(() => 3)]);
  for (const stop of stops) stop();
  expect(vi.getTimerCount()).toBe(0);
});
