import jsonata from 'jsonata';
import type { Message } from '../../message.ts';
import { type Expression, next, type Step } from '../../step.ts';
import { partsOf } from '../parts.ts';
import { Pattern } from '../pattern.ts';
import { JSON_TYPE, propertiesOf, withText } from '../text.ts';
import { jsonForm, unchanged } from './form.ts';
import { quoteBigNumbers } from './numbers.ts';

type Evaluate = (message: Message) => Promise<unknown>;

/** JSONata constructs its engine each time that it comes to a pattern. */
const compiled = new WeakMap<RegExp, Pattern>();

class LinearEngine {
  lastIndex = 0;
  readonly #pattern: Pattern;

  constructor(literal: RegExp) {
    this.#pattern = compiled.get(literal) ?? new Pattern(literal.source, literal.flags);
    compiled.set(literal, this.#pattern);
  }

  exec(text: string): ReturnType<Pattern['exec']> {
    const match = this.#pattern.exec(text, this.lastIndex);
    if (match) this.lastIndex = match.index + (match[0] as string).length;
    return match;
  }
}

/** A pattern that RE2 lacks refuses the flow, and so does a whole number that would stand for its neighbour. */
function checkLiterals(node: unknown, source: string, seen = new Set<unknown>()): void {
  if (node instanceof RegExp) new LinearEngine(node);
  else if (typeof node === 'object' && node !== null && !seen.has(node)) {
    seen.add(node);
    const { type, value, position } = node as jsonata.ExprNode;
    if (type === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      const big = quoteBigNumbers(/(?<![\d.])\d+$/.exec(source.slice(0, position))?.[0] ?? '');
      if (big)
        throw new Error(`the number ${big.first} would lose digits; put it in quotes, as a body's is read as text`);
    }
    for (const child of Object.values(node)) checkLiterals(child, source, seen);
  }
}

function explained(error: unknown): Error {
  const { message, position, code } = error as Partial<jsonata.JsonataError>;
  return new Error(code ? `JSONata ${code}${position ? ` at position ${position}` : ''}: ${message}` : message);
}

function compile(source: string, bigNumbersAsText: boolean): Evaluate {
  let expression: jsonata.Expression;
  try {
    expression = jsonata(source, { RegexEngine: LinearEngine as unknown as RegExpConstructor });
  } catch (error) {
    throw explained(error);
  }
  checkLiterals(expression.ast(), source);
  const readsProperties = source.includes('$properties');
  return (message) => {
    const bindings = readsProperties ? { properties: propertiesOf(message) } : undefined;
    return expression.evaluate(unchanged(message.form(jsonForm), bigNumbersAsText), bindings).catch((error) => {
      throw explained(error);
    });
  };
}

function written(value: unknown): string {
  if (value === undefined) throw new Error('the JSONata expression gave no value');
  return JSON.stringify(value, (key, item) => {
    const isFunction = typeof item === 'function' || item?._jsonata_lambda || item?._jsonata_function;
    if (!isFunction && (typeof item !== 'number' || Number.isFinite(item))) return item;
    throw new Error(`the JSONata expression gave ${isFunction ? 'a function' : item} for "${key}", which JSON lacks`);
  });
}

/** As JSONata's `$boolean`. */
function isTrue(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isTrue);
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

export function jsonataExpression(source: string): Expression {
  const evaluate = compile(source, true);
  return {
    test: async (message) => isTrue(await evaluate(message)),
    async value(message) {
      const value = (await evaluate(message)) ?? undefined;
      return value === undefined || typeof value === 'string' ? value : written(value);
    },
  };
}

export function transformJson(source: string, bigNumbersAsText: boolean): Step {
  const evaluate = compile(source, bigNumbersAsText);
  return async (message) => next(withText(message, written(await evaluate(message)), JSON_TYPE));
}

export function splitJson(source: string, bigNumbersAsText: boolean): Step {
  const evaluate = compile(source, bigNumbersAsText);
  return async (message) => partsOf(message, [(await evaluate(message)) ?? []].flat().map(written), JSON_TYPE);
}
