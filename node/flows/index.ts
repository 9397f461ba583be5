export { causeOf } from './chain.ts';
export { kindsOf, ROWS_MAX, rowProblems, rowSchema } from './definition.ts';
export type { Tally } from './exit.ts';
export { Flows } from './flows.ts';
export { faultOf, tableFaultOf } from './program.ts';
export type { Row } from './step.ts';
export { keyOfRow, tableOf } from './tables.ts';
export { type Shown, sampleSchema, type Trial, trialSchema, tryFlow } from './trial.ts';
export type { Version } from './versions.ts';
