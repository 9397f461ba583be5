export { answerProbe, type ProbeRequest, probe } from './probe.ts';
export { type Probe, probeSchema } from './probe-shapes.ts';
export { searchMessages } from './search.ts';
export { type Listed, listedSchema, type Trace, traceSchema } from './shapes.ts';
export { type Sight, subscriberSight } from './sight.ts';
export { answerTrace, trace } from './trace.ts';
export type { Topic, Tree } from './tree.ts';
