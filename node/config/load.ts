import { dirname } from 'node:path';
import type { Problem } from '../notation/index.ts';
import { explain, toProblems } from '../notation/shapes.ts';
import { type Config, toConfig } from './config.ts';
import { crossCheck } from './cross-checks.ts';
import { attachFiles } from './flow-files.ts';
import { configSchema } from './schema.ts';
import { Source } from './source.ts';

/** Reads and checks a config, or throws a failure with one line for each fault. A client may lack the node's key. */
export function loadConfig(
  file: string,
  environment: NodeJS.ProcessEnv = process.env,
  { readsCertificates = true }: { readsCertificates?: boolean } = {},
): Config {
  return configOf(new Source(file, environment), file, readsCertificates);
}

/** As `loadConfig`, for running a node: the files of flows and tables are read in, and the flows compiled. */
export async function loadWholeConfig(file: string): Promise<Config> {
  const source = new Source(file, process.env);
  await attachFiles(source, file);
  const config = configOf(source, file, true);
  const problems: Problem[] = [];
  const tables = new Map(config.settings.tables?.map((table) => [table.name, table]));
  for (const [index, flow] of (config.settings.flows ?? []).entries()) {
    const { faultOf, tableFaultOf } = await import('../flows/program.ts');
    const text = tableFaultOf(flow, (name) => tables.get(name), { mayBeStored: true }) ?? (await faultOf(flow));
    if (text) problems.push({ path: ['flows', index], text });
  }
  if (problems.length > 0) throw source.failure(problems);
  return config;
}

function configOf(source: Source, file: string, readsCertificates: boolean): Config {
  const parsed = configSchema.safeParse(source.data, { error: explain });
  if (!parsed.success) throw source.failure(parsed.error.issues.flatMap(toProblems));
  const config = toConfig(parsed.data, dirname(file));
  const problems = [...crossCheck(parsed.data, config, readsCertificates)];
  if (problems.length > 0) throw source.failure(problems);
  return config;
}
