import { ROUTING_STEPS } from './routing/index.ts';
import type { StepKind } from './step.ts';

export const STEP_KINDS: readonly StepKind[] = [...ROUTING_STEPS];
