import { type Body, textDecoderFor } from './body.ts';
import type { CodePage } from './code-pages.ts';
import { Refusal } from './refusal.ts';

const CONTROL = /[^\P{Cc}\t\n\f\r]/u;

/** A JMS bytes message stays bytes whatever its content type says, and flows make those too. */
function textIn(bytes: Buffer, contentType: string | undefined): string | undefined {
  try {
    const text = textDecoderFor(contentType).decode(bytes);
    return CONTROL.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

/**
 * A body for a peer that reads only text, without a byte order mark. A file that is sent as it is has no content type
 * to say that it is text, so plain UTF-8 counts. `need` starts the refusal of anything else.
 */
export function plainText(body: Body, contentType: string | undefined, need: string): string {
  const text =
    body.kind === 'text' ? (body.text ?? '') : body.kind === 'bytes' ? textIn(body.bytes, contentType) : undefined;
  if (text !== undefined) return text.replace(/^\ufeff/, '');
  const remedy = 'send a string, plain text in UTF-8, or data with a content type such as text/plain;charset=cp866';
  throw new Refusal('not-supported', `${need}, and this body is of the kind "${body.kind}"; ${remedy}`);
}

/** For the node's own words: a notice about a character that the code page lacks has to name it all the same. */
export function spelledOut(text: string, page: CodePage): string {
  return text.replace(/[^\w .,:]/gu, (character) => {
    try {
      page.encode(character);
      return character;
    } catch {
      return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
    }
  });
}
