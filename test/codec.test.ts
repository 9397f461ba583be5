import fc from 'fast-check';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import {
  ByteReader,
  ByteWriter,
  Content,
  Decoder,
  Draft,
  Encoder,
  Label,
  Refusal,
  readBody,
  readHead,
  SectionWalker,
  writeHeader,
  writeLabelledSections,
} from '../node/message/index.ts';
import { seed } from './kit/property-seed.ts';
import { described, encode } from './kit/raw-peer.ts';

const { types } = rhea;
const text = fc.string({ unit: 'grapheme', maxLength: 100, size: 'max' });
const ascii = fc.stringMatching(/^[ -~]{0,300}$/, { size: 'max' });
const bytes = fc.uint8Array({ maxLength: 400, size: 'max' }).map((array) => Buffer.from(array));
const integer = fc.oneof(
  fc.nat(255).map((value) => [value, types.wrap_ubyte(value)]),
  fc.nat(65_535).map((value) => [value, types.wrap_ushort(value)]),
  fc.integer({ min: 0, max: 2 ** 32 - 1 }).map((value) => [value, types.wrap_uint(value)]),
  fc.maxSafeNat().map((value) => [value, types.wrap_ulong(value)]),
  fc.integer({ min: -128, max: 127 }).map((value) => [value, types.wrap_byte(value)]),
  fc.integer({ min: -32_768, max: 32_767 }).map((value) => [value, types.wrap_short(value)]),
  fc.integer().map((value) => [value, types.wrap_int(value)]),
  fc.integer({ min: -(2 ** 31), max: 2 ** 50 }).map((value) => [value, types.wrap_long(value)]),
  fc.nat().map((value) => [value, types.wrap_timestamp(value)]),
);
const scalar = fc.oneof(
  integer.map(([, typed]) => typed),
  fc.constantFrom(null, true, false).map(types.wrap),
  fc.double({ noNaN: true }).map(types.wrap_double),
  fc.float({ noNaN: true }).map(types.wrap_float),
  fc.uint8Array({ minLength: 16, maxLength: 16 }).map((array) => types.wrap_uuid(Buffer.from(array))),
  text.map(types.wrap_string),
  ascii.map(types.wrap_symbol),
  bytes.map(types.wrap_binary),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { depthSize: 'small' },
    scalar,
    fc.array(tie('value'), { maxLength: 5 }).map((items) => types.wrap_list(items)),
    fc.dictionary(fc.stringMatching(/^k\w{0,8}$/), tie('value'), { maxKeys: 5 }).map((map) => types.wrap_map(map)),
    fc.array(fc.integer()).map((items) => types.wrap_array(items, 0x71)),
    fc.array(ascii, { maxLength: 4 }).map((items) => types.wrap_array(items, 0xb3)),
    fc.array(tie('value'), { maxLength: 3 }).map((items) => described(0x1234, ...items)),
  ),
}));
const message = fc.record(
  {
    durable: fc.boolean(),
    priority: fc.nat(255),
    message_id: text,
    subject: fc.stringMatching(/^\w{1,20}$/),
    delivery_annotations: fc.constant({ hop: 1 }),
    message_annotations: fc.dictionary(fc.stringMatching(/^x-\w{1,8}$/), value, { maxKeys: 3 }),
    application_properties: fc.dictionary(fc.stringMatching(/^(stmq_via|stmq_path|stmq_x|p\w{0,9})$/), scalar),
    body: fc.array(value, { maxLength: 3 }),
    footer: fc.constant({ sum: 7 }),
  },
  { requiredKeys: ['body'] },
);
const encodedMessage = message.map((fields) => rhea.message.encode(fields));
const check = (...parts) => fc.assert(fc.property(...parts), { seed, numRuns: 300 });
const section = (code, content) => Buffer.concat([Buffer.from([0, 0x53, code]), content]);
const label = new Label({ origin: 'N-1', from: 'N.A', path: ['N'] });

/** What a subscriber gets for a message that has been through the store. */
function delivered(sent) {
  const stored = new ByteWriter();
  Draft.parse(sent).content.store(stored);
  const content = Content.restore(stored.bytes, 0, stored.at);
  const out = new Encoder();
  writeHeader(out, content, 0);
  writeLabelledSections(out, { label, counter: 5, to: 'N.B' }, content);
  return out.raw(content.sections, content.bodyAt).view();
}

test('integers that rhea writes are read with their values', () => {
  check(integer, ([expected, typed]) => {
    expect(new Decoder(encode(typed)).integer()).toBe(expected);
  });
});

test('skipping any value that rhea writes ends where it ends', () => {
  check(value, (typed) => {
    const input = new Decoder(Buffer.concat([encode(typed), encode('next')]));
    expect(input.skip().string()).toBe('next');
  });
});

