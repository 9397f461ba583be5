import { z } from 'zod';
import { parseAddress } from '../message/index.ts';
import { causeOf } from './failure.ts';
import { nearest } from './nearest.ts';
import type { Problem } from './problem.ts';
import { parseDuration } from './units.ts';

/** Each takes a search for the key that was meant. */
const UNKNOWN_KEYS_NAMED_MAX = 20;

/** A scalar read by a function whose error gives the remedy. In JSON it may be a number. */
export function scalar<Value>(
  parse: (text: string) => Value,
  types: string | string[] = ['string', 'number'],
): z.ZodType<Value, string> {
  return z
    .string()
    .meta({ type: types })
    .transform((text, context) => {
      try {
        return parse(text);
      } catch (error) {
        context.addIssue(causeOf(error));
        return z.NEVER;
      }
    });
}

/** A map that refuses unknown keys. The issue's message holds one remedy a line, in the order of its keys. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const remedy = (key: string): string => {
    const meant = nearest(key, known);
    return `unknown key; ${meant ? `did you mean "${meant}"?` : `the keys here are ${known.join(', ')}`}`;
  };
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.slice(0, UNKNOWN_KEYS_NAMED_MAX).map(remedy).join('\n')
        : undefined,
  });
}

export const address = scalar((text) => parseAddress(text).text, 'string');
export const flag = z.stringbool({ error: 'write true or false' }).meta({ type: ['boolean', 'string'] });
export const timeout = scalar((text) => parseDuration(text, 100));

const SHAPES: Readonly<Record<string, string>> = {
  string: 'write a single value here, in quotes if it holds brackets',
  array: 'write a list here: [a, b], or one "- " line for each entry',
  object: 'write "key: value" pairs here, with a space after each colon',
};

/** Words for the faults that any key can have. */
export function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `write one of ${issue.values.join(', ')}`;
  if (issue.code !== 'invalid_type') return undefined;
  return issue.input === undefined ? 'it is missing; give it a value' : SHAPES[issue.expected];
}

export function toProblems(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code !== 'unrecognized_keys') return [{ path: issue.path, text: issue.message }];
  return issue.message.split('\n').map((text, index) => ({ path: [...issue.path, issue.keys[index] ?? ''], text }));
}
