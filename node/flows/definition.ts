import { z } from 'zod';
import type { TableDefinition } from '../directory/index.ts';
import { TYPE_LENGTH_MAX } from '../message/index.ts';
import { parseDuration, parseSize } from '../notation/index.ts';
import { address, explain, flag, scalar, section, toProblems } from '../notation/shapes.ts';
import { STEP_KINDS } from './kinds.ts';
import { selectorText } from './routing/expressions.ts';
import { recipient, recipients } from './routing/recipients.ts';
import type { StepKind } from './step.ts';
import { keyOfRow } from './tables.ts';
import { triggersSchema } from './triggers/schema.ts';

export const ROWS_MAX = 50_000;
export const FILES_BYTES_MAX = 2 ** 21;
export const TABLE_BYTES_MAX = 2 ** 23;
const STEPS_MAX = 100;
const RULES_MAX = 100;
const KEY_COLUMNS_MAX = 8;
const COLUMNS_MAX = 100;
const CELL_LENGTH_MAX = 4096;

export const LIMITS = {
  time: { usual: '5s', parse: (text: string): number => parseDuration(text, 10, 600_000) },
  memory: { usual: '256MiB', parse: (text: string): number => parseSize(text, 2 ** 25, 2 ** 32) },
  body: { usual: '16MiB', parse: (text: string): number => parseSize(text, 2 ** 20, 2 ** 28) },
};

type Problem = ReturnType<typeof toProblems>[number];

const WRITTEN_KINDS = STEP_KINDS.filter(({ name }) => !name.startsWith('('));
const KIND_NAMES = WRITTEN_KINDS.map(({ name }) => name);
const kindNames = section(Object.fromEntries(KIND_NAMES.map((name) => [name, z.unknown().optional()])));

/** A step without settings may be its bare name. */
export function parseStep(written: unknown): { kind: StepKind; config: unknown } | { problems: Problem[] } {
  const step = typeof written === 'string' ? { [written]: {} } : written;
  const known = kindNames.safeParse(step, { error: explain });
  if (!known.success) return { problems: known.error.issues.flatMap(toProblems) };
  const [pair, ...others] = Object.entries(step as object);
  const kind = WRITTEN_KINDS.find(({ name }) => name === pair?.[0]);
  if (!kind || others.length > 0) {
    return { problems: [{ path: [], text: 'a step has exactly one key; start each with a "- " of its own' }] };
  }
  const parsed = kind.schema.safeParse(pair?.[1] ?? {}, { error: explain });
  if (parsed.success) return { kind, config: parsed.data };
  const problems = parsed.error.issues.flatMap(toProblems);
  return { problems: problems.map(({ path, text }) => ({ path: [kind.name, ...path], text })) };
}

/** Steps that are not valid are left out, so this serves before a flow has been checked. */
export function kindsOf(steps: readonly unknown[]): { kind: StepKind; config: unknown }[] {
  return steps.map(parseStep).filter((parsed) => 'kind' in parsed);
}

/** A flow is stored as it was written, so that it reads the same when it is exported. */
const step = z
  .union([z.string(), z.record(z.string(), z.unknown())], { error: 'write a step, such as "to: ADDRESS"' })
  .describe(`One key, which is the kind: ${KIND_NAMES.join(', ')}`)
  .transform((written, context): string | Record<string, unknown> => {
    const parsed = parseStep(written);
    if ('problems' in parsed) {
      for (const { path, text } of parsed.problems)
        context.addIssue({ code: 'custom', path: [...path], message: text });
      return z.NEVER;
    }
    const isBare = typeof written === 'object' && Object.values(written)[0] === undefined;
    return isBare ? parsed.kind.name : JSON.parse(JSON.stringify(written));
  });

function asWritten(parse: (text: string) => unknown): z.ZodOptional<z.ZodType<string, string>> {
  return scalar((text) => {
    parse(text);
    return text;
  }).optional();
}

const rule = section({
  from: address.optional(),
  to: recipient.optional(),
  type: z.string().min(1, 'it is empty; leave it out').max(TYPE_LENGTH_MAX).optional(),
  selector: selectorText.optional(),
}).refine((given) => Object.values(given).some(Boolean), 'give at least one of from, to, type and selector');

export const flowKeys = {
  address,
  intercept: z.array(rule).max(RULES_MAX, `give at most ${RULES_MAX} rules`).optional(),
  triggers: triggersSchema.optional(),
  steps: z.array(step).min(1, 'give a step').max(STEPS_MAX, `give at most ${STEPS_MAX} steps`),
  fault: section({ to: recipients.optional(), answer: flag.optional() }).optional(),
  namespaces: z.record(z.string(), z.string()).optional(),
  limits: section({
    time: asWritten(LIMITS.time.parse),
    memory: asWritten(LIMITS.memory.parse),
    body: asWritten(LIMITS.body.parse),
  }).optional(),
  include: z.array(z.string()).optional().describe('Files that other files import'),
  files: z
    .record(z.string(), z.union([z.string(), section({ base64: z.base64() })]))
    .refine((files) => Buffer.byteLength(JSON.stringify(files)) <= FILES_BYTES_MAX, 'they may take 2 MiB together')
    .optional()
    .describe('The contents of the files that the steps name'),
};

const cell = z.union(
  [z.string().max(CELL_LENGTH_MAX, `use at most ${CELL_LENGTH_MAX} characters`), z.number(), z.boolean()],
  { error: `write a single value of at most ${CELL_LENGTH_MAX} characters` },
);

export const rowSchema = z
  .record(z.string().min(1).max(255), cell.optional())
  .refine((row) => Object.keys(row).length <= COLUMNS_MAX, `give at most ${COLUMNS_MAX} columns`)
  .transform((row) => Object.fromEntries(Object.entries(row).map(([column, value]) => [column, String(value ?? '')])));

export const tableKeys = {
  name: z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,254}$/u, 'use letters, digits, dots and dashes'),
  key: z
    .array(z.string().min(1))
    .min(1, 'name the columns that tell the rows apart')
    .max(KEY_COLUMNS_MAX, `give at most ${KEY_COLUMNS_MAX}`),
  rows: z.array(rowSchema).default([]),
  file: z.string().optional().describe('A CSV file of rows, which only the config and the commands can read'),
  encoding: z.string().optional().describe("The file's, if it is not UTF-8"),
};

/** `nameOf` says where a row stands, by its index. */
export function* rowProblems(
  { key, rows }: Pick<TableDefinition, 'key' | 'rows'>,
  nameOf = (index: number): string => `rows[${index}]`,
): Iterable<Problem> {
  if (rows.length > ROWS_MAX || Buffer.byteLength(JSON.stringify(rows)) > TABLE_BYTES_MAX) {
    yield { path: ['rows'], text: `a table may have ${ROWS_MAX} rows, and take 8 MiB as JSON` };
    return;
  }
  const seen = new Map<string, number>();
  for (const [index, row] of rows.entries()) {
    const missing = key.find((column) => !Object.hasOwn(row, column));
    const first = seen.get(keyOfRow(key, row));
    const path = ['rows', index];
    if (missing !== undefined) yield { path, text: `it lacks the key column "${missing}"; give it, be it blank` };
    else if (first !== undefined)
      yield { path, text: `it has the same ${key.join(', ')} as ${nameOf(first)}; remove one` };
    else seen.set(keyOfRow(key, row), index);
  }
}

export function checkRows(table: Pick<TableDefinition, 'key' | 'rows'>, context: z.RefinementCtx): void {
  for (const { path, text } of rowProblems(table)) context.addIssue({ code: 'custom', path: [...path], message: text });
}
