import { hash, randomUUID } from 'node:crypto';
import {
  type Content,
  encodeMessage,
  plainText,
  readBody,
  readHead,
  spelledOut,
  telegramType,
} from '../node/message/index.ts';
import { DKOI, type FrameOf } from './frames.ts';

/** The byte 0x15, which some peers write for a line feed. */
const NEXT_LINE = '\x85';

/** A peer's own ids repeat, so a message-id has more after it. */
const MESSAGE_ID = /^ID:STDP:(.{12}):/s;
const processTag = randomUUID().slice(-12);
let messageCount = 0;

/** The AMQP form of a data frame: a text message whose subject, and so its `stmq_type`, is the telegram's code. */
export function toMessage({ id, body }: FrameOf<'data'>, subAddress: string | undefined): Buffer {
  const text = body.replaceAll(NEXT_LINE, '\n');
  const head = {
    messageId: `ID:STDP:${id}:${processTag}-${++messageCount}`,
    subject: telegramType(text),
    createdAt: Date.now(),
    properties: subAddress === undefined ? undefined : new Map([['stmq_from', subAddress]]),
  };
  return encodeMessage(head, { kind: 'text', text });
}

/** The text counts too, as ids follow a local clock, which may be set back. */
export function repeatIdOf({ from, to, id, body }: FrameOf<'data'>): string {
  return `STDP ${from}${to}${id} ${hash('sha256', body)}`;
}

/** The body of a data frame. The content must be whole. */
export function toBody(content: Content): Buffer {
  return DKOI.encode(readText(content));
}

/** A notice must get through whatever its reason quotes, and names the message by the id that the terminal gave it. */
export function toNoticeBody(content: Content): Buffer {
  const { correlationId } = readHead(content);
  const id = typeof correlationId === 'string' ? MESSAGE_ID.exec(correlationId)?.[1] : undefined;
  const text = `${id === undefined ? '' : `STDP ${id}: `}${readText(content)}`;
  return DKOI.encode(spelledOut(text, DKOI));
}

function readText(content: Content): string {
  const head = readHead(content);
  return plainText(readBody(content, head), head.contentType, 'STDP carries only text');
}
