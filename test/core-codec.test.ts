import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Allowance } from '../node/artemis/allowance.ts';
import { BodyType, encodeSent, writeCoreBody } from '../node/artemis/bodies.ts';
import { splitFilter } from '../node/artemis/filters.ts';
import { readCoreHead, writeCoreHead } from '../node/artemis/heads.ts';
import { StandInIds } from '../node/artemis/message-ids.ts';
import { narrowed } from '../node/artemis/values.ts';
import { CoreReader, writeString } from '../node/artemis/wire.ts';
import {
  ByteWriter,
  Draft,
  decodeName,
  encodeMessage,
  joinSections,
  Label,
  readBody,
  readHead,
  skimBody,
} from '../node/message/index.ts';
import { formatJsonBody, formatJsonValues } from '../node/rest/mapping/json-body.ts';
import { join, string, textBody } from './core/raw-core.ts';
import { seed } from './kit/property-seed.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed, numRuns: 200 });
const typed = (type, values) => values.map((value) => ({ type, value }));
const signed = (bits) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });
const unit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
const text = fc.string({ unit: 'binary', maxLength: 60 });
const bytes = fc.uint8Array({ maxLength: 60 }).map((array) => Buffer.from(array));
const time = fc.integer({ min: 0, max: 2 ** 45 });
const maybe = (values) => fc.option(values, { nil: undefined });
const value = fc.oneof(
  fc.constant(null),
  fc.boolean(),
  text,
  bytes,
  typed('byte', signed(8)),
  typed('short', signed(16)),
  typed('int', signed(32)),
  typed('long', fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
  typed('float', fc.float()),
  typed('double', fc.double()),
  typed('char', unit),
);
const entries = fc.array(fc.tuple(text, value)).map((pairs) => new Map(pairs));

const naming = () => ({ ids: new StandInIds(), addressOf: String, nameOf: String, isTopic: () => false });
const blankHead = () => ({ annotations: new Map() });
const stored = (head, body) => Draft.parse(encodeMessage(head, body)).content;

/** A Core body, as it leaves the node after being stored. */
function passThrough(type, coreBytes) {
  const content = storedFromCore(type, coreBytes);
  const [out, head] = [new ByteWriter(), readHead(content)];
  return [writeCoreBody(out, skimBody(content) ?? readBody(content, head), head), out.view()];
}

const storedFromCore = (type, coreBytes) => Draft.parse(encodeSent(blankHead(), type, coreBytes).out.view()).content;

function readCoreBody(type, coreBytes) {
  const content = storedFromCore(type, coreBytes);
  return readBody(content, readHead(content));
}

function throughCore(head, names = naming()) {
  const out = new ByteWriter();
  const copy = { label: new Label({ origin: 'N-1', from: 'N.A', path: ['N'] }), counter: 1, to: 'N.B' };
  writeCoreHead(out, readHead(stored(head, { kind: 'none' })), { id: 1, copy, kind: 'queue', type: 0 }, names);
  return readCoreHead(new CoreReader(out.view()), names, { headBytesMax: 2 ** 19, bodyBytesMax: 0 }).head;
}

test('a string keeps every UTF-16 unit in each of its three forms', () => {
  const length = fc.constantFrom(0, 8, 9, 100, 4094, 4095);
  check(fc.string({ unit, minLength: 1 }), length, (pattern, size) => {
    const sent = ''.padEnd(size, pattern);
    const input = new CoreReader(writeString(new ByteWriter(), sent).view());
    expect([input.string(), input.left]).toEqual([sent, 0]);
  });
  for (const sent of ['eight ch', 'nine char'])
    expect(writeString(new ByteWriter(), sent).view()).toEqual(string(sent));
});

test('a body keeps its kind, values and types', () => {
  const body = fc.oneof(
    fc.record({ kind: fc.constant('text'), text: fc.option(text) }),
    fc.record({ kind: fc.constantFrom('bytes', 'object'), bytes }),
    fc.record({ kind: fc.constant('map'), entries }),
    fc.record({ kind: fc.constant('stream'), items: fc.array(value) }),
  );
  check(body, (sent) => {
    const out = new ByteWriter();
    const [type, delivered] = passThrough(writeCoreBody(out, sent, blankHead()), out.view());
    expect(readCoreBody(type, delivered)).toEqual(sent);
  });
});

test('a map or a stream that is converted undecoded comes out as a decoded one does', () => {
  const pairs = fc.array(fc.tuple(fc.oneof({ weight: 9, arbitrary: text }, value), value), { maxLength: 3 });
  const item = fc.oneof(value, typed('list', fc.array(value)), typed('map', pairs), fc.constant('long '.repeat(4000)));
  const body = fc.oneof(
    fc.record({ kind: fc.constant('map'), entries: fc.array(fc.tuple(text, item)).map((pairs) => new Map(pairs)) }),
    fc.record({ kind: fc.constant('stream'), items: fc.array(item) }),
  );
  const inCore = (form) => {
    const out = new ByteWriter();
    return [writeCoreBody(out, form, blankHead()), out.view().toString('latin1')];
  };
  check(body, (sent) => {
    const content = stored({}, sent);
    const decoded = readBody(content, readHead(content));
    expect(inCore(skimBody(content))).toEqual(inCore(decoded));
    expect(formatJsonValues(sent.kind, skimBody(content).values).toString()).toBe(formatJsonBody(decoded));
  });
});

test.each([
  ['a string that is not UTF-8', join(0, 0x53, 0x77, 0xa1, 1, 0xff)],
  ['a map with a number as a name', join(0, 0x53, 0x77, 0xc1, 3, 2, 0x43, 0x40)],
  ['two sequences', join(0, 0x53, 0x76, 0xc0, 2, 1, 0x41, 0, 0x53, 0x76, 0xc0, 2, 1, 0x42)],
])('%s is not converted undecoded', (_, sections) => {
  expect(skimBody(Draft.parse(sections).content)).toBeUndefined();
});

test('a name is decoded as itself, whatever was decoded before', () => {
  const name = fc.oneof(fc.string({ maxLength: 4 }), text);
  check(fc.array(fc.tuple(name, fc.constantFrom(1, 2)), { minLength: 100 }), (names) => {
    const decoded = names.map(([sent, unitBytes]) => {
      const encoded = join(7, Buffer.from(sent, unitBytes === 1 ? 'utf8' : 'utf16le'), 7);
      return decodeName(encoded, 1, encoded.length - 1, unitBytes);
    });
    expect(decoded).toEqual(names.map(([sent]) => sent));
  });
});

test('any bytes under any type reach a Core recipient with the same meaning', () => {
  check(fc.integer({ min: 0, max: 8 }), bytes, (type, sent) => {
    const [deliveredType, delivered] = passThrough(type, sent);
    expect(deliveredType).toBe(type);
    expect(readCoreBody(type, delivered)).toEqual(readCoreBody(type, sent));
  });
});

test.each([
  ['a text with half of a surrogate pair', BodyType.text, textBody('cut \ud83d')],
  ['a text of an odd number of bytes', BodyType.text, join(1, 0, 0, 0, 3, 65, 0, 66)],
  ['a text written with writeString', BodyType.text, string('a long enough string')],
  ['a message of no type with a body', BodyType.none, join(1, 2, 3)],
])('%s arrives byte for byte', (_, type, sent) => {
  expect(passThrough(type, sent)).toEqual([type, sent]);
});

test('a head keeps its fields and typed properties', () => {
  const head = fc.record({
    durable: fc.boolean(),
    priority: fc.integer({ min: 0, max: 9 }),
    expiresAt: time,
    deliverAt: time,
    createdAt: time,
    messageId: fc.uuid({ version: 1 }).map((uuid) => `ID:${uuid}`),
    correlationId: fc.oneof(fc.constant(null), text, bytes, typed('uuid', fc.uuid())),
    subject: maybe(text),
    replyTo: maybe(text),
    groupId: maybe(text),
    groupSequence: maybe(signed(32)),
    properties: entries,
  });
  check(head, (sent) => void expect(throughCore(sent)).toMatchObject(sent));
});

test('a reply that names a stand-in id carries the id of the request', () => {
  const id = fc.oneof(text, bytes, typed('uuid', fc.uuid()), typed('ulong', fc.bigInt(0n, 2n ** 64n - 1n)));
  check(id, (messageId) => {
    const names = naming();
    const seen = throughCore({ messageId, replyTo: 'N.A' }, names).messageId;
    expect(throughCore({ correlationId: seen }, names).correlationId).toEqual(messageId);
  });
});

test.each([
  ['ubyte', 255, { type: 'short', value: 255 }],
  ['ushort', 65_535, { type: 'int', value: 65_535 }],
  ['uint', 2 ** 32 - 1, { type: 'long', value: 2n ** 32n - 1n }],
  ['ulong', 2n ** 63n, '9223372036854775808'],
  ['timestamp', -5, { type: 'long', value: -5n }],
  ['char', '🚂', '🚂'],
  ['list', [], Buffer.from('d00000000400000000', 'hex')],
])('an AMQP %s becomes the Java type that holds it', (type, sent, expected) => {
  expect(narrowed({ type, value: sent })).toEqual(expected);
});

test.each([
  ["__AMQ_CID<>'it's'", undefined, true],
  ["a = 1 OR b = 2 AND __AMQ_CID<>'app'", 'a = 1 OR b = 2', true],
  ["a = 'x'", "a = 'x'", false],
])('noLocal is told from the selector in %s', (filter, selector, noLocal) => {
  expect(splitFilter(filter)).toEqual({ selector, noLocal });
});

test('sequences are joined, also past the values that a body may have to be converted', () => {
  const sequence = (count) => encodeMessage({}, { kind: 'stream', items: Array(count).fill(true) });
  const bodyOf = ({ sections, bodyAt }) => sections.subarray(bodyAt);
  const footer = join(0, 0x53, 0x78, 0xc1, 1, 0);
  const split = Draft.parse(join(sequence(2), bodyOf(Draft.parse(sequence(2 ** 20)).content), footer)).content;
  expect(() => readBody(split, readHead(split))).toThrow(/more than 1048576 values/);
  expect(bodyOf(joinSections(split)).equals(bodyOf(Draft.parse(sequence(2 ** 20 + 2)).content))).toBe(true);
});

test('memory for large deliveries is given in turn, and to one alone whatever it needs', async () => {
  const allowance = new Allowance(10);
  const admitted = [];
  for (const size of [6, 20, 1]) void allowance.take(size).then(() => admitted.push(size));
  for (const expected of [[6], [6, 20], [6, 20, 1]]) {
    await new Promise(setImmediate);
    expect(admitted).toEqual(expected);
    allowance.giveBack(expected.at(-1));
  }
});
