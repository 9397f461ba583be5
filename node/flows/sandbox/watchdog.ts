// A thread of each sandbox process. It measures the whole process, so native code and WebAssembly count too.
import { writeSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { Cell, MIB, type Overrun } from './protocol.ts';

const TICK_MS = 10;
/** The limit is on processor time, so that a busy machine fails no message. This ends one that waits instead. */
const WAIT_FACTOR = 20;

const cells = workerData as Int32Array;
const parent = process.ppid;
const never = new Int32Array(new SharedArrayBuffer(4));
const read = (cell: number): number => Atomics.load(cells, cell);

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function end(limit: Overrun['limit']): void {
  try {
    writeSync(1, JSON.stringify({ limit, index: read(Cell.index), step: read(Cell.step) } satisfies Overrun));
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}

parentPort?.postMessage('watching');
for (let task = 0, startMs = 0, ticks = 0; ; ticks++) {
  Atomics.wait(cells, Cell.task, 0);
  Atomics.wait(never, 0, 0, TICK_MS);
  const current = read(Cell.task);
  if (current === 0) continue;
  if (current !== task) [task, startMs, ticks] = [current, processorMs(), 0];
  // A busy process does not notice that the node has gone.
  if (process.ppid !== parent) process.kill(process.pid, 'SIGKILL');
  const timeMs = read(Cell.timeMs);
  const isLate = processorMs() - startMs > timeMs || ticks * TICK_MS > WAIT_FACTOR * timeMs;
  const isLarge = process.memoryUsage.rss() > read(Cell.residentMibMax) * MIB;
  if ((isLate || isLarge) && read(Cell.task) === task) end(isLarge ? 'memory' : 'time');
}
