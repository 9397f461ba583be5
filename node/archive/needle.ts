import { isUtf8 } from 'node:buffer';
import {
  CCSIDS,
  Code,
  type CodePage,
  type Content,
  codePage,
  Decoder,
  Descriptor,
  joinSections,
  readHead,
  unlessRefused,
} from '../message/index.ts';

export const TEXT_LENGTH_MAX = 255;

const UTF8 = 1208;
const UTF16 = 1200;
/** No character takes more in any code page. */
const CHARACTER_BYTES_MAX = 4;

/** A text to find in bodies, in any case and in any code page, without decoding them. */
export class Needle {
  private readonly sources = new Map<number, string>();
  private readonly patterns = new Map<string, RegExp>();
  private readonly anywhere: RegExp;
  private readonly overlap: number;

  constructor(text: string) {
    for (const ccsid of CCSIDS) this.sources.set(ccsid, sourceIn(codePage(ccsid), text));
    this.anywhere = this.patternIn(CCSIDS);
    this.overlap = text.length * CHARACTER_BYTES_MAX;
  }

  /** For a content without a blob. */
  isIn(content: Content): boolean {
    const whole = content.split ? joinSections(content) : content;
    if (!this.anywhere.test(whole.sections.toString('latin1', whole.bodyAt))) return false;
    const input = new Decoder(whole.sections, whole.bodyAt);
    while (input.descriptor() === Descriptor.footer && input.skip().at < input.end);
    const code = input.at < input.end ? input.next() : Code.null;
    const bytes = input.raw(code === Code.described ? input.end - input.at : input.width(code));
    const isData = code === Code.binary8 || code === Code.binary32;
    return this.patternIn(isData ? pagesOf(content, bytes) : [UTF8]).test(bytes.toString('latin1'));
  }

  /** For the parts of a large body, which is `data` or else a value. */
  async isAcross(content: Content, isData: boolean, parts: AsyncIterable<Buffer>): Promise<boolean> {
    const pattern = this.patternIn(isData ? pagesOf(content) : [UTF8]);
    let tail = '';
    for await (const part of parts) {
      const text = tail + part.toString('latin1');
      if (pattern.test(text)) return true;
      tail = text.slice(-this.overlap);
    }
    return false;
  }

  private patternIn(ccsids: readonly number[]): RegExp {
    const sources = (): string[] => [...new Set(ccsids.map((ccsid) => this.sources.get(ccsid) as string))];
    const pattern = this.patterns.get(String(ccsids)) ?? new RegExp(sources().join('|'));
    this.patterns.set(String(ccsids), pattern);
    return pattern;
  }
}

/** The letters of one code page are other letters of the next, so the fewer are tried, the fewer false hits. */
function pagesOf(content: Content, bytes?: Buffer): readonly number[] {
  const charset = /;\s*charset="?([^\s";]+)/i.exec(readHead(content).contentType ?? '')?.[1] ?? '';
  const stated = /^utf-?8$/i.test(charset)
    ? [UTF8]
    : CCSIDS.filter((ccsid) => ccsid === Number(/\d+$/.exec(charset)?.[0]));
  if (stated.length > 0) return stated;
  return bytes && isUtf8(bytes) ? [UTF8, UTF16] : CCSIDS;
}

/** Over bytes read as Latin-1. It matches nothing if the page lacks a character. */
function sourceIn(page: CodePage, text: string): string {
  const characters = [...text].map((character) => {
    const cases = [character, character.toLowerCase(), character.toUpperCase()].filter(
      (each) => each.length === character.length,
    );
    const spellings = [...new Set(cases)].flatMap(
      (each) => unlessRefused(() => page.encode(each).toString('hex')) ?? [],
    );
    const escaped = spellings.map((hex) => hex.replace(/../g, '\\x$&'));
    return spellings.every((hex) => hex.length === 2) ? `[${escaped.join('')}]` : `(?:${escaped.join('|')})`;
  });
  return characters.includes('[]') ? '[]' : characters.join('');
}
