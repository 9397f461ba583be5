import type { Measurement } from './driver.ts';
import { interruption } from './processes.ts';
import { median, sum } from './statistics.ts';

/** Does something so many times, one after another, and gives the median time. */
export async function timeEach(count: number, work: (index: number) => Promise<unknown>): Promise<Measurement> {
  const timesUs: number[] = [];
  while (timesUs.length < count) {
    interruption.signal.throwIfAborted();
    const started = performance.now();
    await work(timesUs.length);
    timesUs.push(1000 * (performance.now() - started));
  }
  const seconds = sum(timesUs) / 1e6;
  return { rate: count / seconds, seconds, p50Us: median(timesUs), cpuSeconds: {} };
}
