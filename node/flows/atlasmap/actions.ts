import { randomUUID } from 'node:crypto';
import { RE2JS } from 're2js';
import { z } from 'zod';
import { convert, type Datum, textOfDatum } from './values.ts';

export type Action =
  | { readonly kind: 'each'; apply(value: Datum): Datum }
  | { readonly kind: 'join'; apply(values: readonly Datum[]): Datum }
  | { readonly kind: 'split'; apply(value: Datum): Datum[] };

type Text = string | null;
type Numeric = bigint | number;

export const COUNT_MAX = 10_000;
const SEPARATORS = /[\s+:_=-]+/g;
const PLACEHOLDER = /%(?:([1-9]\d?)\$)?(0?)(\d{0,3})(?:\.(\d\d?))?(.?)/gs;

/** The editor writes numbers and flags as text, and what is left empty as "" or null. */
const optional = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> =>
  z.preprocess((given) => (given === '' || given === null ? undefined : given), schema.optional());
const count = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]).pipe(z.int().min(0).max(COUNT_MAX));
const flag = optional(z.union([z.boolean(), z.stringbool()]));
const text = optional(z.string());
const range = { startIndex: count, endIndex: optional(count) };

const asText = (value: Datum): Text => (value === null ? null : textOfDatum(value));
const each = (apply: (value: Datum) => Datum): Action => ({ kind: 'each', apply });
const join = (apply: (values: readonly Datum[]) => Datum): Action => ({ kind: 'join', apply });
const onText = (apply: (value: string) => Datum, forNull: Datum = null): Action =>
  each((value) => (value === null ? forNull : apply(textOfDatum(value))));
const onNumber = (apply: (value: Numeric) => Datum): Action =>
  each((value) => apply((convert(value, 'NUMBER') ?? 0n) as Numeric));
const rounding = (round: (value: number) => number): Action =>
  onNumber((value) => (typeof value === 'bigint' ? value : BigInt(round(value))));

function taking<Shape extends z.ZodRawShape>(
  shape: Shape,
  make: (settings: z.output<z.ZodObject<Shape>>) => Action,
): z.ZodType<Action> {
  return z.strictObject(shape).transform(make);
}

const plain = (action: Action): z.ZodType<Action> => taking({}, () => action);

function folded(values: readonly Datum[], combine: (left: Numeric, right: Numeric) => Numeric, empty: Datum): Datum {
  const numbers = values.flatMap((value) => (convert(value, 'NUMBER') as Numeric | null) ?? []);
  const result = numbers.length === 0 ? empty : numbers.reduce(combine);
  if (typeof result === 'number' && !Number.isFinite(result)) throw new Error('the result is no finite number');
  return result;
}

/** Whole numbers stay whole. The operators that are used take two of either type. */
function exactly(operate: (left: number, right: number) => number): (left: Numeric, right: Numeric) => Numeric {
  return (left, right) =>
    typeof left === typeof right ? operate(left as number, right as number) : operate(Number(left), Number(right));
}

const sum = exactly((left, right) => left + right);
const folding = (combine: (left: Numeric, right: Numeric) => Numeric, empty: Datum = null): z.ZodType<Action> =>
  plain(join((values) => folded(values, combine, empty)));
const extreme = (beats: (candidate: Numeric, best: Numeric) => boolean): z.ZodType<Action> =>
  folding((best, candidate) => (beats(candidate, best) ? candidate : best));

function cut(
  value: string,
  { startIndex, endIndex = value.length }: { startIndex: number; endIndex?: number | undefined },
): string {
  if (startIndex <= endIndex && endIndex <= value.length) return value.slice(startIndex, endIndex);
  throw new Error(`a text of ${value.length} characters has no part from ${startIndex} to ${endIndex}`);
}

function beside(side: 'before' | 'after'): z.ZodType<Action> {
  return taking({ match: z.string(), ...range }, (settings) =>
    onText((value) => {
      const at = value.indexOf(settings.match);
      if (at < 0) return value;
      return cut(side === 'before' ? value.slice(0, at) : value.slice(at + settings.match.length), settings);
    }),
  );
}

function replacing(method: 'replaceAll' | 'replaceFirst'): z.ZodType<Action> {
  return taking({ match: z.string().min(1), newString: text }, ({ match, newString = '' }) => {
    const pattern = RE2JS.compile(match);
    return onText((value) => pattern.matcher(value)[method](newString, true));
  });
}

function formatting(template: string): Action {
  for (const [whole, , , , , kind = ''] of template.matchAll(PLACEHOLDER)) {
    if (!/[sdf%]/.test(kind)) throw new Error(`the placeholder ${whole} is not supported; use %s, %d or %f`);
  }
  return join((values) => {
    let following = 0;
    return template.replace(PLACEHOLDER, (whole, place, zero, width, precision, kind) => {
      if (kind === '%') return kind;
      const value = values[place ? place - 1 : following++];
      if (value === undefined) throw new Error(`there is no value for ${whole}`);
      let written = (asText(kind === 'd' ? convert(value, 'BIG_INTEGER') : value) ?? 'null').slice(0, precision);
      if (kind === 'f' && value !== null) {
        const digits = Number(precision ?? 6);
        const style = { useGrouping: false, minimumFractionDigits: digits, maximumFractionDigits: digits };
        written = (convert(value, 'DOUBLE') as number).toLocaleString('en', style);
      }
      const sign = zero && written.startsWith('-') ? '-' : '';
      return sign + written.slice(sign.length).padStart(width - sign.length, zero || ' ');
    });
  });
}

