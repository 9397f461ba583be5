import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Unsettled } from '../node/amqp/index.ts';
import { seed } from './kit/property-seed.ts';

const few = fc.nat(20);
const step = fc.oneof(
  fc.record({ send: fc.oneof({ arbitrary: few, weight: 30 }, fc.constant(5000)) }),
  // Presettled deliveries use up ids, so that the ring comes round to older ones.
  fc.record({ pass: fc.oneof(few, fc.constantFrom(63, 64, 2 ** 20)) }),
  fc.record({ back: fc.oneof(few, fc.nat(6000)), span: fc.oneof(few, fc.nat(6000), fc.constant(2 ** 31 - 1)) }),
  fc.record({ forget: fc.nat(2) }),
);

test('a disposition gives each delivery in its range once and in order, also where ids wrap around', () => {
  const starts = fc.constantFrom(0, 2 ** 31 - 10, 2 ** 32 - 10);
  fc.assert(
    fc.property(starts, fc.array(step, { maxLength: 60, size: 'max' }), (start, steps) => {
      const unsettled = new Unsettled();
      let model = [];
      let next = start;
      const settle = (first, span) => {
        const given = [];
        unsettled.settle(first >>> 0, span, ({ number }) => given.push(number));
        const isWithin = (number) => number >= first && number <= first + span;
        expect(given.join()).toBe(model.filter(isWithin).join());
        model = model.filter((number) => !isWithin(number));
      };
      for (const { send = 0, pass = 0, back, span, forget } of steps) {
        for (let left = send; left > 0; left--, next++) {
          unsettled.add(next >>> 0, { number: next });
          model.push(next);
        }
        next += pass;
        if (back !== undefined) settle(next - back, span);
        if (forget === undefined) continue;
        unsettled.forget(({ number }) => number % 3 === forget);
        model = model.filter((number) => number % 3 !== forget);
      }
      settle(start, next - start);
      settle(start, next - start);
    }),
    { seed, numRuns: 200 },
  );
});
