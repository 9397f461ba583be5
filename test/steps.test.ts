import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { charset } from '../node/flows/steps/charsets.ts';
import { splitLines } from '../node/flows/steps/parts.ts';
import { readTelegram, writeTelegram } from '../node/flows/steps/telegram.ts';
import { seed } from './kit/property-seed.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { message, sandbox, stylesheet } from './kit/steps.ts';

const MOSCOW_1251 = Buffer.from('cceef1eae2e0', 'hex');
const BEIJING_GB2312 = Buffer.from('b1b1bea9', 'hex');
const declared = (name, text) =>
  Buffer.concat([Buffer.from(`<?xml version="1.0" encoding="${name}"?><a>`), text, Buffer.from('</a>')]);

describe('expressions', () => {
  const valueBy = async (expression, input, namespaces = {}) => {
    const flow = await sandbox([{ set: { properties: { found: { from: expression } } } }], { namespaces });
    return (await flow.one(input)).head.properties.get('found');
  };

  test.each([
    [{ xpath: '/p:a/p:b/@n' }, '<a xmlns="urn:p"><b n="7"/><b n="8"/></a>', '7'],
    [{ xpath: 'count(a/b)' }, '<a><b/><b/></a>', '2'],
    [{ xpath: '/a/none' }, '<a/>', undefined],
    [{ jsonata: 'id' }, '{"id":12345678901234567890}', '12345678901234567890'],
    [{ jsonata: '$replace(a, /(x+)y/i, "$1")' }, '{"a":"xXy-xy"}', 'xX-x'],
    [{ jsonata: '$properties.kind' }, message('{}', undefined, { kind: 'urgent' }), 'urgent'],
    [{ pattern: String.raw`^\(:0*(\d+)` }, '(:0497 1:)', '497'],
  ])('%j gives its value', async (expression, input, expected) => {
    expect(await valueBy(expression, input, { p: 'urn:p' })).toBe(expected);
  });

  test.each([
    ['bytes', message(declared('windows-1251', MOSCOW_1251)), 'Москва'],
    ['bytes in GB2312', message(declared('GB2312', BEIJING_GB2312), 'text/xml'), '北京'],
    ['a string', declared('windows-1251', Buffer.from('Москва')).toString(), 'Москва'],
    ['a string declared as GB2312', declared('GB2312', Buffer.from('北京')).toString(), '北京'],
    ['data with a charset', message(declared('UTF-8', MOSCOW_1251), 'text/xml; charset=windows-1251'), 'Москва'],
  ])('XML reads correctly as %s', async (_, input, expected) => {
    expect(await valueBy({ xpath: '/a' }, input)).toBe(expected);
  });

  test('conditions choose a route, and a malformed message spoils no other', async () => {
    const route = [{ when: { xpath: "/a = 'я'" }, to: 'RZD.X' }, { to: 'RZD.Y' }];
    const flow = await sandbox([{ route }]);
    const inputs = [message(declared('windows-1251', Buffer.of(0xff))), '<a>я</a>', '<a>', '<a>я</a>', '<a/>'];
    const outcomes = await flow.batch(inputs);
    expect(outcomes.map(([{ to, kind }]) => to ?? kind)).toEqual(['RZD.X', 'RZD.X', 'fault', 'RZD.X', 'RZD.Y']);
  });

  test.each([
    [{ xpath: '/a[' }, /not valid/],
    [{ xpath: '/x/q:a' }, /prefix q/],
    [{ xpath: 'nothing()' }, /function/],
    [{ jsonata: 'a +' }, /JSONata S0/],
    [{ jsonata: String.raw`$match(a, /(a)\1/)` }, /RE2/],
    [{ pattern: '(?=a)' }, /RE2/],
  ])('%j refuses the flow', async (expression, cause) => {
    await expect(valueBy(expression, '')).rejects.toThrow(cause);
  });
});

describe('split', () => {
  test.each([
    [
      { xpath: '/*/*' },
      '<a xmlns:p="urn:p"><p:b>1</p:b><c/></a>',
      [/<p:b xmlns:p="urn:p">1<\/p:b>$/, /<c xmlns:p="urn:p"\/>$/],
    ],
    [{ jsonata: 'items' }, '{"items":[{"n":1},"two"]}', [/^{"n":1}$/, /^"two"$/]],
    ['lines', 'one\r\n\r\ntwo\n', [/^one$/, /^two$/]],
  ])('%j gives numbered parts in order', async (split, input, expected) => {
    const parts = await (await sandbox([{ split }])).results(input);
    expect(parts.map(({ message }) => message.text())).toEqual(expected.map((part) => expect.stringMatching(part)));
    expect(parts[1].message.head.properties.get('splitIndex')).toEqual({ type: 'int', value: 1 });
  });

  test('a message without parts is a fault', async () => {
    await expect((await sandbox([{ split: { xpath: '/a/b' } }])).one('<a/>')).rejects.toThrow(/no part/);
  });
});

