import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** `--mode NAME` runs the suite in test/NAME instead of the quick tests. The values say how many files run at once. */
const SUITES: Record<string, number> = { long: 1, peers: 1, console: 2, deploy: 1 };

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode in SUITES ? `test/${mode}/**/*.test.ts` : 'test/**/*.test.ts'],
    exclude: mode in SUITES ? [] : Object.keys(SUITES).map((suite) => `test/${suite}/**`),
    // The quick tests spend much of their time waiting, so two cores serve three files at once.
    maxWorkers: SUITES[mode] ?? Math.max(availableParallelism() - 1, 3),
    globalSetup: 'test/kit/global-postgres.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    unstubEnvs: true,
  },
}));