/** As Java does it: empty parts at the end are left out. */
function parts(value: string, delimiter: string, collapses: boolean | undefined): string[] {
  const all = value.split(delimiter).filter((part, place) => !collapses || part !== '' || place === 0);
  while (value !== '' && all.at(-1) === '') all.pop();
  return all;
}

const padding = { padCharacter: z.string().max(16), padCount: count };
const sought = { string: z.string() };

/** By AtlasMap's names. Each reads an action's settings. */
export const ACTIONS: Readonly<Record<string, z.ZodType<Action>>> = {
  Append: taking({ string: text }, ({ string = '' }) => onText((value) => value + string, string)),
  Prepend: taking({ string: text }, ({ string = '' }) => onText((value) => string + value, string)),
  Capitalize: plain(onText((value) => value.charAt(0).toUpperCase() + value.slice(1))),
  Lowercase: plain(onText((value) => value.toLowerCase())),
  Uppercase: plain(onText((value) => value.toUpperCase())),
  Normalize: plain(onText((value) => value.replace(/[ \t-\r]+/g, ' ').trim())),
  Trim: plain(onText((value) => value.trim())),
  TrimLeft: plain(onText((value) => value.trimStart())),
  TrimRight: plain(onText((value) => value.trimEnd())),
  SeparateByDash: plain(onText((value) => value.replace(SEPARATORS, '-'))),
  SeparateByUnderscore: plain(onText((value) => value.replace(SEPARATORS, '_'))),
  FileExtension: plain(onText((value) => (value.includes('.') ? value.slice(value.lastIndexOf('.') + 1) : null))),
  RemoveFileExtension: plain(onText((value) => (value.includes('.') ? value.slice(0, value.lastIndexOf('.')) : value))),
  PadStringLeft: taking(padding, (pad) =>
    each((value) => pad.padCharacter.repeat(pad.padCount) + (asText(value) ?? '')),
  ),
  PadStringRight: taking(padding, (pad) =>
    each((value) => (asText(value) ?? '') + pad.padCharacter.repeat(pad.padCount)),
  ),
  SubString: taking(range, (settings) => onText((value) => value && cut(value, settings))),
  SubStringAfter: beside('after'),
  SubStringBefore: beside('before'),
  ReplaceAll: replacing('replaceAll'),
  ReplaceFirst: replacing('replaceFirst'),
  StartsWith: taking(sought, ({ string }) => onText((value) => value.startsWith(string), false)),
  EndsWith: taking(sought, ({ string }) => onText((value) => value.endsWith(string), false)),
  IndexOf: taking(sought, ({ string }) => onText((value) => BigInt(value.indexOf(string)), -1n)),
  LastIndexOf: taking(sought, ({ string }) => onText((value) => BigInt(value.lastIndexOf(string)), -1n)),
  Length: plain(onText((value) => BigInt(value.length), -1n)),
  Equals: taking({ value: z.string().nullish() }, ({ value = null }) => each((given) => asText(given) === value)),
  IsNull: plain(each((value) => value === null)),
  GenerateUUID: plain(each(() => randomUUID())),
  AbsoluteValue: plain(onNumber((value) => (value < 0 ? -value : value))),
  Ceiling: plain(rounding(Math.ceil)),
  Floor: plain(rounding(Math.floor)),
  Round: plain(rounding(Math.round)),
  Add: folding(sum, 0n),
  Subtract: folding(exactly((left, right) => left - right)),
  Multiply: folding(
    exactly((left, right) => left * right),
    1n,
  ),
  Divide: folding((left, right) => Number(left) / Number(right)),
  Maximum: extreme((candidate, best) => candidate > best),
  Minimum: extreme((candidate, best) => candidate < best),
  Average: plain(join((values) => (values.length > 0 ? Number(folded(values, sum, 0n)) / values.length : null))),
  Count: plain(join((values) => BigInt(values.length))),
  Contains: taking({ value: z.string().nullish() }, ({ value = null }) =>
    join((values) => values.some((given) => asText(given) === value)),
  ),
  ItemAt: taking({ index: optional(count) }, ({ index = 0 }) =>
    join((values) => {
      if (index >= values.length) throw new Error(`there is no item ${index} among ${values.length}`);
      return values[index] as Datum;
    }),
  ),
  Format: taking({ template: z.string() }, ({ template }) => formatting(template)),
  Concatenate: taking({ delimiter: text, delimitingEmptyValues: flag }, ({ delimiter = '', delimitingEmptyValues }) =>
    join((values) =>
      values
        .map((value) => asText(value) ?? '')
        .filter((value, place) => value !== '' || place === 0 || delimitingEmptyValues !== false)
        .join(delimiter),
    ),
  ),
  Split: taking({ delimiter: z.string().min(1), collapseRepeatingDelimiters: flag }, (settings) => ({
    kind: 'split',
    apply: (value) =>
      value === null ? [] : parts(textOfDatum(value), settings.delimiter, settings.collapseRepeatingDelimiters),
  })),
  Repeat: taking({ count }, (settings) => ({
    kind: 'split',
    apply: (value) => Array(settings.count).fill(asText(value)),
  })),
};
