import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '../message.ts';
import type { OpenSession, Outcome, Program, Session } from '../step.ts';
import { packMessages, unpackOutcomes } from '../wire.ts';
import { Pool } from './pool.ts';
import { type Death, SandboxProcess } from './process.ts';
import { type Batch, COMPILING, MIB, type Reply } from './protocol.ts';

const WIDTH = Math.max(2, Math.min(8, availableParallelism()));
/** How long a flow stays apart after it has ended a process. */
const APART_MS = 10_000;
const AFTER_CRASH_MS = 250;
const RETRY_MS = 1000;
/** After these, a message's fault tells the operator why the flow stands still. */
const RETRIES_MAX = 30;
/** What a closed session's batch may still take, before its process is ended. */
const CLOSING_MS = 500;

const common = new Pool({ width: WIDTH, processesMax: WIDTH + 6, niceness: 0 });
/** However many flows keep passing their limits, they take only these processes, and yield the processor. */
const apart = new Pool({ width: 4, processesMax: 4, niceness: 10 });
let opened = 0;
let open = 0;

function causeOf({ overrun, cause }: Death, { timeMs, memoryBytes }: Program['limits']): string {
  if (!overrun) return `it ended its sandbox process (${cause})`;
  return overrun.limit === 'time'
    ? `it passed the time limit of ${timeMs} ms (limits.time)`
    : `it passed the memory limit of ${Math.round(memoryBytes / MIB)} MiB (limits.memory)`;
}

/** Uses one process at a time, so that no flow can take them all. */
class SandboxSession implements Session {
  private readonly number = ++opened;
  private readonly program: Program;
  private last: Promise<unknown> = Promise.resolve();
  private apartUntil = 0;
  private isClosed = false;
  private borrowed: SandboxProcess | undefined;

  constructor(program: Program) {
    this.program = program;
    open++;
  }

  async compile(): Promise<void> {
    const answer = await this.ask(undefined);
    if (answer.kind === 'done') return;
    await this.close();
    if (answer.kind === 'died') throw new Error(`compiling failed: ${causeOf(answer, this.program.limits)}`);
    throw new Error(answer.cause);
  }

  run(first: number, end: number, messages: readonly Message[]): Promise<Outcome[]> {
    const batch = { first, end, messages: packMessages(messages) };
    const outcomes = this.last.then(() => this.runAll(batch, messages));
    this.last = outcomes.catch(() => {});
    return outcomes;
  }

  async close(): Promise<void> {
    if (!this.isClosed) open--;
    this.isClosed = true;
    for (const pool of [common, apart]) pool.forget(this.number);
    if (this.borrowed) setTimeout(() => this.borrowed?.stop(), CLOSING_MS).unref();
  }

  /** A process that ends takes its results with it, so the messages around the one at fault run again. */
  private async runAll(whole: Batch, messages: readonly Message[]): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    const faults = new Map<number, Outcome>();
    /** Places at which a batch must end, so that a suspect runs alone. */
    const cuts = new Set([messages.length]);
    let retries = 0;
    while (outcomes.length < messages.length) {
      const at = outcomes.length;
      const known = faults.get(at);
      if (known) {
        outcomes.push(known);
        continue;
      }
      const part = messages.slice(at, Math.min(...[...cuts].filter((cut) => cut > at)));
      const answer = await this.ask(
        part.length === messages.length ? whole : { ...whole, messages: packMessages(part) },
      );
      if (this.isClosed) throw new Error('The session is closed');
      if (answer.kind === 'done' && answer.outcomes) outcomes.push(...unpackOutcomes(answer.outcomes, part));
      else if (answer.kind !== 'died' || answer.overrun?.index === COMPILING) {
        // The program has compiled before, so the trouble is likely the machine's, and may pass.
        const cause = `the sandbox cannot run the flow: ${'cause' in answer ? answer.cause : ''}`;
        if (++retries % RETRIES_MAX > 0) await sleep(RETRY_MS);
        else outcomes.push([{ kind: 'fault', cause, code: 'crash', step: whole.first }]);
      } else {
        this.apartUntil = performance.now() + APART_MS;
        const { overrun } = answer;
        const suspect = at + (overrun?.index ?? part.length >> 1);
        // Memory may have been taken by those before it, and a crash does not tell whose it was.
        const isProven = overrun ? overrun.limit === 'time' || suspect === at : part.length === 1;
        cuts.add(suspect).add(suspect + 1);
        const cause = causeOf(answer, this.program.limits);
        const code = overrun ? `${overrun.limit}-limit` : 'crash';
        if (isProven) faults.set(suspect, [{ kind: 'fault', cause, code, step: overrun?.step ?? whole.first }]);
      }
    }
    return outcomes;
  }

  /** Processes may have been ended from outside, several at once. The pause lets the pools learn of them all. */
  private async ask(batch: Batch | undefined): Promise<Reply | Death> {
    const answer = await this.askOnce(batch);
    if (answer.kind !== 'died' || answer.overrun) return answer;
    await sleep(AFTER_CRASH_MS);
    return this.askOnce(batch);
  }

  private async askOnce(batch: Batch | undefined): Promise<Reply | Death> {
    if (this.isClosed) throw new Error('The session is closed');
    const pool = performance.now() < this.apartUntil ? apart : common;
    const process = await pool.borrow(this.number);
    if (!(process instanceof SandboxProcess)) {
      return { kind: 'refused', cause: `no sandbox process could be started (${process.cause})` };
    }
    if (this.isClosed) {
      pool.giveBack(process);
      throw new Error('The session is closed');
    }
    if (batch && open > 1) common.keepSpare();
    this.borrowed = process;
    const answer = await process.ask(this.number, this.program, batch);
    this.borrowed = undefined;
    if (this.isClosed) process.forget(this.number);
    pool.giveBack(process);
    return answer;
  }
}

export const openSession: OpenSession = async (program) => {
  const session = new SandboxSession(program);
  await session.compile();
  return session;
};
