import type { Message } from '../message.ts';
import { next, type Results, type Step } from '../step.ts';
import { UTF8 } from './charsets.ts';
import { dataOf, mediaTypeOf, redeclared, textOf, withText } from './text.ts';

/** As `RESULTS_MAX` of a flow, but known before any message is made. */
const PARTS_MAX = 10_000;

/** Each part has the original's properties, and its place among the parts. */
export function partsOf(message: Message, texts: readonly string[], mediaType: string): Results {
  if (texts.length === 0) throw new Error('it found no part to split off; put a filter before it if that may happen');
  if (texts.length > PARTS_MAX) throw new Error(`it found ${texts.length} parts, and ${PARTS_MAX} are allowed`);
  return texts.map((text, index) =>
    next(
      withText(message, text, mediaType).withProperties([
        ['splitIndex', { type: 'int', value: index }],
        ['splitCount', { type: 'int', value: texts.length }],
      ]),
    ),
  );
}

export const splitLines: Step = (message) => {
  const lines = textOf(message).split(/\r\n?|\n/);
  const filled = lines.filter((line) => line !== '');
  const written = dataOf(message) ? filled.map((line) => redeclared(line, UTF8)) : filled;
  return partsOf(message, written, mediaTypeOf(message) ?? 'text/plain');
};
