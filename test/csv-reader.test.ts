import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toCsv } from '../node/admin/transfer/export.ts';
import { PROBLEMS_MAX, ROWS_MAX, Sheet } from '../node/config/csv/sheet.ts';
import { seed } from './kit/property-seed.ts';

const read = (text, encoding = undefined) => Sheet.read(Buffer.from(text), encoding);
const valuesOf = ({ rows }) =>
  rows.map(({ values }) => Object.fromEntries([...values].map(([{ name }, value]) => [name, value])));
const faultsOf = ({ problems }) => problems.map(({ row, letter, text }) => `${letter ?? ''}${row}: ${text}`);

/** The value of one cell, or its fault. */
async function cell(title, text, delimiter = ';') {
  const sheet = await read(`address${delimiter}${title}\nN.X${delimiter}${text}\n`);
  return faultsOf(sheet)[0] ?? valuesOf(sheet)[0][title];
}

describe('a file as spreadsheets save it', () => {
  const expected = [
    { address: 'N.X', password: 'a,b;"c"', owner: 'Отдел "А"', contacts: ['one', 'two'], maxMessages: '12000' },
    { address: 'N.Y', password: '0123', certificate: 'true' },
  ];

  test.each([
    [
      'clean',
      'address,password,owner,contacts,maxMessages,certificate\nN.X,"a,b;""c""","Отдел ""А""",one;two,12000,\nN.Y,0123,,,,true',
    ],
    [
      'Russian Excel',
      '\ufeffАбоненты, 2027;;;;;;\r\n;;;;;;\r\nАДРЕС;Пароль;Владелец;Контакты;Макс. сообщений;Сертификат;\r\n' +
        'N.X;"a,b;""c""";Отдел "А";"one\ntwo";12\u00a0000;;\r\n;;;;;;\r\nN.Y;="0123";;;;ИСТИНА;\r\n;;;;;;\r\n',
    ],
    [
      'a sep line and padding',
      'sep=|\n Address | Pass word | OWNER | Contacts | max_messages | Certificate\n' +
        ' N.X | "a,b;""c""" | "Отдел\r\n""А""" | one ; two | 12 000,00 |\n\n N.Y | 0123 | | | | Yes\n',
    ],
    [
      'tabs, a column in front and a repeated header',
      '\taddress\tpassword\towner\tcontacts\tqueue.maxMessages\tcertificate\r\tN.X\ta,b;"c"\tОтдел "А"\tone;two\t12000\r' +
        '\taddress\tpassword\towner\tcontacts\tqueue.maxMessages\tcertificate\r\tN.Y\t0123\t\t\t\t1',
    ],
  ])('%s', async (_name, text) => {
    const sheet = await read(text);
    expect([faultsOf(sheet), valuesOf(sheet)]).toEqual([[], expected]);
  });

  test('is UTF-8 unless told otherwise', async () => {
    const bytes = Buffer.from('address,owner\nN.X,\xce\xf2\xe4\xe5\xeb', 'latin1');
    await expect(read(bytes)).rejects.toThrow(/not utf-8 text.*--encoding.*windows-1251/);
    await expect(read(bytes, 'klingon')).rejects.toThrow('klingon is no known encoding');
    expect(valuesOf(await read(bytes, 'windows-1251'))).toEqual([{ address: 'N.X', owner: 'Отдел' }]);
  });

  test.each([
    ['maxMessages', '"1,234,567"', ',', '1234567'],
    ['maxMessages', '"12,000"', ',', '12000'],
    ['maxMessages', '1.234.567', ';', '1234567'],
    ['maxMessages', "12'000", ';', '12000'],
    ['maxMessages', 'Без ограничений', ';', 'unlimited'],
    ['maxSize', '1,5 ГиБ', ';', '1.5GiB'],
    ['retryDelay', '30 с', ';', '30s'],
    ['nodeProperties', 'ЛОЖЬ', ';', 'false'],
    ['send', 'N.A N.B, orders in', ';', ['N.A', 'N.B', 'orders in']],
    ['send', 'нет', ';', []],
    ['contacts', "'+7 495 000, ext. 1", ';', ['+7 495 000, ext. 1']],
    ['password', "'=1+1", ';', "'=1+1"],
  ])('reads %s from %s', async (title, text, delimiter, value) => {
    expect(await cell(title, text, delimiter)).toEqual(value);
  });

  test.each([
    ['maxMessages', '12,000', 'B2: "," may group the thousands or start a fraction'],
    ['maxSize', '1.500GiB', 'B2: "." may group the thousands or start a fraction'],
    ['password', '1,23E+11', 'B2: a spreadsheet has rounded it'],
    ['password', '#ИМЯ?', 'B2: a spreadsheet has replaced it with an error mark'],
    ['password', '"secret "', 'B2: it starts or ends with a space'],
    ['password', 'sec;ret', 'C2: a value stands in a column with no title'],
    ['password', '"secret', '2: a quote is not closed'],
    ['owner', '"Sales\nN.Y;secret "Freight', '2: a quote is not closed'],
    ['receive', 'TRUE', 'B2: a right takes addresses'],
    ['ldap', 'secret', 'B2: write TRUE or FALSE'],
    ['pasword', 'secret', 'B1: unknown column "pasword"; did you mean "password"?'],
    ['Адрес', 'secret', 'B1: this column stands twice'],
  ])('refuses %s with %j, and does not quote it', async (title, text, fault) => {
    const found = await cell(title, text);
    expect(found.slice(0, fault.length)).toBe(fault);
    expect(found).not.toMatch(/secret|1,23/);
  });

  test('needs its header, and at the top', async () => {
    await expect(read('N.X,secret\n')).rejects.toThrow('have no column "address"');
    await expect(read('')).rejects.toThrow('have no column "address"');
    expect(faultsOf(await read('N.X,secret\naddress,password\nN.Y,secret'))).toEqual([
      'A1: a subscriber stands above the header; move the header to the top',
    ]);
  });

  test('has bounds on its rows and on the faults that are listed', async () => {
    const faulty = await read(`address,ldap\n${'N.X,perhaps\n'.repeat(PROBLEMS_MAX + 5)}`);
    expect([faulty.problems.length, faulty.problemCount]).toEqual([PROBLEMS_MAX, PROBLEMS_MAX + 5]);
    await expect(read(`address\n${'X\n'.repeat(ROWS_MAX + 1)}`)).rejects.toThrow('over 200000 rows; split it');
  });
});

