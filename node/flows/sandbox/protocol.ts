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
export const Cell = { task: 0, index: 1, step: 2, timeMs: 3, residentMibMax: 4 } as const;
export const MIB = 2 ** 20;
