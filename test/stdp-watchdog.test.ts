import { expect, onTestFinished, test, vi } from 'vitest';
import { Watchdog } from '../stdp/watchdog.ts';

test('terminals share a timer, and one that joins just before a tick is not tested or given up early', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const watch = () => {
    const peer = {
      heard: () => false,
      isExcused: () => false,
      oldestUnanswered() {},
      test: vi.fn(),
      timedOut: vi.fn(),
    };
    return { ...peer, watchdog: new Watchdog(peer, { testIntervalMs: 500, answerTimeoutMs: 1000 }) };
  };
  const first = watch();
  vi.advanceTimersByTime(99);
  const late = watch();
  expect(vi.getTimerCount()).toBe(1);
  const callsAfter = (ms) => {
    vi.advanceTimersByTime(ms);
    return [late.test, late.timedOut].map(({ mock }) => mock.calls.length);
  };
  expect([500, 1, 999, 1].map(callsAfter)).toEqual([
    [0, 0],
    [1, 0],
    [2, 0],
    [2, 1],
  ]);
  for (const { watchdog } of [first, late]) watchdog.stop();
  expect(vi.getTimerCount()).toBe(0);
});
