import type { ExpressionKind, StepKind } from './step.ts';

export const EXPRESSION_KINDS: readonly ExpressionKind[] = [];

export const STEP_KINDS: readonly StepKind[] = [];
