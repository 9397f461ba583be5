import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { loadProfile } from '../node/config/profile.ts';
import { example, FIXED, profileOf, RFH2, scratchFile } from './mq-headers/profiles.ts';

describe('a profile', () => {
  it('is plain data', () => {
    for (const profile of [FIXED, RFH2]) expect(structuredClone(profile)).toStrictEqual(profile);
  });

  it('reads the same as Notepad saves it', () => {
    const text = readFileSync(example('fixed-zos.yaml'), 'utf8');
    expect(loadProfile(scratchFile(`\ufeff${text.replaceAll('\n', '\r\n')}`))).toEqual(FIXED);
  });

  it('spells a number in any way', () => {
    const { fields } = profileOf(`header: { length: 9 }
fields:
  a: { offset: 0, length: 4, as: digits, constant: 007 }
  b: { offset: 4, length: 1, as: integer, values: { on: 0x1F } }
  c: { offset: 5, length: 4, default: "AB  " }`);
    expect([fields.a.constant, fields.b.values, fields.c.default]).toEqual(['7', { on: '31' }, 'AB']);
  });

  it('that is missing is named', () => {
    expect(() => loadProfile('none.yaml')).toThrow(/^Cannot read the profile none.yaml/);
  });

  it.each([
    ['encodng: 785', /p.yaml:3:1: encodng: unknown key; did you mean "encoding"/],
    ['encoding: 784', /:3:1: encoding: .* names no byte order; 273, 546 and 785 do/],
    ['format: MQHRF2', /format: write MQSTR, none, or a name/],
    ['header: { fields: 2 }', /header: a delimited header needs both/],
    ["header: { fields: 2, delimiter: ';', end: '\\n' }", /a backslash escapes only in double quotes/],
    ['header: { fields: 2, delimiter: € }', /:3:1: header: CCSID 1025 .* lacks the character "€"/],
    ['header: { fields: 2, delimiter: ";;", end: ";" }', /:3:1: header: .*"end"/],
    ['mqmd: { UserIdentifier: ADMINISTRATORS }', /:3:9: mqmd.UserIdentifier: the value takes 14 bytes, and 12 fit/],
    ['notices: { sender: N, expired: { when: { kind: X } } }', /notices.expired.when.kind: name "type" or a field/],
    ['notices: { sender: N.1 }', /notices.sender: write one name/],
  ])('%s is refused', (text, cause) => {
    expect(() => profileOf(text)).toThrow(cause);
  });

  it.each([
    ['to: { ofset: 0, length: 4 }', /:5:9: fields.to.ofset: unknown key; did you mean "offset"/],
    ['to: { offset: 0 }', /fields.to: give one place/],
    ['to: { field: 1, rfh2: usr.To }', /fields.to: give one place/],
    ['to: { offset: 8, length: 4 }', /:5:9: fields.to.offset: the field ends at byte 12, beyond header.length \(10\)/],
    ['to: { field: 3 }', /set header.fields to 3 or more/],
    ['to: { rfh2: To }', /write the folder, a dot and the name/],
    ['to: { mqmd: ApplIdentityDate }', /did you mean "ApplIdentityData"/],
    ['to: { mqmd: Encoding }', /write one of MsgType/],
    ['to: { field: 1, as: digits }', /an address is plain text/],
    ['to: { field: 1, separator: . }', /addresses hold these characters/],
    ['to: { field: 1, separator: ";" }', /fields.to.separator: .*delimiter/],
    ['from: { field: 1, default: "A:B" }', /every message has a sender/],
    ['toNode: { field: 1 }', /add the field toName/],
    ['reply_to: { field: 1 }', /did you mean "replyTo"/],
    ['stmq_to: { field: 1 }', /reserved/],
    ['a: { offset: 0, length: 4 }\n  b: { offset: 3, length: 1 }', /:6:3: fields.b: it overlaps the field a/],
    ['a: { offset: 0, length: 1, mask: 0x0c }\n  b: { offset: 0, length: 1, mask: 0x06 }', /overlaps/],
    ['a: { offset: 0, length: 1, mask: 0x05 }', /one run of set bits/],
    ['a: { offset: 0, length: 1, mask: 0x100 }', /lies within them/],
    ['a: { offset: 0, length: 8, as: integer }', /up to 6 bytes/],
    ['a: { field: 1, as: packed }', /this place takes only text, digits/],
    ['a: { offset: 0, length: 2, constant: ABC }', /fields.a.constant: the value takes 3 bytes, and 2 fit; shorten it/],
    ['a: { offset: 0, length: 2, as: digits, default: x }', /"x" is not a whole number/],
    ['a: { field: 1, default: "x;y" }', /holds a delimiter/],
    ['a: { field: 1, ccsid: 1252 }', /CCSID 1252 is not supported/],
    ['priority: { field: 1, values: { U: 9 } }', /our priorities stand on the left/],
    ['receipt: { field: 1, values: { delivered: Y } }', /give both spellings/],
    ['createdAt: { field: 1, pattern: HHmm }', /with year, month and day/],
    ['createdAt: { offset: 0, length: 6, pattern: yyyyMMdd }', /fields.createdAt.pattern: the value takes 8 bytes/],
    ['createdAt: { field: 1, pattern: yyMMdd, utcOffset: MSK }', /such as "\+03:00"/],
    ['k: { field: 1 }\nnotices: { sender: N, expired: { when: { k: X }, text: € } }', /expired.text: CCSID 1025/],
    ['k: { field: 1, default: D }\nnotices: { sender: N, expired: { when: { k: D } } }', /would mark every message/],
    ['k: { field: 1 }\nnotices: { sender: N, expired: { when: { k: X }, text: "{why}" } }', /\{why\} is not filled in/],
    ['k: { field: 1 }\nnotices: { sender: N, expired: &x { when: { k: X } }, delivered: *x }', /the same marks/],
  ])('the field %s is refused', (text, cause) => {
    expect(() => profileOf(`header: { length: 10, fields: 2, delimiter: ";" }\nfields:\n  ${text}`)).toThrow(cause);
  });
});
