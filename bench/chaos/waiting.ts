import { setTimeout as sleep } from 'node:timers/promises';
import { interruption } from '../processes.ts';

const POLL_MS = 50;
/** Far longer than any recovery takes, also on a busy machine. */
const PATIENCE_MS = 180_000;

export function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { signal: interruption.signal });
}

/** Fails after three minutes in which `progress` has not changed. */
export async function until(
  goal: string,
  isReached: () => boolean | Promise<boolean>,
  progress: () => number = () => 0,
): Promise<void> {
  for (let last = progress(), since = Date.now(); !(await isReached()); await pause(POLL_MS)) {
    if (progress() !== last) [last, since] = [progress(), Date.now()];
    if (Date.now() - since > PATIENCE_MS) throw new Error(`Waited ${PATIENCE_MS / 1000} s in vain until ${goal}`);
  }
}

/** Runs a command's work, which Ctrl-C interrupts, and sets the exit status by whether it passed. */
export async function conclude(work: () => Promise<boolean>): Promise<never> {
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort(new Error(name)));
  // The servers must be stopped even after a bug in a client.
  process.on('uncaughtException', (error) => interruption.abort(error));
  const passed = await work().catch((error: unknown) => console.error(interruption.signal.reason ?? error));
  console.log(passed ? 'PASSED' : 'FAILED');
  process.exit(passed ? 0 : 1);
}
