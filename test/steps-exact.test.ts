import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { charset } from '../node/flows/steps/charsets.ts';
import { parseExact, writeExact } from '../node/flows/steps/json/exact.ts';
import { seed } from './kit/property-seed.ts';
import { message, sandbox, stylesheet } from './kit/steps.ts';

const declared = (name, gap = ' ') => `<?xml version="1.0"${gap}encoding="${name}"?><a>я</a>`;
const IDENTITY = '<xsl:template match="/"><xsl:copy-of select="."/></xsl:template>';

describe('charsets', () => {
  test.each([
    ['a byte order mark before a stale declaration', Buffer.from(`\ufeff${declared('windows-1251')}`)],
    ['UTF-16LE', Buffer.from(`\ufeff${declared('UTF-16')}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${declared('UTF-16')}`, 'utf16le').swap16()],
    ['UTF-16 without a mark', Buffer.from(declared('UTF-16'), 'utf16le')],
    ['EBCDIC', charset('1025').encode(declared('IBM1025'))],
    ['a wide declaration', charset('1251').encode(declared('windows-1251', ' '.repeat(300)))],
  ])('XML steps and text steps agree on %s', async (_, data) => {
    expect(await (await sandbox([{ xmlToJson: {} }])).text(message(data))).toBe('{"a":"я"}');
    expect(await (await sandbox([{ codePage: 'utf-8' }])).text(message(data))).toBe(declared('UTF-8'));
  });

  test('a name means its own charset, and not the wider one that browsers read', () => {
    expect(charset('windows-1252').decode(Buffer.of(0x80, 0x93))).toBe('€“');
    expect(charset('windows-1252').encode('€“')).toEqual(Buffer.of(0x80, 0x93));
    expect(charset('latin1').decode(Buffer.of(0x80, 0xe9))).toBe('\x80é');
    expect(() => charset('us-ascii').decode(Buffer.of(0xe9))).toThrow(/not valid/);
    expect(() => charset('iso-8859-9')).toThrow(/unknown/);
  });

  test('a line that is written in UTF-8 no longer declares another charset', async () => {
    const data = charset('1251').encode(`${declared('windows-1251')}\n`.repeat(2));
    const parts = await (await sandbox([{ split: 'lines' }])).results(message(data));
    expect(parts.map(({ message }) => message.bytes().toString())).toEqual(Array(2).fill(declared('UTF-8')));
  });

  test('a stylesheet writes no character reference where XML has none', async () => {
    const s = stylesheet(`<xsl:output encoding="windows-1251" cdata-section-elements="c"/>${IDENTITY}`);
    const flow = await sandbox([{ xslt: 's' }], { files: { s } });
    for (const input of ['<北/>', '<a b="1" 北="2"/>', '<a><!--北--></a>', '<a><?p 北?></a>', '<c>北</c>']) {
      await expect(flow.one(input)).rejects.toThrow(/lacks the character "北"/);
    }
    expect(await flow.text('<a b="北"><!--&#1103;-->北</a>')).toContain('<a b="&#21271;"><!--&#1103;-->&#21271;</a>');
  });
});

describe('XML', () => {
  test.each([
    ['<a>x</a>\0<b/>', /U\+0000/],
    ['<!DOCTYPE a [<!ENTITY e "<b/>">]><a xmlns="urn:p">&e;</a>', /Namespace/],
    ['<!DOCTYPE a [<!ENTITY e "&#60;b/>">]><a><x>&e;</x><y xmlns="urn:q">&e;</y></a>', /Namespace/],
    ['<!DOCTYPE a [<!ENTITY e "<p:b/>">]><a xmlns:p="urn:p">&e;</a>', /Namespace/],
  ])('%j is a fault, as it would be misread', async (input, cause) => {
    await expect((await sandbox([{ xmlToJson: {} }])).one(input)).rejects.toThrow(cause);
  });

  test('a part keeps the prefixes that only its values use', async () => {
    const flow = await sandbox([{ split: { xpath: '/*/*/*' } }, { xmlToJson: {} }]);
    const input = '<a xmlns="urn:a" xmlns:t="urn:far"><m xmlns="" xmlns:t="urn:t"><b type="t:T"/></m></a>';
    const { b } = JSON.parse(await flow.text(input));
    expect([b['@xmlns:t'], b['@xmlns'] ?? '', b['@type']]).toEqual(['urn:t', '', 't:T']);
  });

  test('a koffi that cannot be loaded is named, with the remedy', () => {
    const library = new URL('../dist/node/flows/steps/xml/index.js', import.meta.url).href;
    const source = `import(${JSON.stringify(library)}).catch((error) => console.log(error.message))`;
    const { stdout } = spawnSync(process.execPath, ['--no-addons', '-e', source], { encoding: 'utf8' });
    expect(stdout).toMatch(/^XML steps need koffi.*npm ci/s);
  });
});

