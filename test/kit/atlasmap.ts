const KINDS = { json: 'io.atlasmap.json.v2.JsonField', xml: 'io.atlasmap.xml.v2.XmlField' };

/** A field is its path, `path TYPE`, or its keys. */
function field(format, docId, written) {
  const [path, fieldType] = typeof written === 'string' ? written.split(' ') : [];
  return { jsonType: KINDS[format], docId, ...(path ? { path, fieldType } : written) };
}

/** The text of an AtlasMap file. Each mapping is `[sources, targets, more keys]`; `join` holds a group's actions. */
export function mappingFile(from, to, mappings, { namespaces = {}, ...more } = {}) {
  const xmlNamespace = Object.entries(namespaces).map(([alias, uri]) => ({ alias, uri }));
  const document = (format, dataSourceType) => ({
    jsonType: format === 'xml' ? 'io.atlasmap.xml.v2.XmlDataSource' : 'io.atlasmap.json.v2.JsonDataSource',
    id: dataSourceType,
    uri: `atlas:${format}`,
    dataSourceType,
    xmlNamespaces: format === 'xml' ? { xmlNamespace } : undefined,
  });
  const mapping = mappings.map(([sources, targets, { join, ...keys } = {}]) => {
    const fields = [sources].flat().map((each) => field(from, 'SOURCE', each));
    const input = join
      ? { inputFieldGroup: { jsonType: 'io.atlasmap.v2.FieldGroup', field: fields, actions: join } }
      : { inputField: fields };
    const outputField = [targets].flat().map((each) => field(to, 'TARGET', each));
    return { jsonType: 'io.atlasmap.v2.Mapping', ...input, outputField, ...keys };
  });
  const dataSource = [document(from, 'SOURCE'), document(to, 'TARGET')];
  const jsonType = 'io.atlasmap.v2.AtlasMapping';
  return JSON.stringify({ AtlasMapping: { jsonType, name: 'test', dataSource, mappings: { mapping }, ...more } });
}

export const action = (name, settings = {}) => ({ '@type': name, ...settings });
const indexed = (...paths) => paths.map((path, index) => ({ path, index }));
const ORDERS = '{"o":[{"n":"a","l":[{"s":1},{"s":2}]},{"n":"b","l":[{"s":3}]}]}';

const acting = (name, settings, given, wanted) => [
  `${name} of ${given}`,
  mappingFile('json', 'json', [[{ path: '/a', actions: [action(name, settings)] }, '/b']]),
  `{"a":${given},"z":0}`,
  `{"b":${wanted}}`,
];
const joining = (name, settings, given, wanted) => [
  `${name} of ${given}`,
  mappingFile('json', 'json', [[{ path: '/a<>', actions: [action(name, settings)] }, '/b']]),
  `{"a":${given},"z":0}`,
  `{"b":${wanted}}`,
];
const converting = (from, given, to, wanted) => [
  `${from} ${given} as ${to}`,
  mappingFile('json', 'json', [[`/a ${from}`, `/b ${to}`]]),
  `{"a":${given}}`,
  `{"b":${wanted}}`,
];

