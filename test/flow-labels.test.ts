import fc from 'fast-check';
import { expect, test } from 'vitest';
import { outputLabel } from '../node/flows/output-label.ts';
import { Decoder, Label } from '../node/message/index.ts';
import { EventReader, EventWriter } from '../node/store/log/events.ts';

const broker = { origin: 'N-1', directory: { node: { text: 'N' } } } as never;
const PARENTS = [{}, { from: 'N.B', test: '' }, { flows: ['N.F'], ref: 'M-1-9' }, { mq: 'seal' }].map(
  (fields) => new Label({ origin: 'M-1', from: 'N.A', path: ['M', 'N'], ...fields }),
);

const output = fc.record({
  label: fc.constantFrom(...PARENTS),
  counter: fc.integer({ min: 1, max: 3 }),
  flow: fc.constantFrom('N.F', 'N.F', 'N.G'),
  type: fc.constantFrom(undefined, undefined, 'а"б'),
  reason: fc.constantFrom(undefined, undefined, 'it failed'),
  results: fc.constantFrom(1, 1, 2),
  isUntouched: fc.boolean(),
});

function propertiesOf({ properties: { bytes, pairs } }: Label) {
  const input = new Decoder(bytes, 0, bytes.length, 2 * pairs);
  return Object.fromEntries(Array.from({ length: pairs }, () => [input.string(), input.string()]));
}

test("an output's label owes nothing to the outputs before it, for its recipient and in the log", () => {
  fc.assert(
    fc.property(fc.array(output, { maxLength: 60, size: 'max' }), (outputs) => {
      const events = new EventWriter();
      const expected = outputs.map(({ label, counter, flow, ...made }) => {
        const [own, alone] = [label, label.with({})].map((label) =>
          outputLabel(broker, flow, { label, counter, to: flow }, made),
        );
        expect(own.fields).toEqual(alone.fields);
        expect(propertiesOf(own)).toEqual(Object.fromEntries(alone.values));
        expect(propertiesOf(own).stmq_ref).toBe(`M-1-${counter}`);
        events.remark({ label: own, counter, to: flow, seq: 0 });
        return [alone.fields, flow];
      });
      const read = [...new EventReader().read(events.out.view())];
      expect(read.map(({ label, to }) => [label.fields, to])).toEqual(expected);
    }),
  );
});