describe('validate', () => {
  const schema = (content) => `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">${content}</xs:schema>`;
  const files = {
    'xsd/a.xsd':
      schema(`<xs:include schemaLocation="../${encodeURI('типы.xsd')}"/><xs:element name="a"><xs:complexType><xs:sequence>
      <xs:element name="n" type="count" maxOccurs="2"/></xs:sequence></xs:complexType></xs:element>`),
    'типы.xsd': schema('<xs:simpleType name="count"><xs:restriction base="xs:int"/></xs:simpleType>'),
    'a.dtd': '<!ENTITY % more SYSTEM "n.dtd"> %more; <!ELEMENT a (n+)>',
    'n.dtd': '<!ELEMENT n (#PCDATA)>',
    'a.json': '{"properties":{"n":{"items":{"$ref":"n.json"}},"m":{"pattern":"^b$"}}}',
    'n.json': '{"type":"string","pattern":"^(a+)+$"}',
  };

  test.each([
    [{ xsd: 'xsd/a.xsd' }, '<a><n>1</n></a>', '<a><n>1</n>\n<n>x</n></a>', /line 2, \/a\/n\[2\]: .*'x'/],
    [{ dtd: 'a.dtd' }, '<a><n>1</n></a>', '<a>\n<n><z/></n></a>', /line 2, \/a\/n/],
    [{ jsonSchema: 'a.json' }, '{"n":["aa"],"m":"b"}', `{"n":["a","${'a'.repeat(99)}!"]}`, /\/n\/1 must match/],
  ])('%j follows the files of the flow, and names the place', async (validate, good, bad, place) => {
    const flow = await sandbox([{ validate }], { files });
    await expect(flow.one(bad)).rejects.toThrow(place);
    expect(await flow.text(good)).toBe(good);
  });
});

describe('JSON and XML', () => {
  test.each([
    ['{"a":{"@id":"1","b":["x","y"],"c":"<&>"}}', '<a id="1"><b>x</b><b>y</b><c>&lt;&amp;&gt;</c></a>'],
    ['{"p:a":{"@xmlns:p":"urn:p","@p:n":"\\"\\n","#text":"t"}}', '<p:a xmlns:p="urn:p" p:n="&quot;&#10;">t</p:a>'],
    ['{"a":{"#content":["x ",{"b":"y"}," z"]}}', '<a>x <b>y</b> z</a>'],
    ['{"a":{"#content":[{"b":"1"},{"c":"2"},{"b":"3"}]}}', '<a><b>1</b><c>2</c><b>3</b></a>'],
    ['{"a":{"@xmlns":"urn:вагон","b":"x"}}', '<a xmlns="urn:вагон"><b>x</b></a>'],
    ['{"a":{"1 q:x":""}}', '<a><_x0031__x0020_q_x003A_x></_x0031__x0020_q_x003A_x></a>'],
    ['{"a":12345678901234567890.10}', '<a xmlns:json="urn:aos2:json" json:type="number">12345678901234567890.10</a>'],
  ])('%s converts both ways', async (json, xml) => {
    expect(await (await sandbox([{ jsonToXml: {} }])).text(json)).toBe(xml);
    expect(await (await sandbox([{ xmlToJson: {} }])).text(xml)).toBe(json);
  });

  test('any JSON comes back from XML', async () => {
    const flow = await sandbox([{ jsonToXml: {} }, { xmlToJson: {} }]);
    const text = fc.string({ unit: fc.constantFrom(...'a1 <>&"\\\r\n\t]я😀'), maxLength: 5 });
    const key = fc.string({ unit: fc.constantFrom(...'@a1 :_я😀<', '_x0041', '_x', 'json:', 'xmlns'), maxLength: 3 });
    const keys = key.filter((name) => !name.startsWith('@xmlns'));
    const values = fc.anything({
      key: keys,
      values: [text, fc.integer(), fc.boolean(), fc.constant(null)],
      maxDepth: 4,
    });
    const property = fc.asyncProperty(values, async (value) => {
      expect(JSON.parse(await flow.text(JSON.stringify(value)))).toEqual(value);
    });
    await fc.assert(property, { seed, numRuns: 500 });
  });

  test('plain XML has no marks, and named elements make arrays', async () => {
    const xml = await (await sandbox([{ jsonToXml: { root: 'r', plain: 'true' } }])).text('{"n":[1],"t":true}');
    expect(xml).toBe('<r><n>1</n><t>true</t></r>');
    expect(await (await sandbox([{ xmlToJson: { root: 'r', arrays: ['n'] } }])).text(xml)).toBe(
      '{"n":["1"],"t":"true"}',
    );
  });

  test.each([
    ['{"a":"\\u0001"}', /U\+0001/],
    ['{"a":1,"a":2}', /twice/],
    ['{"a":', /not JSON/],
    ['['.repeat(300) + ']'.repeat(300), /deeper/],
  ])('what XML cannot hold is a fault (%#)', async (json, cause) => {
    await expect((await sandbox([{ jsonToXml: {} }])).one(json)).rejects.toThrow(cause);
  });

  test('bytes stay bytes and text stays text, with a true content type', async () => {
    const flow = await sandbox([{ xmlToJson: {} }]);
    const bytes = await flow.one(message(declared('windows-1251', MOSCOW_1251), 'application/octet-stream'));
    expect(bytes.body).toEqual({ kind: 'bytes', bytes: Buffer.from('{"a":"Москва"}') });
    expect(bytes.head.contentType).toBe('application/json; charset=UTF-8');
    expect((await flow.one('<a/>')).body).toEqual({ kind: 'text', text: '{"a":""}' });
  });

  test('JSONata changes no number unnoticed', async () => {
    const big = '{"n":9007199254740993,"m":0.10}';
    await expect((await sandbox([{ jsonata: '$' }])).one(big)).rejects.toThrow(/9007199254740993 would lose digits/);
    const flow = await sandbox([{ jsonata: { expression: '$', bigNumbers: 'text' } }]);
    expect(await flow.text(big)).toBe('{"n":"9007199254740993","m":0.1}');
  });
});

