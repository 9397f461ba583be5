import fc from 'fast-check';
import { expect, it } from 'vitest';
import { CHARSETS, charsetOf, decode } from '../admin-web/body/charsets.ts';
import { layOutHex, layOutJson, layOutTelegram, layOutXml, structureOf, visible } from '../admin-web/body/layouts.ts';
import { CCSIDS, codePage } from '../node/message/code-pages.ts';
import { seed } from './kit/property-seed.ts';

it.each(CCSIDS)('reads CCSID %i by its name and by its number', (ccsid) => {
  const { name } = codePage(ccsid);
  const text = [37, 500, 819].includes(ccsid) ? 'Zürich [1]!' : 'Вагон №5 [1]!';
  expect(CHARSETS).toContain(name);
  for (const label of [name.toLowerCase(), `"cp${ccsid}"`]) {
    expect(decode(codePage(ccsid).encode(text), charsetOf(`text/plain; charset=${label}`))).toBe(text);
  }
});

it('indents JSON as JavaScript would, but keeps long numbers and a cut end', () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 6 }), (value) => {
      expect(layOutJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
    }),
    { seed },
  );
  expect(layOutJson('{"id":12345678901234567890,"a":"b, c\\')).toBe('{\n  "id": 12345678901234567890,\n  "a": "b, c\\');
});

it('indents XML, and loses nothing but white space of any text', () => {
  expect(layOutXml('<?xml version="1.0"?><a b=">"><c>d</c><e/><!-- <f> --><g><![CDATA[<h>]]></g></a>')).toBe(
    '<?xml version="1.0"?>\n<a b=">">\n  <c>d</c>\n  <e/>\n  <!-- <f> -->\n  <g><![CDATA[<h>]]></g>\n</a>',
  );
  const scraps = fc.string({
    unit: fc.constantFrom(...'<>/"\'\\{}[],: a\n', '<!--', '-->', '<![CDATA[', ']]>'),
    maxLength: 40,
  });
  fc.assert(
    fc.property(scraps, fc.constantFrom(layOutXml, layOutJson), (text, layOut) => {
      expect(layOut(text).replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
    }),
    { seed },
  );
});

it('bounds the indentation of deep nesting', () => {
  expect(layOutJson('['.repeat(2 ** 16)).length).toBeLessThan(2 ** 22);
  expect(layOutXml('<a>'.repeat(2 ** 16)).length).toBeLessThan(2 ** 22);
});

it('shows telegrams by phrase, bytes by line, and control characters as pictures', () => {
  expect(layOutTelegram('(:0497 ВЦ:\nЮ1  0001:)')).toBe('  0  0497 │ ВЦ\n  1  Ю1 │ 0001');
  expect(layOutHex(Buffer.from('0123456789abcdef\0z'), (line) => decode(line, 'UTF-8')).split('\n')[1]).toMatch(
    /^000010 {2}00 7a +\.z$/,
  );
  expect(visible('a\0b\r\nc\u0085\x1b')).toBe('a␀b\nc\n␛');
  expect(['(:1:)', ' <a/>', '[1]', '[INFO] x', '<3'].map(structureOf)).toEqual([
    'telegram',
    'xml',
    'json',
    undefined,
    undefined,
  ]);
});
