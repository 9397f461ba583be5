import type { Program } from '../step.ts';
import type { Packed } from '../wire.ts';

export interface Request {
  readonly session: number;
  /** Unless the process has compiled it already. */
  readonly program?: Program | undefined;
  /** Sessions that have been closed since the last request. */
  readonly closed: readonly number[];
  readonly batch?: Batch | undefined;
}

export interface Batch {
  readonly first: number;
  readonly end: number;
  readonly messages: Packed;
}

export type Reply =
  /** `outcomes` may be those of the first messages only, as a turn is short. */
  | { readonly kind: 'done'; readonly outcomes?: Packed | undefined; readonly residentBytes: number }
  | { readonly kind: 'refused'; readonly cause: string };

/** The last words of a process that its watchdog ends. `index` is `COMPILING`, or the message's place in the batch. */
export interface Overrun {
  readonly limit: 'time' | 'memory';
  readonly index: number;
  readonly step: number;
}

export const COMPILING = -1;
/** Compiling may take this much longer than a message, as it loads libraries. */
export const COMPILE_MS = 5000;

/** The cells of the array that a process shares with its watchdog. `task` is 0 at rest, and new for each message. */
export const Cell = { task: 0, index: 1, step: 2, timeMs: 3, residentMibMax: 4, collection: 5 } as const;
/** How far the main thread has come with the garbage, which the watchdog has it collect by calling `COLLECT`. */
export const Collection = { none: 0, asked: 1, running: 2, inVain: 3 } as const;
export const COLLECT = 'collectGarbage';
export const MIB = 2 ** 20;
/** By how much a process may pass a memory limit, with what is free or cannot be collected yet. */
export const SLACK_BYTES_MAX = 128 * MIB;
