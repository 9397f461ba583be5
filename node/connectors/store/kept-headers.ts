import type { IncomingMessage } from 'node:http';
import { badRequest, rawText } from '../../rest/index.ts';
import { isPassable } from '../web/header-rules.ts';

const PATTERNS_LENGTH_MAX = 1000;
const PROGRAM_SIZE_MAX = 2000;
const COMPILED_MAX = 256;
/** The store's own parameters, and the names under which only the node speaks. */
const NEVER_KEPT = /^(sys[_-]id|reqid|waitbefore|queuename|headerpatterns|lock[_-]mode|stmq[_-].*)$/;

const compiled = new Map<string, (name: string) => boolean>();

/** The headers whose whole names match one of the patterns, in any case. A repeated one is joined with commas. */
export async function keptHeaders({ rawHeaders }: IncomingMessage, patterns: string): Promise<[string, string][]> {
  const matches = compiled.get(patterns) ?? (await compile(patterns));
  const kept = new Map<string, [string, string]>();
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index] as string;
    const lower = name.toLowerCase();
    if (!isPassable(lower) || NEVER_KEPT.test(lower) || !matches(name)) continue;
    const text = rawText(name, rawHeaders[index + 1] as string);
    const earlier = kept.get(lower);
    kept.set(lower, earlier ? [earlier[0], `${earlier[1]}, ${text}`] : [name, text]);
  }
  return [...kept.values()];
}

/** RE2 matches in linear time, whatever a sender writes. */
async function compile(patterns: string): Promise<(name: string) => boolean> {
  if (patterns.length > PATTERNS_LENGTH_MAX)
    throw badRequest(`headerPatterns may have ${PATTERNS_LENGTH_MAX} characters`);
  const { RE2JS } = await import('re2js');
  let size = 0;
  // A comma inside `{1,3}` belongs to its pattern.
  const programs = patterns.split(/,(?!\d*\})/).map((source) => {
    let program: InstanceType<typeof RE2JS>;
    try {
      program = RE2JS.compile(source.trim(), RE2JS.CASE_INSENSITIVE);
    } catch (error) {
      throw badRequest(`The header pattern ${source} is not valid in RE2's syntax: ${(error as Error).message}`);
    }
    size += program.programSize();
    if (size > PROGRAM_SIZE_MAX)
      throw badRequest('headerPatterns is too complex; write * or + in place of large counts');
    return program;
  });
  const matches = (name: string): boolean => programs.some((program) => program.matches(name));
  if (compiled.size >= COMPILED_MAX) compiled.clear();
  compiled.set(patterns, matches);
  return matches;
}
