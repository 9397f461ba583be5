import { type Address, parseAddress, parseRecipient } from '../../message/index.ts';

/** A copy's recipients travel in its head, so more than this much of them takes a further copy. */
const TEXT_LENGTH_MAX = 2 ** 18;

/**
 * Recipients that were re-addressed by the same group, alias or node. Between nodes a list is written as
 * `A,B;GROUP=C,D`, so that one copy can serve those that the sender named and the members of any number of groups.
 */
export interface Section {
  readonly via: string | undefined;
  readonly recipients: readonly Address[];
}

/** Throws a refusal if the text holds a bad address. */
export function readSections(text: string): Section[] {
  return text.split(';').map((part) => {
    const mark = part.indexOf('=');
    return {
      via: mark < 0 ? undefined : parseAddress(part.slice(0, mark)).text,
      recipients: part
        .slice(mark + 1)
        .split(',')
        .map((recipient) => parseRecipient(recipient.trim())),
    };
  });
}

/** One text, or several if that would be too long. */
export function writeSections(sections: readonly Section[]): string[] {
  const texts = [''];
  for (const { via, recipients } of sections) {
    for (const [index, { text }] of recipients.entries()) {
      if ((texts.at(-1) as string).length > TEXT_LENGTH_MAX) texts.push('');
      const before = texts.pop() as string;
      const opening = `${before && ';'}${via === undefined ? '' : `${via}=`}`;
      texts.push(`${before}${before && index > 0 ? ',' : opening}${text}`);
    }
  }
  return texts;
}
