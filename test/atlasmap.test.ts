import fc from 'fast-check';
import { expect, it } from 'vitest';
import { compileMapper } from '../node/flows/atlasmap/mapper.ts';
import { releaseForms } from '../node/flows/message.ts';
import { action, CASES, mappingFile } from './kit/atlasmap.ts';
import { message, sandbox } from './kit/steps.ts';

const compile = (file) => compileMapper('map.json', Buffer.from(file));

function apply(mapper, input) {
  try {
    return mapper
      .apply(message(input))
      .text()
      .replace(/^<\?xml.*?>\s*/, '');
  } finally {
    releaseForms();
  }
}

it.each(CASES)('maps %s', async (_, file, input, output) => {
  expect(apply(await compile(file), input)).toBe(output);
});

const one = (source, target = '/b', keys = {}) => mappingFile('json', 'json', [[source, target, keys]]);

it.each([
  [one({ path: '/a', actions: [action('AddDays', { days: 1 })] }), /mapping\[0\].*AddDays: it is not supported/],
  [one({ path: '/a', actions: [action('Trim', { side: 1 })] }), /Trim: "side" is not supported/],
  [one({ path: '/a', actions: [action('ReplaceAll', { match: '(a)\\1' })] }), /the action ReplaceAll: .*escape/],
  [one({ path: '/a', actions: [action('Format', { template: '%tY' })] }), /placeholder %t is not supported/],
  [one('/a', '/b', { expression: 'IF(1,2,3)' }), /conditional expression is not supported/],
  [one({ path: '/a', format: 'dd.MM' }), /"format" is not supported/],
  [one({ path: '/a', jsonType: 'io.atlasmap.java.v2.JavaField' }), /JavaField is not supported/],
  [one('/a BYTE_ARRAY'), /the type BYTE_ARRAY is not supported/],
  [one('/a LONG', '/b DATE'), /conversion between LONG and DATE is not supported/],
  [one({ path: '/a', scope: 'camelExchangeProperty' }), /scope camelExchangeProperty is not supported/],
  [one('/a COMPLEX'), /COMPLEX field \/a is not supported/],
  [one('/a{}'), /"a\{\}" in the path/],
  [one('/a', '/b<99999999>'), /"b<99999999>" in the path/],
  [one(['/a', '/c']), /several source fields without an action/],
  [one('/a', '/b', { lookupTableName: 'none' }), /no lookup table none/],
  [mappingFile('csv', 'json', [['/a', '/b']]), /the document atlas:csv is not supported/],
  [mappingFile('json', 'xml', [['/a', '/x:r/b']]), /does not declare the prefix x/],
  [
    mappingFile(
      'json',
      'xml',
      [['/a', '/r/b c']].map(([a, path]) => [a, { path }]),
    ),
    /"b c" is no XML name/,
  ],
  ['PK\u0003\u0004', /\.adm archive/],
])('refuses a file by the name of what it lacks: %#', async (file, cause) => {
  await expect(compile(file)).rejects.toThrow(cause);
});

it.each([
  [one('/a BYTE'), '{"a":128}', /mapping 1 \(to \/b\): \/a: "128" is no BYTE/],
  [one('/a', '/b DOUBLE'), '{"a":"1,5"}', /"1,5" is no DOUBLE/],
  [
    mappingFile('json', 'json', [['/a', '/b', { lookupTableName: 't' }]], {
      lookupTables: { lookupTable: [{ name: 't' }] },
    }),
    '{"a":1}',
    /table t has no entry/,
  ],
  [one('/a<>'), '{"a":1}', /a is no array/],
  [mappingFile('xml', 'json', [['/r/a', '/b']]), '<other/>', /root element other is not r/],
  [mappingFile('json', 'xml', [['/a', '/r/b']]), '{"a":"\\u0001"}', /U\+0001/],
])('fails a message that does not fit: %#', async (file, input, cause) => {
  const mapper = await compile(file);
  expect(() => apply(mapper, input)).toThrow(cause);
});

it('carries any text and whole number to XML and back', async () => {
  const pairs = [
    ['/i<>/t STRING', '/r/i<>/t STRING'],
    ['/i<>/a STRING', '/r/i<>/@a STRING'],
    ['/i<>/n LONG', '/r/i<>/n LONG'],
  ];
  const there = await compile(mappingFile('json', 'xml', pairs));
  const back = await compile(
    mappingFile(
      'xml',
      'json',
      pairs.map((pair) => pair.toReversed()),
    ),
  );
  const text = fc.string({ unit: fc.constantFrom(...'a <>&"\'\n\r\t]я😀') }).map((each) => JSON.stringify(each));
  const item = fc.tuple(text, text, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n));
  fc.assert(
    fc.property(fc.array(item), (items) => {
      const json = `{"i":[${items.map(([t, a, n]) => `{"t":${t},"a":${a},"n":${n}}`)}]}`;
      expect(apply(back, apply(there, json))).toBe(json);
    }),
  );
});

it('picks the file by HKey1 and HKey2 in the sandbox, and reads and sets properties', async () => {
  const property = (name) => ({ jsonType: 'io.atlasmap.v2.PropertyField', name, path: `/${name}` });
  const files = {
    'a.json': mappingFile('json', 'xml', [
      [property('HSender'), '/r/from'],
      ['/a', property('seen')],
    ]),
    'b.json': mappingFile('xml', 'json', [['/r', '/a']]),
  };
  const flow = await sandbox([{ atlasmap: { byKey: { Map: ['a.json', 'b.json'] } } }], { files });
  const mapped = await flow.one(message('{"a":1}', undefined, { HKey1: 'Map', hkey2: 'JSON', HSender: 'IS' }));
  expect(mapped.text()).toContain('<r><from>IS</from></r>');
  expect(mapped.head.properties.get('seen')).toBe('1');
  expect(await flow.text(message('<r>x</r>', undefined, { HKey1: 'Map', HKey2: 'xml' }))).toBe('{"a":"x"}');
  await expect(flow.one(message('{}', undefined, { HKey1: 'a.json' }))).rejects.toThrow(/no mapping is bound/);
});
