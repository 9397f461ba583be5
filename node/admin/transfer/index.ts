export type { Difference, Job, Outcome } from './jobs.ts';
