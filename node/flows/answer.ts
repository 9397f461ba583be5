import { type Broker, firstLabel, isAlert, NOTICE, ownReplyAddress, type Taken } from '../broker/index.ts';
import { type Content, Draft, encodeMessage, readBody, readHead, unlessRefused } from '../message/index.ts';
import type { Failure } from './ending.ts';

const SNIFFED_BYTES = 64;

const FORMATS = {
  xml: {
    contentType: 'application/xml; charset=utf-8',
    write: (fields: Record<string, string>): string =>
      `<fault>${Object.entries(fields)
        .map(([name, text]) => `<${name}>${escaped(text)}</${name}>`)
        .join('')}</fault>`,
  },
  json: {
    contentType: 'application/json',
    write: (fields: Record<string, string>): string => JSON.stringify({ fault: fields }),
  },
  text: {
    contentType: 'text/plain; charset=utf-8',
    write: ({ id, flow, step, cause }: Record<string, string>): string =>
      `Message ${id}: the flow ${flow} failed at step ${step}: ${cause}`,
  },
};

/** Tells the sender of a fault. It is the notice, in the request's format, and so causes no other. */
export function answer(broker: Broker, flow: string, { delivery: { entry }, content }: Taken, failure: Failure): void {
  const { fields } = entry.label;
  if (fields.notice || fields.replay || isAlert(entry.label)) return;
  const { step, code, cause, reason, fullReason } = failure;
  const head = readHead(content);
  const id = entry.label.sentId(entry.counter);
  const body = content.blob ? undefined : unlessRefused(() => readBody(content, head));
  const start = body?.kind === 'text' ? body.text?.slice(0, SNIFFED_BYTES) : startOf(content);
  const { contentType, write } = FORMATS[formatOf(head.contentType ?? '', start ?? '')];
  const text = write({ id, flow, step, code, cause });
  const reply = encodeMessage(
    { correlationId: head.correlationId ?? head.messageId, contentType, priority: head.priority },
    body?.kind === 'bytes' ? { kind: 'bytes', bytes: Buffer.from(text) } : { kind: 'text', text },
  );
  const label = firstLabel(broker, { notice: 'undeliverable', ref: id, reason, fullReason, mq: fields.mq });
  const replyTo = fields.replyBarred ? undefined : head.replyTo;
  // A notice passes every limit and right, so it goes only where the sender itself reads.
  const to = (replyTo && ownReplyAddress(broker.directory, fields.from, replyTo)) || fields.from;
  broker.router.accept(label, broker.nextCounter(), to, Draft.parse(reply).content, { outlook: NOTICE });
}

/** What follows the section's descriptor, its format code and its length. */
function startOf({ sections, bodyAt }: Content): string {
  const isShort = (sections[bodyAt + 3] ?? 0) < 0xb0;
  const start = bodyAt + (isShort ? 5 : 8);
  return sections.toString('utf8', start, start + SNIFFED_BYTES);
}

function formatOf(contentType: string, start: string): keyof typeof FORMATS {
  const stated = /[/+](xml|json)\s*(;|$)/i.exec(contentType)?.[1];
  if (stated) return stated.toLowerCase() as 'xml' | 'json';
  const first = start.trimStart()[0];
  return first === '<' ? 'xml' : first === '{' || first === '[' ? 'json' : 'text';
}

function escaped(text: string): string {
  return text
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd');
}
