import { Refusal } from '../../../message/index.ts';
import type { Form } from '../../message.ts';
import { textOf } from '../text.ts';
import { parseUnambiguous } from './exact.ts';
import { quoteBigNumbers } from './numbers.ts';

export interface Parsed {
  readonly value: unknown;
  /** The first number that a double would change, and the value with all such numbers as strings. */
  readonly big?: { readonly first: string; readonly value: unknown };
}

const MAYBE_RESERVED = /_jsonata_|\\u00[5-7]/;

/** JSONata would take an object with such a key for a function, and find none of its members. */
function refuseReserved(key: string, value: unknown): unknown {
  if (!/^_jsonata_(function|lambda)$/.test(key)) return value;
  throw new Refusal('not-supported', `The key ${key} is reserved by JSONata; rename it`);
}

export const jsonForm: Form<Parsed> = {
  read(message) {
    const text = textOf(message);
    const value = parseUnambiguous(text);
    if (MAYBE_RESERVED.test(text)) JSON.parse(text, refuseReserved);
    const quoted = quoteBigNumbers(text);
    return quoted ? { value, big: { first: quoted.first, value: JSON.parse(quoted.text) } } : { value };
  },
};

/** For a step that writes the value out again, where a number must not change unnoticed. */
export function unchanged({ value, big }: Parsed, bigNumbersAsText: boolean): unknown {
  if (!big) return value;
  if (bigNumbersAsText) return big.value;
  const remedy = 'set bigNumbers: text to read such numbers as strings';
  throw new Refusal('not-supported', `The number ${big.first.slice(0, 40)} would lose digits; ${remedy}`);
}
