import { expect, test } from 'vitest';
import { Relay } from '../node/broker/index.ts';
import { Label } from '../node/message/index.ts';
import { TestNode } from './kit/tree.ts';

const FIELDS = { origin: 'M-1', from: 'M.A', path: ['M'] };

test("a link remembers a sender's label, and of those that cite a message only the latest", async () => {
  const relay = new Relay((await TestNode.start('N')).broker, 'M', false);
  const labelOf = (ref) => relay.passage(JSON.stringify({ ...FIELDS, ref }), 'N.A').label;
  const [plain, first, second] = [undefined, 'M-1-1', 'M-1-2'].map(labelOf);
  expect(labelOf(undefined)).toBe(plain);
  expect(labelOf('M-1-2')).toBe(second);
  expect(labelOf('M-1-1')).not.toBe(first);
  expect(labelOf('M-1-1').fields).toEqual(first.fields);
});

test("a sender's label keeps no more memory alive than its encoded properties take", () => {
  const { bytes } = new Label(FIELDS).properties;
  expect(bytes.toString('latin1')).toContain('M.A');
  expect(bytes.buffer.byteLength).toBe(bytes.length);
});
