import { randomInt } from 'node:crypto';
import { expect, test } from 'vitest';
import { fuzzParser, TARGETS } from '../fuzz/parsers.ts';
import { Random } from '../fuzz/random.ts';
import { fuzzSockets } from '../fuzz/sockets.ts';

const seed = Number(process.env.AOS2_TEST_SEED ?? randomInt(2 ** 31));
/** Half goes to the parsers, and half to the sockets. */
const halfMs = 500 * Number(process.env.AOS2_FUZZ_SECONDS ?? 600);
const options = { timeout: halfMs + 120_000 };

function during(durationMs) {
  const end = performance.now() + durationMs;
  return () => performance.now() < end;
}

const report = (name, counts) => process.stdout.write(`${name}: ${JSON.stringify(counts)}\n`);

test.each(Object.entries(TARGETS))(`%s, with AOS2_TEST_SEED=${seed}`, options, (name, target) => {
  const counts = fuzzParser(target, new Random(seed), during(halfMs / Object.keys(TARGETS).length));
  report(name, counts);
  expect(counts.read).toBeGreaterThan(0);
});

test(`sockets, with AOS2_TEST_SEED=${seed}`, options, async () => {
  let goesOn = null;
  const counts = await fuzzSockets(new Random(seed), () => {
    goesOn ??= during(halfMs);
    return goesOn();
  });
  report('sockets', counts);
  expect(counts.accepted).toBeGreaterThan(0);
});
