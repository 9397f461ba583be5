import { z } from 'zod';
import { TYPE_LENGTH_MAX, type Value } from '../../message/index.ts';
import { parseDuration, parseWhole } from '../../notation/index.ts';
import { scalar, section } from '../../notation/shapes.ts';
import { expression, placeOf } from '../expression-schema.ts';
import type { HeadChanges } from '../message.ts';
import { type Expression, next, type StepKind } from '../step.ts';
import { recipient } from './recipients.ts';

const TYPES = ['string', 'int', 'long', 'double', 'boolean'] as const;
const INTEGER_BITS = { int: 32, long: 64 };

const RESERVED = 'a name with stmq_ belongs to the node; choose another';
const name = z.string().regex(/^(?!stmq_(?!receipt$))./, RESERVED);

const source = z.preprocess(
  (given) => (typeof given === 'string' ? { value: given } : given),
  section({ value: z.string().optional(), from: expression.optional(), as: z.enum(TYPES).default('string') }).refine(
    ({ value, from }) => (value === undefined) !== (from === undefined),
    'write exactly one of value and from',
  ),
);

const schema = section({
  properties: z
    .record(name, source, { error: ({ code }) => (code === 'invalid_key' ? RESERVED : undefined) })
    .default({}),
  remove: z.array(name).default([]),
  type: z.string().min(1).max(TYPE_LENGTH_MAX).optional(),
  priority: scalar((text) => parseWhole(text, 0, 9)).optional(),
  ttl: scalar((text) => parseDuration(text, 1)).optional(),
  replyTo: recipient.optional(),
});

export const set: StepKind<z.output<typeof schema>> = {
  name: 'set',
  schema,
  place: ({ properties }) => placeOf(Object.values(properties).map(({ from }) => from)),
  async compile({ properties, remove, type, priority, ttl, replyTo }, context) {
    const fixed: [string, Value | undefined][] = remove.map((each) => [each, undefined]);
    if (type !== undefined) fixed.push(['stmq_type', type]);
    const readers: { key: string; as: (typeof TYPES)[number]; found: Expression }[] = [];
    for (const [key, { value, from, as }] of Object.entries(properties)) {
      if (from) readers.push({ key, as, found: await context.expression(from) });
      else fixed.push([key, typed(key, value as string, as)]);
    }
    const fields: HeadChanges = { ...(priority !== undefined && { priority }), ...(replyTo && { replyTo }) };
    return async (message) => {
      const changes = [...fixed];
      for (const { key, as, found } of readers) {
        const text = await found.value(message);
        // A value of the sender's own must not pass for one that the flow has found.
        changes.push([key, text === undefined ? undefined : typed(key, text, as)]);
      }
      return next(message.withProperties(changes).withHead(ttl ? { ...fields, expiresAt: Date.now() + ttl } : fields));
    };
  },
};

function typed(key: string, given: string, type: (typeof TYPES)[number]): Value {
  if (type === 'string') return given;
  const text = given.trim();
  if (type === 'boolean' && /^(true|false)$/i.test(text)) return text.length === 4;
  if (type === 'double' && /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text)) return { type, value: Number(text) };
  if ((type === 'int' || type === 'long') && /^[+-]?\d{1,19}$/.test(text)) {
    const value = BigInt(text);
    const fits = BigInt.asIntN(INTEGER_BITS[type], value) === value;
    if (fits) return type === 'int' ? { type, value: Number(value) } : { type, value };
  }
  throw new Error(`the value for ${key} is no ${type}`);
}
