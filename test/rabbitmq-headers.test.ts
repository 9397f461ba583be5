import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Headers } from '../node/connectors/rabbitmq/headers.ts';

const fields = fc.array(fc.tuple(fc.constantFrom('a', 'b', '__proto__'), fc.nat()), { maxLength: 3 });

test('no header of one message reaches another', () => {
  fc.assert(
    fc.property(fc.array(fields), (messages) => {
      const headers = new Headers();
      for (const each of messages) expect(Object.entries(headers.tableOf(each))).toEqual([...new Map(each)]);
    }),
  );
});
