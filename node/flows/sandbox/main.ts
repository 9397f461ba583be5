// A sandbox process. It serves one request at a time, for any flow.
import { Worker } from 'node:worker_threads';
import { causeOf, compileSteps, runSteps } from '../chain.ts';
import { releaseForms } from '../message.ts';
import type { Outcome, Program, Step } from '../step.ts';
import { type Packed, packOutcomes, unpackMessages } from '../wire.ts';
import { MemoryLimit } from './memory.ts';
import { type Batch, Cell, COMPILE_MS, COMPILING, MIB, type Reply, type Request } from './protocol.ts';

/** After this long the rest of a batch goes back, so that a slow flow takes turns with the others. */
const TURN_MS = 100;

interface Compiled {
  readonly steps: readonly Step[];
  readonly limits: Program['limits'];
}

const cells = new Int32Array(new SharedArrayBuffer(4 * Object.keys(Cell).length));
const memory = new MemoryLimit(cells);
const sessions = new Map<number, Compiled>();
let tasks = 0;

function begin(index: number): void {
  tasks = (tasks % 2 ** 30) + 1;
  Atomics.store(cells, Cell.task, tasks);
  Atomics.store(cells, Cell.index, index);
}

function entering(step: number): void {
  cells[Cell.step] = step;
}

function watch(index: number, timeMs: number, memoryBytes: number): void {
  cells[Cell.timeMs] = timeMs;
  memory.allow(memoryBytes);
  begin(index);
  Atomics.notify(cells, Cell.task);
}

async function run({ steps, limits }: Compiled, { first, end, messages }: Batch): Promise<Packed> {
  const inputs = unpackMessages(messages);
  const outcomes: Outcome[] = [];
  const turnEnd = performance.now() + TURN_MS;
  watch(0, limits.timeMs, limits.memoryBytes);
  for (const message of inputs) {
    begin(outcomes.length);
    outcomes.push(await runSteps(steps, first, end, message, entering));
    // Promises that the message has left running must be charged to it, and not to the next.
    await new Promise((resolve) => process.nextTick(resolve));
    releaseForms();
    if (performance.now() > turnEnd) break;
  }
  return packOutcomes(outcomes, inputs);
}

async function serve({ session, program, closed, batch }: Request): Promise<Reply> {
  for (const number of closed) sessions.delete(number);
  if (program) {
    const { limits } = program;
    watch(COMPILING, limits.timeMs + COMPILE_MS, limits.memoryBytes + 64 * MIB);
    try {
      sessions.set(session, { steps: await compileSteps(program, 'sandbox'), limits });
    } catch (error) {
      return { kind: 'refused', cause: causeOf(error) };
    }
  }
  const outcomes = batch && (await run(sessions.get(session) as Compiled, batch));
  return { kind: 'done', outcomes, residentBytes: process.memoryUsage.rss() };
}

// Should one of this process's objects ever reach a module, it must not lead to a compiler outside the module's context.
for (const example of [() => {}, async () => {}, function* () {}, async function* () {}]) {
  Object.defineProperty(Object.getPrototypeOf(example), 'constructor', { value: undefined });
}
// A signal to the node's whole group must not fail the message at hand, nor a promise that a module has abandoned.
for (const event of ['SIGINT', 'SIGTERM', 'SIGHUP', 'unhandledRejection']) process.on(event, () => {});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', (request: Request) => {
  serve(request).then(
    // What a module has left running as it loaded is still watched.
    (reply) =>
      setImmediate(() => {
        Atomics.store(cells, Cell.task, 0);
        process.send?.(reply);
      }),
    (error) => {
      console.error(causeOf(error));
      process.exit(1);
    },
  );
});
// The node names itself, as it may have gone before this process could ask for its parent.
const workerData = { cells, nodePid: Number(process.argv[2]) };
new Worker(new URL('./watchdog.js', import.meta.url), { workerData, execArgv: [] }).once('message', () =>
  process.send?.('ready'),
);
