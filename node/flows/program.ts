import type { FlowDefinition, TableDefinition } from '../directory/index.ts';
import { causeOf, compileSteps, type Surroundings } from './chain.ts';
import { LIMITS, parseStep } from './definition.ts';
import { read } from './routing/read.ts';
import type { Program, ProgramStep, Session, Step, StepKind } from './step.ts';

export interface Compiled {
  readonly program: Program;
  /** Those of the main thread, at their indices. */
  readonly steps: readonly Step[];
  readonly session: Session | undefined;
}

export function limitOf({ limits }: FlowDefinition, name: keyof typeof LIMITS): number {
  return LIMITS[name].parse(limits?.[name] ?? LIMITS[name].usual);
}

export function programOf(flow: FlowDefinition): Program {
  const steps: ProgramStep[] = [];
  const add = (kind: StepKind, config: unknown, title: string): void => {
    const place = kind.place(config);
    steps.push({ kind: kind.name, config, title, place: place === 'any' ? (steps.at(-1)?.place ?? 'main') : place });
  };
  for (const [index, written] of flow.steps.entries()) {
    const parsed = parseStep(written);
    if ('problems' in parsed) throw new Error(`step ${index + 1}: ${parsed.problems[0]?.text}`);
    const { kind, config } = parsed;
    const title = `${index + 1} (${kind.name})`;
    const reads = kind.reads?.(config) ?? {};
    if (Object.keys(reads).length > 0) add(read, reads, title);
    add(kind, config, title);
  }
  const files = Object.entries(flow.files ?? {}).map(
    ([name, file]) =>
      [name, typeof file === 'string' ? Buffer.from(file) : Buffer.from(file.base64, 'base64')] as const,
  );
  return {
    flow: flow.address,
    steps,
    files: new Map(files),
    namespaces: flow.namespaces ?? {},
    limits: { timeMs: limitOf(flow, 'time'), memoryBytes: limitOf(flow, 'memory') },
  };
}

/** Throws an error that names the step and the cause. The caller closes the session. */
export async function compile(flow: FlowDefinition, surroundings: Surroundings): Promise<Compiled> {
  const program = programOf(flow);
  const steps = await compileSteps(program, 'main', surroundings);
  if (program.steps.every(({ place }) => place === 'main')) return { program, steps, session: undefined };
  const { openSession } = await import('./sandbox/index.ts');
  return { program, steps, session: await openSession(program) };
}

export function trialWith(table: Surroundings['table']): Surroundings {
  return { table, isTrial: true, wait: async () => {} };
}

/** The first step whose table is missing or has another key. One that `mayBeStored` need not be among the tables. */
export function tableFaultOf(
  flow: FlowDefinition,
  tables: (name: string) => TableDefinition | undefined,
  { only, mayBeStored = false }: { only?: string; mayBeStored?: boolean } = {},
): string | undefined {
  for (const [index, written] of flow.steps.entries()) {
    const parsed = parseStep(written);
    const need = 'kind' in parsed && parsed.kind.needs?.(parsed.config);
    if (!need || (only ?? need.table) !== need.table) continue;
    const step = `step ${index + 1} (${parsed.kind.name})`;
    const key = tables(need.table)?.key;
    if (key ? key.length === need.keys : mayBeStored && need.isStored) continue;
    if (key) return `${step}: the table ${need.table} has the key ${key.join(', ')}; give one value for each of these`;
    const remedy = mayBeStored
      ? 'add it under "tables", or write "stored: true" if the API brings it'
      : 'make it first';
    return `${step}: there is no table ${need.table}; ${remedy}`;
  }
  return undefined;
}

/** Why the flow cannot run, if it cannot. */
export async function faultOf(flow: FlowDefinition): Promise<string | undefined> {
  try {
    await (
      await compile(
        flow,
        trialWith(() => undefined),
      )
    ).session?.close();
    return undefined;
  } catch (error) {
    return causeOf(error);
  }
}
