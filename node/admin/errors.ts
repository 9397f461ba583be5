import { z } from 'zod';
import { ChangeRefusal } from '../broker/index.ts';
import { LoginRefusal } from '../directory/index.ts';
import { CallFailure } from '../links/index.ts';
import { Refusal } from '../message/index.ts';
import { formatPath, type Problem } from '../notation/index.ts';
import { explain, toProblems } from '../notation/shapes.ts';
import { httpErrorOf } from '../rest/index.ts';
import { Reply } from './route.ts';

const PROBLEMS_NAMED_MAX = 5;
const PROBLEMS_MAX = 1000;

const CODES: Readonly<Record<number, string>> = {
  400: 'invalid',
  401: 'unauthenticated',
  403: 'forbidden',
  404: 'not-found',
  405: 'wrong-method',
  409: 'conflict',
  412: 'changed',
  413: 'too-large',
  429: 'too-many',
  502: 'link-down',
  503: 'unavailable',
  504: 'timed-out',
};

const CALL_STATUSES = { down: 502, reset: 502, busy: 503, 'timed-out': 504, 'too-large': 413 } as const;

export const errorSchema = z
  .strictObject({
    error: z.string().describe('The cause and the remedy'),
    code: z.string().describe([...Object.values(CODES), 'failed'].join(', ')),
    problems: z
      .array(z.looseObject({ path: z.array(z.union([z.string(), z.number()])), text: z.string() }))
      .optional()
      .describe('Each fault, with the keys that lead to it'),
  })
  .meta({ id: 'Error' });

/** An answer other than success. Its message is safe to send back. */
export class ApiError extends Error {
  readonly status: number;
  readonly problems: readonly Problem[] | undefined;
  readonly headers: Reply['headers'];

  constructor(status: number, message: string, problems?: readonly Problem[], headers: Reply['headers'] = {}) {
    super(message);
    this.status = status;
    this.problems = problems?.slice(0, PROBLEMS_MAX);
    this.headers = status === 503 ? { 'Retry-After': '1', ...headers } : headers;
  }

  /** Its message names the first few. */
  static of(status: number, problems: readonly Problem[]): ApiError {
    const lines = problems
      .slice(0, PROBLEMS_NAMED_MAX)
      .map(({ path, text }) => (path.length > 0 ? `${formatPath(path)}: ${text}` : text));
    return new ApiError(status, lines.join('\n'), problems);
  }

  get reply(): Reply {
    const { status, message, problems, headers } = this;
    return Reply.json(status, { error: message, code: CODES[status] ?? 'failed', problems }, headers);
  }
}

/** Undefined for a fault of the node's own. */
export function apiErrorOf(cause: unknown): ApiError | undefined {
  if (cause instanceof ApiError) return cause;
  if (cause instanceof CallFailure) return new ApiError(CALL_STATUSES[cause.kind], cause.message);
  if (cause instanceof LoginRefusal) return new ApiError(cause.status, cause.message, undefined, cause.headers);
  const error = httpErrorOf(cause);
  if (!error) return undefined;
  if (cause instanceof Refusal)
    return new ApiError(error.status, error.message, cause instanceof ChangeRefusal ? cause.problems : undefined);
  const pairs = error.headers.flatMap((name, place) => (place % 2 ? [] : [[name, error.headers[place + 1]]]));
  return new ApiError(error.status, error.message, undefined, Object.fromEntries(pairs));
}

const JSON_SHAPES: Readonly<Record<string, string>> = {
  string: 'write a text here',
  number: 'write a number here',
  boolean: 'write true or false',
  array: 'write a list here',
  object: 'write an object here',
};

export function check<Value>(schema: z.ZodType<Value>, input: unknown): { value: Value } | { problems: Problem[] } {
  const { data, error } = schema.safeParse(input, {
    error: (issue) =>
      issue.code === 'invalid_type' && issue.input !== undefined ? JSON_SHAPES[issue.expected] : explain(issue),
  });
  return error ? { problems: error.issues.flatMap(toProblems) } : { value: data };
}

/** Throws a 400 that lists the faults. */
export function parse<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const result = check(schema, input);
  if ('problems' in result) throw ApiError.of(400, result.problems);
  return result.value;
}
