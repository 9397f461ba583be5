import { z } from 'zod';
import { section } from '../../notation/shapes.ts';
import { expression, placeOf } from '../expression-schema.ts';
import { drop, type ExpressionConfig, fault, next, type StepKind, send } from '../step.ts';
import { recipients } from './recipients.ts';

const RULES_MAX = 1000;

const reason = z.string().min(1, 'give the reason').max(500, 'use at most 500 characters');

const rule = section({
  when: expression.optional(),
  to: recipients.optional(),
  drop: reason.optional(),
  fault: reason.optional(),
}).refine(
  (given) => [given.to, given.drop, given.fault].filter((each) => each !== undefined).length === 1,
  'write exactly one of to, drop and fault',
);

export const route: StepKind<z.output<typeof rule>[]> = {
  name: 'route',
  schema: z
    .array(rule)
    .min(1, 'give a rule')
    .max(RULES_MAX, `give at most ${RULES_MAX} rules; a table can hold more`)
    .refine((rules) => rules.slice(0, -1).every(({ when }) => when), 'only the last rule may lack "when"'),
  place: (rules) => placeOf(rules.map(({ when }) => when)),
  async compile(rules, context) {
    const conditions = await Promise.all(rules.map(({ when }) => when && context.expression(when)));
    return async (message) => {
      for (const [index, chosen] of rules.entries()) {
        const holds = conditions[index]?.test(message) ?? true;
        if (!(typeof holds === 'boolean' ? holds : await holds)) continue;
        if (chosen.to !== undefined) return send(message, chosen.to);
        return chosen.drop !== undefined
          ? drop(chosen.drop)
          : fault(chosen.fault as string, { code: 'refused', isPublic: true });
      }
      return fault('no rule matches; end the route with a rule that has no "when"', {
        code: 'no-route',
        isPublic: true,
      });
    };
  },
};

export const to: StepKind<string> = {
  name: 'to',
  schema: recipients,
  place: () => 'any',
  compile: (names) => (message) => send(message, names),
};

export const copy: StepKind<{ to: string; when?: ExpressionConfig | undefined }> = {
  name: 'copy',
  schema: z.preprocess(
    (given) => (typeof given === 'string' || Array.isArray(given) ? { to: given } : given),
    section({ to: recipients, when: expression.optional() }),
  ),
  place: ({ when }) => placeOf([when]),
  async compile({ to, when }, context) {
    const condition = when && (await context.expression(when));
    return async (message) =>
      !condition || (await condition.test(message)) ? [send(message, to), next(message)] : next(message);
  },
};

export const filter: StepKind<ExpressionConfig> = {
  name: 'filter',
  schema: expression,
  place: (condition) => placeOf([condition]),
  async compile(config, context) {
    const condition = await context.expression(config);
    return async (message) => ((await condition.test(message)) ? next(message) : drop('it does not pass the filter'));
  },
};
