import { readdirSync, readFileSync } from 'node:fs';
import { sum } from './statistics.ts';

/** USER_HZ, the unit of /proc/PID/stat. */
const TICKS_PER_SECOND = 100;

interface ProcessStat {
  readonly pid: number;
  readonly parent: number;
  /** Its own time, and that of its children that have ended. */
  readonly ticks: number;
}

/** Empty if the process has ended. */
export function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

function readStat(pid: number): ProcessStat {
  const text = readProc(pid, 'stat');
  // The name before the bracket may hold spaces. Then come state, ppid, and from index 11 the four times.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  return { pid, parent: Number(fields[1]), ticks: sum(fields.slice(11, 15).map(Number)) };
}

/** A process and all its descendants. */
export function family(root: number): number[] {
  const all = readdirSync('/proc').map(Number).filter(Number.isInteger).map(readStat);
  const descend = (pid: number): number[] => [
    pid,
    ...all.filter(({ parent }) => parent === pid).flatMap((child) => descend(child.pid)),
  ];
  return descend(root);
}

export function cpuSeconds(pids: readonly number[]): number {
  return sum(pids.map((pid) => readStat(pid).ticks)) / TICKS_PER_SECOND;
}

function megabytes(pid: number, file: string, field: string): number {
  const kibibytes = new RegExp(`^${field}:\\s*(\\d+) kB`, 'm').exec(readProc(pid, file))?.[1];
  return (Number(kibibytes) * 1024) / 1e6;
}

/** The peak is the kernel's high-water mark since the process started. */
export function residentMb(pid: number): { readonly now: number; readonly peak: number } {
  return { now: megabytes(pid, 'status', 'VmRSS'), peak: megabytes(pid, 'status', 'VmHWM') };
}

/** Resident memory with shared pages counted once. */
export function proportionalMb(pids: readonly number[]): number {
  return sum(pids.map((pid) => megabytes(pid, 'smaps_rollup', 'Pss')).filter(Number.isFinite));
}

/** What processes have allocated and touched: no program files, and no shared memory. */
export function anonymousMb(pids: readonly number[]): number {
  return sum(pids.map((pid) => megabytes(pid, 'status', 'RssAnon')).filter(Number.isFinite));
}
