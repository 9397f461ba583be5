import { dirname } from 'node:path';
import { type Config, toConfig } from './config.ts';
import { crossCheck } from './cross-checks.ts';
import { configSchema } from './schema.ts';
import { explain, toProblems } from './shapes.ts';
import { Source } from './source.ts';

/** Reads and checks a config, or throws a failure with one line for each fault. A client may lack the node's key. */
export function loadConfig(
  file: string,
  environment: NodeJS.ProcessEnv = process.env,
  { readsCertificates = true }: { readsCertificates?: boolean } = {},
): Config {
  const source = new Source(file, environment);
  const parsed = configSchema.safeParse(source.data, { error: explain });
  if (!parsed.success) throw source.failure(parsed.error.issues.flatMap(toProblems));
  const config = toConfig(parsed.data, dirname(file));
  const problems = [...crossCheck(parsed.data, config, readsCertificates)];
  if (problems.length > 0) throw source.failure(problems);
  return config;
}
