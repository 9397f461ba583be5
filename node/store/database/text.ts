import { Refusal } from '../../message/index.ts';

const KEY_BYTES_MAX = 2400;

/** A key that an index refuses would fail every later checkpoint, so it must not reach the log. */
export function checkKey(text: string): void {
  if (text.includes('\0') || Buffer.byteLength(text) > KEY_BYTES_MAX) {
    throw new Refusal('too-large', `A stored name may take ${KEY_BYTES_MAX} bytes, none of them zero`);
  }
}

/** PostgreSQL's text cannot hold a zero byte. */
export function storable(text: string): string {
  return text.replaceAll('\0', '\uFFFD');
}

/** The private cluster has the locale C, in which PostgreSQL knows the cases of Latin letters only. */
export function anyCase(text: string): string {
  const spellings = (letter: string): string[] => [...new Set([letter, letter.toLowerCase(), letter.toUpperCase()])];
  return [...storable(text)].map((letter) => `(?:${spellings(letter).map(escaped).join('|')})`).join('');
}

export function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
