import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type Account, LoginRefusal } from '../directory/index.ts';
import { listedSchema, searchMessages, subscriberSight } from '../journal/index.ts';
import { encodeMessage, idFromJms, type Value } from '../message/index.ts';
import { section } from '../notation/shapes.ts';
import { submit } from '../rest/index.ts';
import type { JournalPlace } from '../store/index.ts';
import { ApiError } from './errors.ts';
import { treeOf } from './neighbours.ts';
import { limitUpTo, next } from './paging.ts';
import { type ApiRequest, type Route, route } from './route.ts';

/** A body is held in memory here. REST streams larger ones. */
const BODY_BYTES_MAX = 16 * 2 ** 20;

const line = z.string().regex(/^\P{Cc}{1,255}$/u, 'use 1 to 255 characters, with no line break');

const sendQuery = section({
  to: z.string().min(1, 'name a recipient').describe('Addresses, groups, local names or broadcasts, with commas'),
  type: line.optional().describe('Its stmq_type'),
  replyTo: line.optional(),
  correlationId: line.optional().describe('As JMS shows it'),
  dedupId: line.optional().describe('Its stmq_dedup_id, which makes the request safe to repeat'),
  fileName: line.optional().describe('With it the body is bytes of any kind, and without it text in UTF-8'),
});

type SendRequest = ApiRequest<unknown, z.output<typeof sendQuery>>;

export const outboxRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/api/outbox',
    summary: 'Send the body as a text or a file. The answer comes when the message is stored',
    access: ['subscriber'],
    query: sendQuery,
    rawBody: ['text/plain', 'application/octet-stream'],
    bodyBytesMax: BODY_BYTES_MAX,
    answer: z.strictObject({
      id: z.string().optional().describe('Its stmq_id. A repeat has none'),
      duplicate: z.boolean(),
    }),
    statuses: [201],
    async handle(request) {
      const { broker, actor, query } = request;
      const login = broker.admission.admit(actor.account as Account);
      if (login instanceof LoginRefusal) throw new ApiError(403, login.message);
      login.meter = broker.meters.protocols.rest;
      try {
        const id = await broker.store.guard(submit({ login }, broker.arriveWhole(encode(request)), query.to));
        return { id, duplicate: id === undefined };
      } catch (error) {
        broker.countRefusal('rest');
        throw error;
      } finally {
        login.close();
      }
    },
  }),
  route({
    method: 'GET',
    path: '/api/outbox',
    summary: 'List what one has sent by any protocol, newest first, with its state in the whole tree',
    access: ['subscriber'],
    query: section({
      limit: limitUpTo(100, 20),
      cursor: z
        .string()
        .regex(/^\d{1,15}-\d{1,15}-\d{1,15}$/, 'give the "next" of the page before')
        .optional(),
    }),
    answer: z.strictObject({ items: z.array(listedSchema), next }),
    async handle({ node, active, actor, query: { limit, cursor } }) {
      const sight = subscriberSight(active.broker, actor.name);
      const before = cursor?.split('-').map(Number) as JournalPlace | undefined;
      const page = await searchMessages(treeOf(node, active), { from: actor.name, follow: true, limit, before }, sight);
      // Its branch also holds its sub-subscribers, whose messages to it are in its sight.
      return { items: page.items.filter(({ from }) => sight.owns?.(from)), next: page.next?.join('-') };
    },
  }),
];

function encode({ query, bytes, contentType }: SendRequest): Buffer {
  const { to, type, replyTo, correlationId, dedupId, fileName } = query;
  if (fileName === undefined && !isUtf8(bytes)) {
    throw new ApiError(400, 'The text is not UTF-8; give "fileName" to send it as it is');
  }
  const properties = Object.entries({ stmq_type: type, stmq_dedup_id: dedupId, file_name: fileName });
  const head = {
    messageId: `ID:${randomUUID()}`,
    to,
    replyTo,
    correlationId: correlationId === undefined ? null : idFromJms(correlationId),
    createdAt: Date.now(),
    // AMQP keeps it as a symbol, which is ASCII.
    contentType: fileName && contentType?.replace(/[^ -~]+/g, '_'),
    properties: new Map<string, Value>(properties.filter((pair): pair is [string, string] => pair[1] !== undefined)),
  };
  return encodeMessage(head, fileName === undefined ? { kind: 'text', text: String(bytes) } : { kind: 'bytes', bytes });
}