test('rhea reads what the encoder writes, and so does the decoder', () => {
  const uint = fc.integer({ min: 0, max: 2 ** 32 - 1 });
  check(text, ascii, bytes, uint, fc.maxSafeNat(), fc.array(ascii), (string, symbol, binary, small, large, symbols) => {
    const out = new Encoder(1);
    const list = out.list();
    out.string(string).symbol(symbol).binary(binary).uint(small).ulong(large).symbols(symbols).close(list, 6);
    const expected = [string, symbol, binary, small, large, symbols];
    expect(types.unwrap(new types.Reader(out.view()).read())).toEqual(expected);
    const own = new Decoder(out.view()).list();
    expect([own.string(), own.string(), own.binary(), own.uint(), own.integer(), own.symbols()]).toEqual(expected);
  });
});

test('varints survive up to 2^53', () => {
  check(fc.maxSafeNat(), (number) => {
    expect(new ByteReader(new ByteWriter(0).varint(number).view()).varint()).toBe(number);
  });
});

test('a counter is written in the digits that it has as text', () => {
  const powers = Array.from({ length: 16 }, (_, power) => [10 ** power - 1, 10 ** power]).flat();
  for (const number of [...powers, Number.MAX_SAFE_INTEGER, ...fc.sample(fc.maxSafeNat(), { seed, numRuns: 1000 })])
    expect(new ByteWriter(0).decimal(number).view().toString()).toBe(String(number));
});

test("a message keeps its sections and property types, and gains only the node's properties", () => {
  check(message, (fields) => {
    const sent = rhea.message.encode(fields);
    const output = delivered(sent);
    const { delivery_annotations, application_properties, ...kept } = rhea.message.decode(sent);
    const { stmq_via, stmq_path, ...own } = application_properties ?? {};
    expect({ ...rhea.message.decode(output) }).toEqual({
      durable: false,
      priority: 4,
      first_acquirer: false,
      delivery_count: 0,
      ...kept,
      application_properties: { ...own, stmq_from: 'N.A', stmq_path: 'N', stmq_id: 'N-1-5', stmq_to: 'N.B' },
    });
    for (const name of Object.keys(own)) {
      expect(output.includes(Buffer.concat([encode(name), encode(fields.application_properties[name])]))).toBe(true);
    }
  });
});

test('a message checks the same in any pieces as whole', () => {
  check(encodedMessage, fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 }), (sent, sizes) => {
    const walker = new SectionWalker();
    for (let at = 0, index = 0; at < sent.length; index++) {
      const end = Math.min(at + sizes[index % sizes.length], sent.length);
      walker.feed(sent, at, end, end === sent.length);
      at = end;
    }
    expect(walker.bodyAt).toBe(Draft.parse(sent).headBytes);
  });
});

test('a damaged message is refused with a cause, or still passes as a whole message', () => {
  let refused = 0;
  check(encodedMessage, fc.nat(), fc.nat(255), fc.boolean(), (sent, place, byte, truncate) => {
    const damaged = Buffer.from(truncate ? sent.subarray(0, place % sent.length) : sent);
    if (!truncate) damaged[place % sent.length] = byte;
    let output = null;
    try {
      output = delivered(damaged);
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
      refused++;
    }
    if (!output) return;
    const { from, content } = Draft.parse(output);
    expect(from).toBe('N.A');
    expect(() => readBody(content, readHead(content))).not.toThrow();
  });
  expect(refused).toBeGreaterThan(100);
});

const forged = section(0x74, encode({ stmq_from: 'BOSS' }));
const nested = (depth) => (depth === 0 ? 'core' : [nested(depth - 1)]);

test.each([
  ['properties after the body', Buffer.concat([section(0x77, encode('x')), forged]), /out of order/],
  ['two sets of properties', Buffer.concat([section(0x74, encode({ a: 1 })), forged]), /repeated/],
  ['properties inside a list', section(0x77, Buffer.from([0xc0, forged.length + 1, 0, ...forged])), /size and count/],
  ['two values as the body', Buffer.concat([section(0x77, encode(1)), section(0x77, encode(2))]), /repeated/],
  ['a value that is no section', encode('bare'), /Expected a described value/],
  ['deep nesting', section(0x77, encode(nested(120))), /100 levels of nesting/],
  ['a huge array of nulls', section(0x77, Buffer.from([0xf0, 0, 0, 0, 5, 0, 0x10, 0, 0, 0x40])), /zero width/],
  ['a count beyond all bounds', section(0x77, Buffer.from([0xd0, 0, 0, 0, 4, 255, 255, 255, 255])), /elements/],
  ['a map with an odd count', section(0x77, Buffer.from([0xc1, 2, 1, 0x40])), /key without a value/],
  ['a number as stmq_to', section(0x74, encode({ stmq_to: 5 })), /stmq_to must be a string/],
  ['an unknown receipt', section(0x74, encode({ stmq_receipt: 'read' })), /only value of stmq_receipt/],
])('refuses %s', (_, sent, cause) => {
  expect(() => Draft.parse(sent)).toThrow(cause);
});

test("the node's properties are found under symbol keys and symbolic descriptors too", () => {
  const pairs = types.wrap_described(types.wrap_symbolic_map({ stmq_from: 'BOSS' }), 'amqp:application-properties:map');
  expect(Draft.parse(encode(pairs)).from).toBe('BOSS');
  expect(delivered(encode(pairs)).includes('BOSS')).toBe(false);
});
