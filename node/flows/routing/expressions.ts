import { z } from 'zod';
import { isTyped, parseSelector, SELECTOR_WORK_MAX, type Selector, type Value } from '../../message/index.ts';
import { scalar } from '../../notation/shapes.ts';
import type { Message } from '../message.ts';
import type { ExpressionKind } from '../step.ts';

export const selectorText = scalar((text) => {
  if (parseSelector(text)) return text;
  throw new Error('it is blank; write a condition, or leave it out');
}, 'string');

export const selector: ExpressionKind<string> = {
  name: 'selector',
  schema: selectorText,
  place: 'any',
  compile(text) {
    const parsed = parseSelector(text) as Selector;
    const test = (message: Message): boolean => {
      if (parsed.work(message.headBytes) <= SELECTOR_WORK_MAX) return parsed.matches(message.head, 0);
      throw new Error('the properties are too long for this selector');
    };
    return { test, value: (message) => String(test(message)) };
  },
};

/** As a condition, it holds if the message has the property. */
export const property: ExpressionKind<string> = {
  name: 'property',
  schema: z.string().min(1, 'name a property'),
  place: 'any',
  compile: (name) => ({
    test: ({ head }) => (head.properties.get(name) ?? null) !== null,
    value: ({ head }) => textOf(head.properties.get(name)),
  }),
};

export function textOf(value: Value | undefined): string | undefined {
  const plain = isTyped(value) ? value.value : value;
  return plain === undefined || typeof plain === 'object' ? undefined : String(plain);
}
