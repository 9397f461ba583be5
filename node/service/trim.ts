import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';

const LOOK_EVERY_MS = 1000;
const IDLE_SHARE_MAX = 0.05;
/** Beyond this, the pause is longer than the gain is worth. */
const HEAP_BYTES_MAX = 64 * 2 ** 20;

/**
 * Gives back, at the first idle second, the 15 MB of garbage that loading leaves. V8 would keep them for good, as an
 * idle node never fills its heap. It takes some 25 ms.
 */
export async function trimWhenIdle(): Promise<void> {
  if (!process.features.inspector) return;
  for (let busyShare = 1; busyShare > IDLE_SHARE_MAX; ) {
    const before = performance.eventLoopUtilization();
    await sleep(LOOK_EVERY_MS, undefined, { ref: false });
    busyShare = performance.eventLoopUtilization(before).utilization;
  }
  if (process.memoryUsage().heapUsed > HEAP_BYTES_MAX) return;
  // Only this kind of collection shrinks the young generation. The session is within the process, and opens no port.
  const session = new (await import('node:inspector')).Session();
  session.connect();
  session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
}
