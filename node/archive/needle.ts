import { isUtf8 } from 'node:buffer';
import {
  CCSIDS,
  Code,
  type Content,
  charsetIn,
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
const KOI8_R = new TextDecoder('koi8-r').decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));

/** A CCSID, or one of `NAMED_PAGES`. */
type Page = number | string;
/** Gives nothing if the page lacks the character. */
type Speller = (character: string) => Buffer | undefined;

/** The node converts neither, and searches in them only a body whose content type names one. */
const NAMED_PAGES = new Map<string, Speller>([
  ['koi8-r', (character) => (KOI8_R.includes(character) ? Buffer.of(KOI8_R.indexOf(character)) : undefined)],
  ['utf-16le', (character) => Buffer.from(character, 'utf16le')],
]);

/** A text to find in bodies, in any case and in any code page, without decoding them. */
export class Needle {
  private readonly sources = new Map<Page, string>();
  private readonly patterns = new Map<string, RegExp>();
  private readonly anywhere: RegExp;
  private readonly overlap: number;

  constructor(text: string) {
    for (const ccsid of CCSIDS) {
      const spell: Speller = (character) => unlessRefused(() => codePage(ccsid).encode(character));
      this.sources.set(ccsid, sourceIn(spell, text));
    }
    for (const [name, spell] of NAMED_PAGES) this.sources.set(name, sourceIn(spell, text));
    this.anywhere = this.patternIn([...this.sources.keys()]);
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

  private patternIn(pages: readonly Page[]): RegExp {
    const sources = (): string[] => [...new Set(pages.map((page) => this.sources.get(page) as string))];
    const pattern = this.patterns.get(String(pages)) ?? new RegExp(sources().join('|'));
    this.patterns.set(String(pages), pattern);
    return pattern;
  }
}

/** The letters of one code page are other letters of the next, so the fewer are tried, the fewer false hits. */
function pagesOf(content: Content, bytes?: Buffer): readonly Page[] {
  const charset = charsetIn(readHead(content).contentType)?.toLowerCase() ?? '';
  if (NAMED_PAGES.has(charset)) return [charset];
  const stated = /^utf-?8$/.test(charset)
    ? [UTF8]
    : CCSIDS.filter((ccsid) => ccsid === Number(/\d+$/.exec(charset)?.[0]));
  if (stated.length > 0) return stated;
  return bytes && isUtf8(bytes) ? [UTF8, UTF16] : CCSIDS;
}

/** Over bytes read as Latin-1. It matches nothing if the page lacks a character. */
function sourceIn(spell: Speller, text: string): string {
  const characters = [...text].map((character) => {
    const cases = [character, character.toLowerCase(), character.toUpperCase()].filter(
      (each) => each.length === character.length,
    );
    const spellings = [...new Set(cases)].flatMap((each) => spell(each)?.toString('hex') ?? []);
    const escaped = spellings.map((hex) => hex.replace(/../g, '\\x$&'));
    return spellings.every((hex) => hex.length === 2) ? `[${escaped.join('')}]` : `(?:${escaped.join('|')})`;
  });
  return characters.includes('[]') ? '[]' : characters.join('');
}