describe('numbers', () => {
  test('multipleOf is decimal', async () => {
    const flow = await sandbox([{ validate: { jsonSchema: 's' } }], { files: { s: '{"multipleOf":0.01}' } });
    for (const good of ['19.99', '-0.07', '123456789012.12', '0', '1e21']) expect(await flow.text(good)).toBe(good);
    for (const bad of ['19.991', '1e-12']) await expect(flow.one(bad)).rejects.toThrow(/multiple of 0.01/);
  });

  test('an expression whose number would match its neighbour refuses the flow', async () => {
    await expect(sandbox([{ jsonata: 'a[id = -9007199254740993]' }])).rejects.toThrow(/9007199254740993 would lose/);
    const flow = await sandbox([{ jsonata: '[id = "9007199254740993", 1e20, 3.14159265358979323846 > 3]' }]);
    expect(await flow.text('{}')).toBe('[false,100000000000000000000,true]');
  });

  test.each(['json: { price: 0 / 0 }', 'properties: { price: 1 / 0 }'])("a module's %s is no null", async (result) => {
    const flow = await sandbox([{ module: 'm' }], { files: { m: `export default () => ({ ${result} })` } });
    await expect(flow.one('')).rejects.toThrow(/"price", which JSON lacks/);
  });
});

describe('JSON that two readers would read differently', () => {
  test('the exact reader takes what the runtime takes, and words a fault as it does', () => {
    const pieces = [...'"\\,:[]{}0-.e+u \t\n\f\0\u00a0', '', 'true', '\\u00', '\\"', '1'];
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom(...pieces)), { maxLength: 2 });
    const resultOf = (read) => {
      try {
        return read();
      } catch ({ message }) {
        return message.replace('The body is not JSON: ', '');
      }
    };
    const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(1), edits, (value, indent, edits) => {
      let text = JSON.stringify(value, undefined, indent);
      for (const [place, cut, piece] of edits) {
        const at = place % (text.length + 1);
        text = text.slice(0, at) + piece + text.slice(at + cut);
      }
      const own = resultOf(() => JSON.parse(writeExact(parseExact(text))));
      fc.pre(!/^The JSON has the key/.test(JSON.stringify(own).slice(1)));
      expect(own).toEqual(resultOf(() => JSON.parse(text)));
    });
    fc.assert(property, { seed, numRuns: 5000 });
  });

  test.each([
    [{ validate: { jsonSchema: 's' } }, '{"a":1,"a":"x"}', /"a" twice/],
    [{ jsonata: '$' }, '{"a":1,"a":"x"}', /"a" twice/],
    [{ jsonToTelegram: {} }, '{"code":"1","code":"2"}', /"code" twice/],
    [{ jsonata: '$exists(o.a)' }, '{"o":{"a":1,"_jsonata_function":true}}', /_jsonata_function/],
    [{ jsonata: '$exists(o.a)' }, '{"o":{"a":1,"\\u005fjsonata_lambda":true}}', /_jsonata_lambda/],
  ])('fails %j: %s', async (step, input, cause) => {
    const flow = await sandbox([step], { files: { s: '{"properties":{"a":{"type":"string"}}}' } });
    await expect(flow.one(input)).rejects.toThrow(cause);
  });
});
