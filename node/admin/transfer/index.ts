export type { Difference, Job, Outcome } from './jobs.ts';
export { readTable } from './table.ts';
