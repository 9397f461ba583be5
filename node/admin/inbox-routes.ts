import { z } from 'zod';
import { ACCEPTED, Batches, type Queue, type Reading, type Taken } from '../broker/index.ts';
import { addressKey, jmsCorrelationId, readHead } from '../message/index.ts';
import { section } from '../notation/shapes.ts';
import { ApiError } from './errors.ts';
import { contentOf, cursorOf, download, envelopeOf, messageSchema, place } from './messages.ts';
import { limitUpTo, next } from './paging.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const letterSchema = messageSchema
  .extend({
    queuedAt: z.iso.datetime().optional(),
    replyCorrelationId: z.string().optional().describe('What a reply is to give as its `correlationId`'),
  })
  .meta({ id: 'InboxMessage' });

const one = {
  access: ['subscriber'],
  params: section({ id: z.string() }),
  query: section({ to: z.string().optional().describe('Tells apart the copies for several of its own addresses') }),
} as const;

type OneRequest = ApiRequest<z.output<typeof one.params>, z.output<typeof one.query>>;

/** They read as a recipient does, so they show nothing that is scheduled, held or paused. */
export const inboxRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/inbox',
    summary: "Browse the messages that wait in one's own queue, in the order of their delivery. Nothing changes",
    access: ['subscriber'],
    query: section({ limit: limitUpTo(100, 20), cursor: place.optional() }),
    answer: z.strictObject({
      items: z.array(letterSchema),
      next,
      total: z.int().describe('With those that are scheduled, or out at a consumer'),
      consumers: z.int(),
      stopped: z.enum(['held', 'paused']).optional().describe('Why nothing is shown'),
    }),
    async handle(request) {
      const { limit, cursor: after } = request.query;
      const queue = queueOf(request);
      const found = await read(request, { browse: true, after }, limit + 1);
      const page = found.slice(0, limit);
      return {
        items: await Promise.all(page.map((taken) => letterOf(request, taken))),
        next: found.length > limit ? cursorOf(page.at(-1)) : undefined,
        total: queue.stored.messages,
        consumers: queue.consumers.filter(({ meter }) => meter).length,
        stopped: stopOf(queue),
      };
    },
  }),
  route({
    ...one,
    method: 'GET',
    path: '/api/inbox/{id}',
    summary: "Read a message in one's own queue. It stays there",
    answer: letterSchema,
    handle: async (request) => letterOf(request, await find(request, { browse: true })),
  }),
  route({
    ...one,
    method: 'GET',
    path: '/api/inbox/{id}/body',
    summary: "Download the body of a message in one's own queue. It stays there",
    rawAnswer: ['application/octet-stream'],
    handle: async (request) => download(request.broker, await find(request, { browse: true })),
  }),
  route({
    ...one,
    method: 'DELETE',
    path: '/api/inbox/{id}',
    summary: "Acknowledge a message in one's own queue, which removes it and makes it delivered",
    async handle(request) {
      const { broker } = request;
      await find(request, { protocol: 'rest' });
      await broker.store.guard(broker.settled());
    },
  }),
];

function queueOf({ broker, actor }: ApiRequest): Queue {
  return broker.queue('subscriber', addressKey(actor.name));
}

function stopOf({ held, paused }: Queue): 'held' | 'paused' | undefined {
  return held ? 'held' : paused ? 'paused' : undefined;
}

/** Unless it browses, it acknowledges what it gives. */
async function read(request: ApiRequest, reading: Reading, count: number): Promise<Taken[]> {
  const batches = new Batches(queueOf(request), reading);
  const found: Taken[] = [];
  try {
    while (found.length < count) {
      const batch = await request.broker.store.guard(batches.next(false, count - found.length));
      if (batch.length === 0) break;
      if (!reading.browse) for (const { delivery } of batch) batches.consumer.settle(delivery, ACCEPTED);
      found.push(...batch);
    }
  } finally {
    batches.consumer.close(false);
  }
  return found;
}

async function find(request: OneRequest, reading: Reading): Promise<Taken> {
  const { params, query, actor } = request;
  const filter: Reading['filter'] = ({ label, counter, to }) =>
    label.id(counter) === params.id && (query.to ?? to) === to;
  const [taken] = await read(request, { ...reading, filter }, 1);
  if (taken) return taken;
  const stop = stopOf(queueOf(request));
  if (stop) throw new ApiError(409, `The queue of ${actor.name} is ${stop}; an operator can release it`);
  throw new ApiError(404, `No such message waits for ${actor.name}; it may be acknowledged, or out at a consumer`);
}

async function letterOf({ broker }: ApiRequest, taken: Taken): Promise<z.input<typeof letterSchema>> {
  const { page, queuedAfterMs } = taken.delivery.entry;
  const { correlationId, messageId } = readHead(taken.content);
  return {
    ...envelopeOf(taken),
    queuedAt: page?.queuedAt ? new Date(page.queuedAt + queuedAfterMs).toISOString() : undefined,
    replyCorrelationId: jmsCorrelationId(correlationId ?? messageId),
    content: await contentOf(broker, taken),
  };
}
