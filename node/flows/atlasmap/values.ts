import { Literal } from '../steps/json/exact.ts';

/** Unlike a text of one character, it converts to a number as its code. */
export class Char {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A `bigint` is any whole type, a `number` a double or a float, and a `Literal` a decimal with all its digits. */
export type Datum = string | bigint | number | boolean | Char | Literal | null;

const BITS = { BYTE: 8, SHORT: 16, INTEGER: 32, LONG: 64 } as const;
const TEXTS = ['STRING', 'DATE', 'TIME', 'DATE_TIME', 'DATE_TZ', 'TIME_TZ', 'DATE_TIME_TZ', 'ANY_DATE'] as const;
const OTHERS = ['BIG_INTEGER', 'DOUBLE', 'FLOAT', 'DECIMAL', 'NUMBER', 'BOOLEAN', 'CHAR', 'ANY', 'COMPLEX'] as const;
export const FIELD_TYPES = ['BYTE', 'SHORT', 'INTEGER', 'LONG', ...TEXTS, ...OTHERS] as const;
export type FieldType = (typeof FIELD_TYPES)[number];

const NUMERAL = /^([+-]?)(?=\.?\d)(\d{0,1000})(?:\.(\d{0,1000}))?(?:[eE]([+-]?\d{1,3}))?$/;
const WHOLE = /^[+-]?\d{1,1000}$/;
const SHOWN_MAX = 40;

/** As Java writes it, since that is what receivers have been given. */
export function textOfDatum(value: NonNullable<Datum>): string {
  if (typeof value === 'object') return value.text;
  if (typeof value !== 'number') return String(value);
  const size = Math.abs(value);
  const [digits = '', exponent] = (
    size === 0 || (size >= 1e-3 && size < 1e7) ? `${value}` : value.toExponential()
  ).split('e');
  return (digits.includes('.') ? digits : `${digits}.0`) + (exponent ? `E${Number(exponent)}` : '');
}

function unfit(value: NonNullable<Datum>, type: FieldType): Error {
  return new Error(`${JSON.stringify(textOfDatum(value).slice(0, SHOWN_MAX))} is no ${type}`);
}

function numeralOf(value: NonNullable<Datum>, type: FieldType): string {
  if (value instanceof Char) return String(value.text.charCodeAt(0));
  if (typeof value === 'boolean') return value ? '1' : '0';
  const text = textOfDatum(value).trim();
  if (!NUMERAL.test(text)) throw unfit(value, type);
  return text;
}

/** The fraction is cut off. */
function wholeOf(numeral: string): bigint {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMERAL.exec(numeral) ?? [];
  const shift = BigInt(Number(exponent) - fraction.length);
  const digits = BigInt(`${sign}0${whole}${fraction}`);
  return shift < 0 ? digits / 10n ** -shift : digits * 10n ** shift;
}

function shortestFloat(value: number): number {
  const float = Math.fround(value);
  let digits = 1;
  while (digits < 9 && Math.fround(Number(float.toPrecision(digits))) !== float) digits++;
  return Number(float.toPrecision(digits));
}

function booleanOf(value: NonNullable<Datum>): boolean {
  if (typeof value === 'number') return value !== 0;
  const text = textOfDatum(value);
  return /^(true|t|yes|y)$/i.test(text) || Boolean(Number.parseInt(text, 10));
}

function charOf(value: NonNullable<Datum>): Char {
  if (value instanceof Char) return value;
  if (typeof value === 'string') {
    if (value.length === 1) return new Char(value);
  } else {
    const code = wholeOf(numeralOf(value, 'CHAR'));
    if (code >= 0 && code <= 0xffff) return new Char(String.fromCharCode(Number(code)));
  }
  throw unfit(value, 'CHAR');
}

export function convert(value: Datum, type: FieldType | undefined): Datum {
  if (value === null || type === undefined || type === 'ANY' || type === 'COMPLEX') return value;
  if ((TEXTS as readonly string[]).includes(type)) return textOfDatum(value);
  if (type === 'BOOLEAN') return booleanOf(value);
  if (type === 'CHAR') return charOf(value);
  const numeral = numeralOf(value, type);
  if (type === 'DECIMAL') return new Literal(numeral.replace(/^\+/, ''));
  if (type === 'DOUBLE' || type === 'FLOAT' || (type === 'NUMBER' && !WHOLE.test(numeral))) {
    const number = type === 'FLOAT' ? shortestFloat(Number(numeral)) : Number(numeral);
    if (Number.isFinite(number)) return number;
    throw unfit(value, type);
  }
  const whole = wholeOf(numeral);
  if (type in BITS && BigInt.asIntN(BITS[type as keyof typeof BITS], whole) !== whole) throw unfit(value, type);
  return whole;
}

/** A JSON number, `true`, `false` or `null`. */
export function datumOfLiteral({ text }: Literal): Datum {
  return text === 'null' ? null : text === 'true' || text === 'false' ? text === 'true' : convert(text, 'NUMBER');
}
