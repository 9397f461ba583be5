// A thread of each sandbox process. It measures the whole process, so native code and WebAssembly count too.
import { writeSync } from 'node:fs';
import { Session } from 'node:inspector';
import { parentPort, workerData } from 'node:worker_threads';
import { Cell, COLLECT, Collection, MIB, type Overrun, SLACK_BYTES_MAX } from './protocol.ts';

const TICK_MS = 10;
const REST_MS = 1000;
/** The limit is on processor time, so that a busy machine fails no message. This ends one that waits instead. */
const WAIT_FACTOR = 20;

const { cells, nodePid } = workerData as { cells: Int32Array; nodePid: number };
const never = new Int32Array(new SharedArrayBuffer(4));
const read = (cell: number): number => Atomics.load(cells, cell);

function processorMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Only the inspector can have a busy thread run something. It opens no port for that. */
function askToCollect(): void {
  Atomics.store(cells, Cell.collection, Collection.asked);
  const session = new Session();
  session.connectToMainThread();
  session.post('Runtime.evaluate', { expression: `${COLLECT}()` });
  session.disconnect();
}

let askedAtBytes = 0;

/** Garbage fails no message. V8 may not heed the request until a function is called, so there is some slack. */
function isTooLarge(): boolean {
  const collection = read(Cell.collection);
  const bytes = process.memoryUsage.rss();
  if (collection === Collection.none && bytes > read(Cell.residentMibMax) * MIB) {
    askedAtBytes = bytes;
    askToCollect();
  }
  return (
    collection === Collection.inVain || (collection === Collection.asked && bytes > askedAtBytes + SLACK_BYTES_MAX)
  );
}

/** Returns when a limit is passed, or the node has gone, which a busy main thread would not notice. */
function watch(): Overrun['limit'] | undefined {
  for (let task = 0, startMs = 0, ticks = 0; process.ppid === nodePid; ticks++) {
    Atomics.wait(cells, Cell.task, 0, REST_MS);
    Atomics.wait(never, 0, 0, TICK_MS);
    const current = read(Cell.task);
    if (current === 0) continue;
    if (current !== task) [task, startMs, ticks] = [current, processorMs(), 0];
    const timeMs = read(Cell.timeMs);
    const isLate = processorMs() - startMs > timeMs || ticks * TICK_MS > WAIT_FACTOR * timeMs;
    const isLarge = isTooLarge();
    if ((isLate || isLarge) && read(Cell.task) === task) return isLarge ? 'memory' : 'time';
  }
  return undefined;
}

try {
  parentPort?.postMessage('watching');
  const limit = watch();
  if (limit) writeSync(1, JSON.stringify({ limit, index: read(Cell.index), step: read(Cell.step) } satisfies Overrun));
} finally {
  // However this thread ends, the process must not run on unwatched.
  process.kill(process.pid, 'SIGKILL');
}
