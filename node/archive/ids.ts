import { idFromJms, isTyped, jmsCorrelationId, jmsMessageId, type Value } from '../message/index.ts';
import { hashId } from '../store/index.ts';

/** A sender's own id as text: a string as it is, a number or UUID as usual, and bytes in hex. */
export function idText(id: Value): string | undefined {
  if (typeof id === 'string') return id;
  if (Buffer.isBuffer(id)) return id.toString('hex').toUpperCase();
  return isTyped(id) && typeof id.value !== 'object' ? String(id.value) : undefined;
}

/** An id is found by its text, and by what JMS shows for it. */
export function isId(id: Value, text: string): boolean {
  const hasCase = typeof id === 'string';
  const spellings = [idText(id), jmsMessageId(id), jmsCorrelationId(id)];
  return spellings.some((each) => (hasCase ? each === text : each?.toUpperCase() === text.toUpperCase()));
}

/** Of all the ids that the text may stand for. */
export function hashesOf(text: string): number[] {
  const bare = idText(idFromJms(text)) ?? text;
  const hex = bare.replaceAll('-', '');
  const spellings = [Buffer.from(text), Buffer.from(bare)];
  if (/^([\da-f]{2})+$/i.test(hex)) spellings.push(Buffer.from(hex, 'hex'));
  if (/^\d{1,20}$/.test(bare)) spellings.push(Buffer.from(BigInt(bare).toString(16).padStart(18, '0'), 'hex'));
  return [...new Set(spellings.map((bytes) => hashId(bytes)))];
}
