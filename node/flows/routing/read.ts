import { z } from 'zod';
import { expression, placeOf } from '../expression-schema.ts';
import { type ExpressionConfig, next, type StepKind } from '../step.ts';

/** The engine puts it before a step that `reads`. No user writes it. */
export const read: StepKind<Readonly<Record<string, ExpressionConfig>>> = {
  name: '(read)',
  schema: z.record(z.string(), expression),
  place: (configs) => placeOf(Object.values(configs)),
  async compile(configs, context) {
    const names = Object.keys(configs);
    const expressions = await Promise.all(Object.values(configs).map((config) => context.expression(config)));
    return async (message) => {
      const found: Record<string, string | undefined> = {};
      for (const [index, name] of names.entries()) found[name] = await expressions[index]?.value(message);
      return next(message.withVariables(found));
    };
  },
};
