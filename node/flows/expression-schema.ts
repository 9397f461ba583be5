import type { z } from 'zod';
import { section } from '../notation/shapes.ts';
import { EXPRESSION_KINDS } from './expression-kinds.ts';
import type { ExpressionConfig, Place } from './step.ts';

/** A map with exactly one key, which names one of the kinds. */
export function oneOf(kinds: readonly { name: string; schema: z.ZodType }[]): z.ZodType<Record<string, unknown>> {
  return section(Object.fromEntries(kinds.map(({ name, schema }) => [name, schema.optional()]))).refine(
    (entry) => Object.keys(entry).length === 1 && Object.values(entry)[0] !== undefined,
    {
      error: `write exactly one of ${kinds.map(({ name }) => name).join(', ')}`,
      when: ({ issues }) => issues.length === 0,
    },
  );
}

export const expression: z.ZodType<ExpressionConfig> = oneOf(EXPRESSION_KINDS);

export function placeOf(expressions: readonly (ExpressionConfig | undefined)[]): Exclude<Place, 'main'> {
  const needsSandbox = EXPRESSION_KINDS.some(
    ({ name, place }) => place === 'sandbox' && expressions.some((config) => config && name in config),
  );
  return needsSandbox ? 'sandbox' : 'any';
}
