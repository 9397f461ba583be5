import { expect, test } from 'vitest';
import { decodeHello, encodeGreeting } from '../node/links/wire.ts';
import { fuzzParser, TARGETS } from './fuzz/parsers.ts';
import { Random } from './fuzz/random.ts';
import { fuzzSockets } from './fuzz/sockets.ts';
import { seed } from './kit/property-seed.ts';

test.each(Object.entries(TARGETS))('spoilt %s are read or refused', (_, target) => {
  expect(fuzzParser(target, new Random(seed), (inputs) => inputs < 1000).read).toBeGreaterThan(50);
});

test('a hello whose versions are no numbers is refused', () => {
  const hello = encodeGreeting({ versions: [{ toString: 0 }] });
  expect(() => decodeHello(hello)).toThrow('does not speak the link protocol');
});

test('a fault and a refusal are told apart', () => {
  const planted = [() => Buffer.alloc(8), (bytes) => bytes.readBigUInt64BE()];
  expect(() => fuzzParser(planted, new Random(seed), (inputs) => inputs < 1000)).toThrow(/bounds|range/);
});

test('a node outlives spoilt conversations in every protocol', async () => {
  const { accepted } = await fuzzSockets(new Random(seed), (rounds) => rounds < 4);
  expect(accepted).toBeGreaterThan(100);
});
