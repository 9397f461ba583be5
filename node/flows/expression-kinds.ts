import { property, selector } from './routing/expressions.ts';
import type { ExpressionKind } from './step.ts';
import { BODY_EXPRESSIONS } from './steps/expressions.ts';

/** Apart from the steps, whose schemas are made of these. */
export const EXPRESSION_KINDS: readonly ExpressionKind[] = [selector, property, ...BODY_EXPRESSIONS];
