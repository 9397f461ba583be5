// The process of `loadConfigAside`.
import { Failure } from '../notation/index.ts';
import { loadWholeConfig } from './load.ts';

const result = await loadWholeConfig(process.argv[2] as string).catch((error: unknown) => {
  if (error instanceof Failure) return error.message;
  throw error;
});
process.send?.(result, () => process.exit());
