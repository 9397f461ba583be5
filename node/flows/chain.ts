import { isUtf8 } from 'node:buffer';
import { EXPRESSION_KINDS } from './expression-kinds.ts';
import { STEP_KINDS } from './kinds.ts';
import type { Message } from './message.ts';
import type { Context, Outcome, Program, Result, Step } from './step.ts';

/** Of one message in one flow, drops included. */
export const RESULTS_MAX = 10_000;

/** What only the main thread can give a step. */
export type Surroundings = Pick<Context, 'table' | 'wait' | 'isTrial'>;

function onlyOnMain(): never {
  throw new Error('A step in the sandbox can neither wait nor read tables');
}

export function causeOf(error: unknown): string {
  return String((error as { message?: unknown } | null | undefined)?.message ?? error);
}

/** The steps of one place, at their indices. Throws an error that names the step. */
export async function compileSteps(
  program: Program,
  place: 'main' | 'sandbox',
  surroundings: Surroundings = { table: onlyOnMain, wait: onlyOnMain, isTrial: false },
): Promise<Step[]> {
  const files = new Map([...program.files].map(([name, bytes]) => [name, Buffer.from(bytes)]));
  const context: Context = {
    ...surroundings,
    flow: program.flow,
    namespaces: program.namespaces,
    files,
    file(name) {
      const file = files.get(name);
      if (!file) throw new Error(`the flow has no file ${name}; add it to its files`);
      return file;
    },
    text(name) {
      const bytes = context.file(name);
      if (!isUtf8(bytes)) throw new Error(`${name} is not text in UTF-8; save it in that`);
      return new TextDecoder().decode(bytes);
    },
    async expression(config) {
      const [name, settings] = Object.entries(config)[0] ?? [];
      const kind = EXPRESSION_KINDS.find((candidate) => candidate.name === name);
      if (!kind) throw new Error(`there is no expression ${name}`);
      return kind.compile(settings, context);
    },
  };
  const steps: Step[] = [];
  for (const [index, step] of program.steps.entries()) {
    if (step.place !== place) continue;
    try {
      const kind = STEP_KINDS.find(({ name }) => name === step.kind);
      if (!kind) throw new Error('there is no such step');
      steps[index] = await kind.compile(step.config, context);
    } catch (error) {
      throw new Error(`step ${step.title}: ${causeOf(error)}`);
    }
  }
  return steps;
}

/**
 * Never throws. The messages of the outcome are encoded, so `releaseForms` may follow. `entering` is told of each
 * step before it runs, by which a watcher on another thread can name the one that never returns.
 */
export async function runSteps(
  steps: readonly Step[],
  first: number,
  end: number,
  message: Message,
  entering?: (step: number) => void,
): Promise<Outcome> {
  const outcome: Outcome[number][] = [];
  // Depth first, so that the parts of a split leave in their order.
  const pending: Outcome[number][] = [{ kind: 'next', message, step: first - 1 }];
  let step = first;
  let { variables } = message;
  try {
    for (let result = pending.pop(); result; result = pending.pop()) {
      if (result.kind === 'fault') return [{ variables, ...result }];
      if ('message' in result) variables = result.message.variables;
      step = result.step;
      if (result.kind !== 'next' || step + 1 === end) {
        if ('message' in result) void result.message.content;
        outcome.push(result.kind === 'drop' ? { variables, ...result } : result);
        continue;
      }
      step++;
      entering?.(step);
      const returned = (steps[step] as Step)(result.message);
      const made = returned instanceof Promise ? await returned : returned;
      const results: readonly Result[] = 'kind' in made ? [made] : made;
      if (results.length === 0) throw new Error('it gave no result');
      if (results.length + pending.length + outcome.length > RESULTS_MAX) {
        throw new Error(`a flow may make ${RESULTS_MAX} messages of one`);
      }
      // A key after the spread would give each result a shape of its own in V8, which slows all that reads it.
      for (let index = results.length - 1; index >= 0; index--) pending.push({ step, ...(results[index] as Result) });
    }
  } catch (error) {
    return [{ kind: 'fault', cause: causeOf(error), step, variables }];
  }
  return outcome;
}
