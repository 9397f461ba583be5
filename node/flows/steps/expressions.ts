import { z } from 'zod';
import type { ExpressionKind } from '../step.ts';
import { textOf } from './text.ts';

const filled = z.string().min(1);

const xpath: ExpressionKind<string> = {
  name: 'xpath',
  schema: filled,
  place: 'sandbox',
  compile: async (source, context) => (await import('./xml/index.ts')).xpathExpression(source, context),
};

const jsonata: ExpressionKind<string> = {
  name: 'jsonata',
  schema: filled,
  place: 'sandbox',
  compile: async (source) => (await import('./json/jsonata.ts')).jsonataExpression(source),
};

const pattern: ExpressionKind<string> = {
  name: 'pattern',
  schema: filled,
  place: 'sandbox',
  async compile(source) {
    const compiled = new (await import('./pattern.ts')).Pattern(source);
    return { test: (message) => compiled.test(textOf(message)), value: (message) => compiled.value(textOf(message)) };
  },
};

export const BODY_EXPRESSIONS: readonly ExpressionKind[] = [xpath, jsonata, pattern];
