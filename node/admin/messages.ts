import { z } from 'zod';
import { type Broker, LargeBody, type Place, type Taken } from '../broker/index.ts';
import { readBody, readHead, type Value } from '../message/index.ts';
import { scalar } from '../notation/shapes.ts';
import { formatValue, Presenter, type Shown } from '../rest/index.ts';
import { Reply } from './route.ts';

/** A larger body is left out of a page, and can be downloaded. */
const BODY_SHOWN_BYTES_MAX = 2 ** 16;

const text = z.string().optional();
const time = z.iso.datetime().optional();

export const messageSchema = z
  .strictObject({
    id: z.string(),
    from: z.string(),
    to: z.string(),
    via: text,
    path: z.array(z.string()),
    type: text,
    notice: text,
    reason: text.describe('Why it is a dead letter, or what a notice says'),
    queue: text.describe('The kind and the name of the queue that a dead letter left'),
    priority: z.int(),
    bytes: z.int(),
    deliveries: z.int(),
    expiresAt: time,
    deliverAt: time,
    content: z
      .strictObject({
        reason: text.describe("A flow's fault with its cause, which may quote the message"),
        messageId: text,
        correlationId: text,
        replyTo: text,
        contentType: text,
        groupId: text,
        properties: z.array(z.strictObject({ name: z.string(), type: z.string(), text: z.string() })),
        body: z
          .strictObject({ kind: z.string(), text: text.describe('For a map, a stream or a value: JSON'), base64: text })
          .optional()
          .describe(`Absent above ${BODY_SHOWN_BYTES_MAX} bytes`),
      })
      .optional()
      .describe('Only with the right to read bodies'),
  })
  .meta({ id: 'Message' });

export const place = scalar((text): Place => {
  const [, lane, seq] = /^(\d{1,2})-(\d{1,15})$/.exec(text) ?? [];
  if (lane === undefined) throw new Error('give the "next" of the page before');
  return { lane: Number(lane), seq: Number(seq) };
}, 'string');

export function cursorOf(last: Taken | undefined): string | undefined {
  return last && `${last.delivery.entry.lane.number}-${last.delivery.entry.seq}`;
}

type Message = z.input<typeof messageSchema>;

/** One for each activation, so that large bodies that must be converted take turns. */
const presenters = new WeakMap<Broker, Presenter>();

export function envelopeOf({ delivery: { entry }, content }: Taken): Message {
  const { from, via, path, type, notice, reason, queue } = entry.label.fields;
  return {
    id: entry.label.id(entry.counter),
    from,
    to: entry.to,
    via,
    path: [...path],
    type,
    notice,
    reason,
    queue,
    priority: content.priority,
    bytes: content.bytes,
    deliveries: entry.deliveries,
    expiresAt: timeOf(content.expiresAt),
    deliverAt: timeOf(content.deliverAt),
  };
}

export async function contentOf(broker: Broker, taken: Shown): Promise<Message['content']> {
  const { content } = taken;
  const head = readHead(content);
  const shown = (value: Value): string | undefined => (value === null ? undefined : formatValue(value).text);
  const fields = {
    reason: taken.delivery.entry.label.fields.fullReason,
    messageId: shown(head.messageId),
    correlationId: shown(head.correlationId),
    replyTo: head.replyTo,
    contentType: head.contentType,
    groupId: head.groupId,
    properties: [...head.properties].map(([name, value]) => ({ name, ...formatValue(value) })),
  };
  if (content.blob || content.bytes - content.bodyAt > BODY_SHOWN_BYTES_MAX) return fields;
  const body = readBody(content, head);
  const { kind } = body;
  if (kind === 'none') return { ...fields, body: { kind } };
  if (kind === 'text') return { ...fields, body: { kind, text: body.text ?? undefined } };
  const bytes = (await bytesOf(broker, taken)) as Buffer;
  return {
    ...fields,
    body: 'bytes' in body ? { kind, base64: bytes.toString('base64') } : { kind, text: bytes.toString() },
  };
}

/** Whatever type its sender gave it, a browser only saves it. */
export async function download(broker: Broker, taken: Shown): Promise<Reply> {
  return attachment(await bytesOf(broker, taken));
}

export function attachment(body: Reply['body'] | LargeBody): Reply {
  const headers = { 'Content-Type': 'application/octet-stream', 'Content-Disposition': 'attachment' };
  return new Reply(200, headers, body instanceof LargeBody ? body.chunks() : body);
}

/** As REST would deliver it. */
function bytesOf(broker: Broker, taken: Shown): Promise<Buffer | LargeBody> {
  const presenter = presenters.get(broker) ?? new Presenter(broker);
  presenters.set(broker, presenter);
  return broker.store.guard(presenter.present(taken, async ({ body }) => body));
}

/** A sender may set a time that no calendar has. */
function timeOf(milliseconds: number): string | undefined {
  return milliseconds > 0 ? new Date(Math.min(milliseconds, Date.UTC(9999, 11, 31))).toISOString() : undefined;
}
