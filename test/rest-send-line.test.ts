import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SendLine } from '../node/rest/send-line.ts';
import { seed } from './kit/property-seed.ts';

const MIB = 2 ** 20;

/** An intake that a test can hold up. */
function intakeKit() {
  const intake = {
    backlog: undefined,
    relieve: () => {},
    congest() {
      intake.backlog ??= new Promise((resolve) => {
        intake.relieve = () => {
          intake.backlog = undefined;
          resolve();
        };
      });
    },
  };
  return intake;
}

describe('the line of sends', () => {
  test('holds nobody up while the store has room, nor once it has emptied', async () => {
    const intake = intakeKit();
    const line = new SendLine(intake);
    expect([line.turn(MIB), line.turn(MIB), line.turn()]).toEqual([undefined, undefined, undefined]);
    intake.congest();
    const turn = line.turn(1);
    expect(turn).toBeInstanceOf(Promise);
    intake.relieve();
    await turn;
    await nextTurn();
    expect(line.turn(MIB)).toBeUndefined();
  });

  test('lets all go on in order, a MiB at each relief, and takes a chunked body for that much', () =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.option(fc.nat(MIB), { nil: undefined }), { maxLength: 30 }), async (sizes) => {
        const intake = intakeKit();
        const line = new SendLine(intake);
        const passed = [];
        intake.congest();
        for (const [index, size] of sizes.entries()) {
          void line.turn(size).then(() => {
            passed.push(index);
            intake.congest();
          });
        }
        const weight = (indexes) => indexes.reduce((sum, index) => sum + (sizes[index] ?? MIB), 0);
        await nextTurn();
        expect(passed).toEqual([]);
        while (passed.length < sizes.length) {
          const before = passed.length;
          intake.relieve();
          for (let turns = 0; turns < 3; turns++) await nextTurn();
          const group = passed.slice(before);
          expect(weight(group.slice(0, -1))).toBeLessThan(MIB);
          if (passed.length < sizes.length) expect(weight(group)).toBeGreaterThanOrEqual(MIB);
        }
        expect(passed).toEqual([...sizes.keys()]);
      }),
      { seed },
    ));
});
