import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// `--mode long` runs the slow suites instead of the quick ones.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === 'long' ? 'test/long/**/*.test.ts' : 'test/**/*.test.ts'],
    exclude: mode === 'long' ? [] : ['test/long/**'],
    // The quick tests spend much of their time waiting, so two cores serve three files at once.
    maxWorkers: mode === 'long' ? 1 : Math.max(availableParallelism() - 1, 3),
    globalSetup: 'test/kit/global-postgres.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    unstubEnvs: true,
  },
}));