describe('for any table', () => {
  const pieces = ['a', 'Я', '7', ' ', ',', ';', '"', "'", '=', '+', '-', '@', '.', 'none', 'да'];
  const text = fc
    .string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 8 })
    .filter((value) => value === value.trim());
  const options = { seed, numRuns: 300 };

  test('the way of saving it changes neither the values nor the numbers of the rows', async () => {
    const plain = text.filter((value) => !/'|^="/.test(value));
    const row = fc.record({ password: plain, owner: fc.option(plain, { nil: undefined }), gapRows: fc.nat(2) });
    const style = fc.record({
      delimiter: fc.constantFrom(',', ';', '\t'),
      end: fc.constantFrom('\n', '\r\n', '\r'),
      pad: fc.constantFrom('', '  '),
      spareColumns: fc.nat(3),
      ...Object.fromEntries(['bom', 'sep', 'title', 'quoteAll', 'lastEnd'].map((name) => [name, fc.boolean()])),
    });
    const property = fc.asyncProperty(fc.array(row, { maxLength: 6 }), style, async (rows, how) => {
      const quoted = (value) =>
        how.quoteAll || value.includes('"') || value.includes(how.delimiter)
          ? `"${value.replaceAll('"', '""')}"`
          : value;
      const line = (...cells) =>
        [...cells.map((value = '') => how.pad + quoted(value) + how.pad), ...Array(how.spareColumns).fill('')].join(
          how.delimiter,
        );
      const lines = [...(how.title ? [line('Our subscribers; all, really')] : []), line('Owner', 'адрес', 'PASSWORD')];
      const numbers = rows.map(({ owner, password, gapRows }, index) =>
        lines.push(...Array(gapRows).fill(line('', '', '')), line(owner, `N.S${index}`, password)),
      );
      const start = (how.bom ? '\ufeff' : '') + (how.sep ? `sep=${how.delimiter}${how.end}` : '');
      const sheet = await read(start + lines.join(how.end) + (how.lastEnd ? how.end : ''));
      expect(faultsOf(sheet)).toEqual([]);
      expect(valuesOf(sheet)).toEqual(
        rows.map(({ owner, password }, index) => ({ address: `N.S${index}`, owner, password })),
      );
      expect(sheet.rows.map((each) => each.row)).toEqual(numbers);
    });
    await fc.assert(property, options);
  });

  test('an export reads back as it was, and no way of cutting it into cells gives a formula', async () => {
    const entry = fc.record({
      owner: text,
      contacts: fc.array(text, { minLength: 1, maxLength: 3 }),
      send: fc.array(text, { maxLength: 3 }),
    });
    const property = fc.asyncProperty(entry, fc.constantFrom(',', ';', '\t'), async ({ send, ...owned }, delimiter) => {
      const csv = await toCsv([{ address: '-N.X', ...owned, rights: { send } }], delimiter);
      expect(csv).not.toMatch(/[,;\t\n][ "]*[=+\-@]/);
      const sheet = await read(csv);
      expect([faultsOf(sheet), valuesOf(sheet)]).toEqual([[], [{ address: '-N.X', ...owned, send }]]);
    });
    await fc.assert(property, options);
  });
});
