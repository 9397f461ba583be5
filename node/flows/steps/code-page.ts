import { next, type Step } from '../step.ts';
import { charset } from './charsets.ts';
import { DECLARATION, mediaTypeOf, redeclared, textOf, XML } from './text.ts';

/** Gives bytes, as a string has no code page. `from` is for data whose content type names no charset. */
export function recode(to: string, from: string | undefined): Step {
  const target = charset(to);
  const assumed = from === undefined ? undefined : charset(from);
  return (message) => {
    const text = textOf(message, assumed);
    const isDeclared = DECLARATION.test(text);
    const mediaType = mediaTypeOf(message) ?? (isDeclared ? XML : 'text/plain');
    const declaration = !isDeclared && /[/+]xml$/i.test(mediaType) ? '<?xml version="1.0"?>' : '';
    const bytes = target.encode(redeclared(declaration + text, target));
    return next(message.withBody({ kind: 'bytes', bytes }, `${mediaType}; charset=${target.name}`));
  };
}