describe('XSLT', () => {
  const files = {
    'main.xsl': stylesheet(`<xsl:import href="output.xsl"/><xsl:param name="who"/><xsl:param name="kind"/>
      <xsl:key name="by" match="w" use="@s"/>
      <xsl:template match="/"><r who="{$who}" kind="{$kind}" name="{document('names.xml')/n}">
        <xsl:for-each select="//w[generate-id() = generate-id(key('by', @s))]"><xsl:sort select="@s"/>
          <s sum="{format-number(sum(key('by', @s)), '0.0')}" parts="{count(strings:tokenize(@s, '-'))}"/>
        </xsl:for-each></r></xsl:template>`),
    'output.xsl': stylesheet('<xsl:output encoding="windows-1251" indent="yes" media-type="text/xml"/>'),
    'names.xml': '<n>Москва 北京</n>',
  };

  test('gives what xsltproc does, with parameters, imports, EXSLT and an output encoding', async () => {
    const input = '<a><w s="b-c">1</w><w s="a">2</w><w s="b-c">3</w></a>';
    const who = "') or <x>";
    const folder = scratchDirectory();
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    const parameters = ['--stringparam', 'who', who, '--stringparam', 'kind', 'urgent', 'main.xsl', '-'];
    const expected = execFileSync('xsltproc', parameters, { cwd: folder, input });
    const xslt = { file: 'main.xsl', parameters: { who, kind: { property: 'kind' } } };
    const flow = await sandbox([{ xslt }], { files });
    const output = await flow.one(message(Buffer.from(input), undefined, { kind: 'urgent' }));
    expect(output.bytes()).toEqual(expected);
    expect(expected.includes(MOSCOW_1251)).toBe(true);
    expect(output.head.contentType).toBe('text/xml; charset=windows-1251');
    expect(await flow.text(input)).toContain('name="Москва &#21271;&#20140;"');
  });

  test('text output has no character references, so a character that does not fit is a fault', async () => {
    const s = stylesheet('<xsl:output method="text" encoding="windows-1251"/>');
    const flow = await sandbox([{ xslt: 's' }], { files: { s } });
    expect((await flow.one(message(Buffer.from('<a>Мос<b>ква</b></a>')))).bytes()).toEqual(MOSCOW_1251);
    expect(await flow.text('<a/>')).toBe('');
    await expect(flow.one('<a>北</a>')).rejects.toThrow(/lacks the character/);
  });

  test('a stylesheet can fail a message in its own words, and a bad one refuses the flow', async () => {
    const stop = stylesheet(
      '<xsl:template match="/a"><xsl:message terminate="yes">no wagon</xsl:message></xsl:template>',
    );
    const flow = await sandbox([{ xslt: 's' }], { files: { s: stop } });
    await expect(flow.one('<a/>')).rejects.toThrow(/no wagon/);
    expect(await flow.text('<b>fine</b>')).toContain('fine');
    const bad = stylesheet('<xsl:template match="/"><xsl:value-of select="a["/></xsl:template>');
    await expect(sandbox([{ xslt: 's' }], { files: { s: bad } })).rejects.toThrow(/not a valid stylesheet.*line 2/);
  });
});

