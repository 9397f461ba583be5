import { PLAIN, STDP_WINDOWS } from './cases.ts';
import { nodeFlags, secondsOf } from './options.ts';
import { recordRun } from './progress.ts';
import type { Results } from './results.ts';
import { measureStdp } from './stdp.ts';

export async function runStdp(results: Results): Promise<void> {
  const { options } = results;
  const times = { seconds: secondsOf(options, PLAIN.seconds), warmupSeconds: options.warmup };
  for (const window of STDP_WINDOWS) {
    const rounds = await measureStdp({ window, rounds: options.runs, ...times }, nodeFlags(options));
    for (const [index, measurement] of rounds.entries()) {
      recordRun(results, { round: index + 1, broker: 'aos2', trial: `stdp-${window}`, ...measurement });
    }
  }
}
