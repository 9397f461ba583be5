import { z } from 'zod';
import { parseDuration } from '../notation/index.ts';
import { address, scalar, section } from '../notation/shapes.ts';
import { JOURNAL_RULES_MAX, type JournalRule } from '../store/journal/retention.ts';

const KEEP_MS_MAX = 36_500 * 86_400_000;

const keep = scalar((text) => parseDuration(text, 0, KEEP_MS_MAX));

const rule = section({ branch: address.optional(), type: z.string().min(1, 'it is empty').optional(), keep })
  .refine(({ branch, type }) => branch ?? type, 'give a branch, a type or both; journal.keep covers the rest')
  .transform(({ keep: keepMs, ...selection }): JournalRule => ({ ...selection, keepMs }));

export const journalSchema = section({
  keep: keep.optional(),
  rules: z.array(rule).max(JOURNAL_RULES_MAX, `give at most ${JOURNAL_RULES_MAX} rules`).optional(),
}).default({});
