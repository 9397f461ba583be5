import { z } from 'zod';
import { parseSelector, TYPE_LENGTH_MAX } from '../message/index.ts';
import { formatDuration, parseDuration } from '../notation/index.ts';
import { address, scalar, section } from '../notation/shapes.ts';

const KEEP_MS_MAX = 36_500 * 86_400_000;

/** In milliseconds, rounded up to whole seconds. */
export const archiveKeep: z.ZodType<number, string> = scalar(
  (text) => Math.ceil(parseDuration(text, 1000, KEEP_MS_MAX) / 1000) * 1000,
  'string',
);

export function writeKeep(keepMs: number): string {
  const text = formatDuration(keepMs);
  return parseDuration(text, 0, KEEP_MS_MAX) === keepMs ? text : `${keepMs / 1000}s`;
}

const selector = scalar((text) => {
  if (parseSelector(text)) return text;
  throw new Error('it is blank; leave it out');
}, 'string');

export const archiveRuleSchema = section({
  name: z
    .string()
    .regex(/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u, 'use up to 64 letters, digits, dots and dashes')
    .optional(),
  from: address.optional(),
  to: address.optional(),
  type: z
    .string()
    .min(1, 'it is empty; leave it out')
    .max(TYPE_LENGTH_MAX, `use at most ${TYPE_LENGTH_MAX} characters`)
    .optional(),
  selector: selector.optional(),
  keep: archiveKeep,
});