describe('code pages', () => {
  test('the declaration follows the code page, and a character that does not fit is a fault', async () => {
    const flow = await sandbox([{ codePage: 'windows-1251' }]);
    const output = await flow.one(declared('UTF-8', Buffer.from('Москва')).toString());
    expect(output.body).toEqual({ kind: 'bytes', bytes: declared('windows-1251', MOSCOW_1251) });
    await expect(flow.one('ab北')).rejects.toThrow(/lacks the character "北".*position 3/);
  });

  test('data that names no charset is read as the step says', async () => {
    const flow = await sandbox([{ codePage: { from: 'GB2312', to: 'utf-8' } }]);
    expect(await flow.text(message(BEIJING_GB2312))).toBe('北京');
  });

  test.each(['GB2312', 'KOI8-R', 'cp866', '1025', 'UTF-16'])('%s gives back what it takes', (name) => {
    const page = charset(name);
    const texts = fc.string({ unit: fc.constantFrom(...'az09 \nЯяЁ', ...(name === 'GB2312' ? '北京，' : '')) });
    const property = fc.property(texts, (text) => page.decode(page.encode(text)) === text);
    fc.assert(property, { seed });
  });
});

describe('telegrams', () => {
  test('a telegram becomes its code and phrases, and comes back', async () => {
    const text = '(:0497 BЦ 5123001 002:\nЮ1 0001 5100+041+5230:\nЮ2 .14:)';
    const json = await (await sandbox([{ telegramToJson: {} }])).text(text);
    expect(JSON.parse(json)).toEqual({
      code: '0497',
      service: ['BЦ', '5123001', '002'],
      phrases: [
        ['Ю1', '0001', '5100+041+5230'],
        ['Ю2', '.14'],
      ],
    });
    expect(await (await sandbox([{ jsonToTelegram: {} }])).text(json)).toBe(text);
  });

  test('any spacing comes back exactly', () => {
    const space = fc.string({ unit: fc.constantFrom(...' \r\n\t'), maxLength: 2 });
    const rest = fc.string({ unit: fc.constantFrom(...'01Ю+/( \r\n:'), maxLength: 40 });
    const property = fc.property(space, space, rest, space, (start, gap, middle, end) => {
      const text = `${start}(:${gap}02 ${middle}:)${end}`;
      expect(writeTelegram(JSON.parse(JSON.stringify(readTelegram(text))))).toBe(text);
    });
    fc.assert(property, { seed, numRuns: 500 });
  });

  test.each([{ service: ['a:)'] }, { service: ['a b'] }, { spacing: { end: 'x' } }, { more: 1 }])(
    '%j cannot change the form of a telegram',
    (part) => expect(() => writeTelegram({ code: '1', ...part })).toThrow(/does not describe a telegram/),
  );
});

describe('a file as an editor saves it', () => {
  const in1251 = (text) => charset('windows-1251').encode(text);
  const SCHEMA = [{ validate: { jsonSchema: 'f' } }, '{"required":["вагон"]}', '{"вагон":1}'];
  const JSONATA = [{ jsonata: { file: 'f' } }, 'вагон', '1'];
  const MODULE = [{ module: 'f' }, 'export default () => ({ text: "вагон" })', 'вагон'];

  test.each([SCHEMA, JSONATA, MODULE])('for %j may have a mark, but no other charset', async (step, text, result) => {
    expect(await (await sandbox([step], { files: { f: `\ufeff${text}\r\n` } })).text('{"вагон":1}')).toBe(result);
    for (const f of [in1251(text), Buffer.from(`\ufeff${text}`, 'utf16le')]) {
      await expect(sandbox([step], { files: { f } })).rejects.toThrow('f is not text in UTF-8');
    }
  });

  test('is read in the charset that it is in, if that is UTF-8 or the declared one', async () => {
    const file = (content) => `<?xml version="1.0" encoding="windows-1251"?>${stylesheet(content)}`;
    const main = file(`<xsl:include href="part"/><xsl:output method="text"/>
      <xsl:template match="/">Тула <xsl:apply-templates/></xsl:template>`);
    const part = file('<xsl:template match="a">Москва</xsl:template>');
    for (const saved of [in1251, (text) => text, (text) => `\ufeff${text}`]) {
      const flow = await sandbox([{ xslt: 'main' }], { files: { main: saved(main), part: saved(part) } });
      expect(await flow.text('<a/>')).toBe('Тула Москва');
    }
  });
});

test('a part of a split takes no buffer as large as its original', () => {
  const [part] = splitLines(message(`small\n${'x'.repeat(2 ** 20)}`));
  expect(part.message.content.sections.buffer.byteLength).toBeLessThan(2 ** 20);
});
