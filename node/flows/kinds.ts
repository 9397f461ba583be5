import { atlasmap } from './atlasmap/index.ts';
import { MARS_STEPS } from './mars/index.ts';
import { ROUTING_STEPS } from './routing/index.ts';
import type { StepKind } from './step.ts';
import { BODY_STEPS } from './steps/index.ts';

export const STEP_KINDS: readonly StepKind[] = [...ROUTING_STEPS, ...BODY_STEPS, ...MARS_STEPS, atlasmap];