/** `[name, mapping, input, output]` */
export const CASES = [
  [
    'namespaces, attributes and constants',
    mappingFile(
      'json',
      'xml',
      [
        ['/id', '/p:r/@id'],
        ['/text', '/p:r/q:in/@q:note'],
        ['/text', '/p:r/q:in'],
        [{ jsonType: 'io.atlasmap.v2.ConstantField', value: '7', fieldType: 'DOUBLE' }, '/p:r/c'],
        ['/none', '/p:r/gone/deep'],
        ['/empty', '/p:r/kept/deep'],
      ],
      { namespaces: { p: 'urn:p', q: 'urn:q' } },
    ),
    '{"id":9007199254740993,"text":"<a&\\"б","empty":null}',
    '<p:r xmlns:p="urn:p" xmlns:q="urn:q" id="9007199254740993"><q:in q:note="&lt;a&amp;&quot;б">&lt;a&amp;"б</q:in><c>7.0</c><kept></kept></p:r>',
  ],
  [
    'a default namespace',
    mappingFile('json', 'xml', [['/a', '/r/b']], { namespaces: { '': 'urn:d' } }),
    '{"a":12345678.5}',
    '<r xmlns="urn:d"><b>1.23456785E7</b></r>',
  ],
  [
    'XML by namespace, whatever its prefixes',
    mappingFile(
      'xml',
      'json',
      [
        ['/p:r/p:v INTEGER', '/v'],
        ['/p:r/@p:at', '/at'],
        ['/p:r/p:i<>/@n BOOLEAN', '/i<> BOOLEAN'],
        ['/p:r/@none', '/none'],
      ],
      { namespaces: { p: 'urn:p' } },
    ),
    '<r xmlns="urn:p" xmlns:x="urn:p" xmlns:o="urn:o" o:at="no" x:at="yes"><o:v>1</o:v><v>2</v><i n="true"/><x:i n="0"/></r>',
    '{"v":2,"at":"yes","i":[true,false],"none":""}',
  ],
  [
    'nested collections',
    mappingFile('json', 'xml', [
      ['/o<>/n', '/r/o<>/@n'],
      ['/o<>/l<>/s', '/r/o<>/s<>'],
    ]),
    ORDERS,
    '<r><o n="a"><s>1</s><s>2</s></o><o n="b"><s>3</s></o></r>',
  ],
  [
    'collections of other depths',
    mappingFile('json', 'json', [
      ['/o<>/l<>/s', '/flat<>'],
      ['/o<>/n', '/deep<>/in<>/n'],
      ['/o<>/n', '/last'],
      ['/o<1>/n', '/one<>'],
      ['/o<0>/n', '/at<1>'],
      ['/none<>/n', '/empty<>/n'],
    ]),
    ORDERS,
    '{"flat":[1,2,3],"deep":[{"in":[{"n":"a"},{"n":"b"}]}],"last":"b","one":["b"],"at":[null,"a"],"empty":[]}',
  ],
  ['arrays as documents', mappingFile('json', 'json', [['/<>/a', '/<>/b']]), '[{"a":1},{"a":2}]', '[{"b":1},{"b":2}]'],
  ['a wrapped document', mappingFile('json', 'json', [['/id', '/id']]), '{"Order":{"id":1}}', '{"id":1}'],
  [
    'a lookup table',
    mappingFile('json', 'json', [['/a<>', '/b<>', { mappingType: 'LOOKUP', lookupTableName: 't' }]], {
      lookupTables: {
        lookupTable: [{ name: 't', lookupEntry: [{ sourceValue: 'x', targetValue: 'y', targetType: 'STRING' }] }],
      },
    }),
    '{"a":["x","x"]}',
    '{"b":["y","y"]}',
  ],
  [
    'combine and separate',
    mappingFile('json', 'json', [
      [[{ path: '/b', index: 2 }, ...indexed('/a')], '/c', { mappingType: 'COMBINE', delimiter: 'Colon' }],
      ['/d', indexed('/e', '/f', '/g'), { mappingType: 'SEPARATE' }],
    ]),
    '{"a":" x ","b":5,"d":"one   two"}',
    '{"c":"x::5","e":"one","f":"two"}',
  ],
  [
    'Concatenate, Split and Format over several fields',
    mappingFile('json', 'json', [
      [indexed('/a', '/none', '/b'), '/c', { join: [action('Concatenate', { delimiter: '-' })] }],
      [indexed('/a', '/b'), '/f', { join: [action('Format', { template: '%2$03d %1$s%%' })] }],
      [{ path: '/d', actions: [{ Split: { delimiter: '.' } }] }, indexed('/e', '/g')],
      [
        { path: '/d', actions: [action('Split', { delimiter: '.' })] },
        { path: '/h<>', actions: [{ Uppercase: null }] },
      ],
    ]),
    '{"a":"x","b":5,"d":"p.q.."}',
    '{"c":"x--5","f":"005 x%","e":"p","g":"q","h":["P","Q"]}',
  ],
  converting('STRING', '"12.9"', 'INTEGER', '12'),
  converting('LONG', '9223372036854775807', 'STRING', '"9223372036854775807"'),
  converting('DOUBLE', '3', 'STRING', '"3.0"'),
  converting('FLOAT', '0.1', 'STRING', '"0.1"'),
  converting('DECIMAL', '12.50', 'DECIMAL', '"12.50"'),
  converting('STRING', '"Yes"', 'BOOLEAN', 'true'),
  converting('STRING', '"no"', 'BOOLEAN', 'false'),
  converting('BOOLEAN', 'true', 'SHORT', '1'),
  converting('CHAR', '"a"', 'INTEGER', '97'),
  converting('BYTE', '99', 'CHAR', '"c"'),
  acting('Append', { string: '!' }, '"a"', '"a!"'),
  acting('Prepend', { string: '!' }, 'null', '"!"'),
  acting('Capitalize', {}, '"ab"', '"Ab"'),
  acting('Lowercase', {}, '"ЁЖ"', '"ёж"'),
  acting('Normalize', {}, '" a \\n b "', '"a b"'),
  acting('Trim', {}, '" a "', '"a"'),
  acting('TrimLeft', {}, '" a "', '"a "'),
  acting('TrimRight', {}, '" a "', '" a"'),
  acting('SeparateByDash', {}, '"a b:_c"', '"a-b-c"'),
  acting('SeparateByUnderscore', {}, '"a-b"', '"a_b"'),
  acting('FileExtension', {}, '"a.b.c"', '"c"'),
  acting('RemoveFileExtension', {}, '"a.b.c"', '"a.b"'),
  acting('PadStringLeft', { padCharacter: '0', padCount: '2' }, '"7"', '"007"'),
  acting('PadStringRight', { padCharacter: '0', padCount: 1 }, '"7"', '"70"'),
  acting('SubString', { startIndex: 1, endIndex: 3 }, '"abcd"', '"bc"'),
  acting('SubStringAfter', { match: '-', startIndex: 1 }, '"ab-cd"', '"d"'),
  acting('SubStringBefore', { match: '-', startIndex: 0 }, '"ab-cd"', '"ab"'),
  acting('ReplaceAll', { match: '(\\d)-', newString: '$1+' }, '"1-2-"', '"1+2+"'),
  acting('ReplaceFirst', { match: 'a' }, '"aba"', '"ba"'),
  acting('StartsWith', { string: 'a' }, '"ab"', 'true'),
  acting('EndsWith', { string: 'a' }, '"ab"', 'false'),
  acting('IndexOf', { string: 'b' }, '"abb"', '1'),
  acting('LastIndexOf', { string: 'b' }, '"abb"', '2'),
  acting('Length', {}, '"abc"', '3'),
  acting('Equals', { value: '5' }, '5', 'true'),
  acting('IsNull', {}, 'null', 'true'),
  acting('AbsoluteValue', {}, '-2.5', '2.5'),
  acting('Ceiling', {}, '2.1', '3'),
  acting('Floor', {}, '-2.1', '-3'),
  acting('Round', {}, '-2.5', '-2'),
  joining('Add', {}, '[1,2,3]', '6'),
  joining('Subtract', {}, '[1,2.5]', '-1.5'),
  joining('Multiply', {}, '[2,3]', '6'),
  joining('Divide', {}, '[1,4]', '0.25'),
  joining('Average', {}, '[1,2]', '1.5'),
  joining('Maximum', {}, '[1,3,2]', '3'),
  joining('Minimum', {}, '[2,1,3]', '1'),
  joining('Count', {}, '["a","b"]', '2'),
  joining('Contains', { value: 'b' }, '["a","b"]', 'true'),
  joining('ItemAt', { index: 1 }, '["a","b"]', '"b"'),
  joining('Concatenate', { delimiter: ',', delimitingEmptyValues: false }, '["a","","b"]', '"a,b"'),
  joining('Format', { template: '%.2f' }, '[1.005]', '"1.01"'),
];
