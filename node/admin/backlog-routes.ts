import { z } from 'zod';
import type { Queue } from '../broker/index.ts';
import { flag, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { addressOfQueue, exists, type QueueName, queueNames, reachQueue } from './backlogs.ts';
import { ApiError } from './errors.ts';
import { pageOf } from './listing.ts';
import { listKeys, pageSchema } from './paging.ts';
import { type ApiRequest, type Route, route } from './route.ts';
import { QUEUE_KINDS, queueStatusSchema } from './status-routes.ts';

export const BACKLOG_PATH = '/api/backlogs/{kind}/{name}';
export const backlogParams = section({ kind: z.enum(QUEUE_KINDS), name: z.string() });

const backlog = queueStatusSchema
  .extend({
    address: z.string().describe('The address whose admins look after it'),
    paused: z.boolean(),
    held: z.boolean().describe('Whether the state of its address stops deliveries'),
    redirect: z.string().optional().describe('Where its new messages go instead'),
  })
  .meta({ id: 'Backlog' });

export const backlogRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/backlogs',
    summary: 'List the queues of every kind, with their depths',
    access: ['auditor'],
    query: section({
      ...listKeys,
      kind: z.enum(QUEUE_KINDS).optional(),
      waiting: flag.optional().describe('Only those that hold messages, or only those that do not'),
      sort: z.enum(['name', 'messages']).optional().describe('By messages, the deepest comes first'),
    }),
    answer: pageSchema(backlog),
    handle(request) {
      const { broker, query } = request;
      const authority = Authority.of(request);
      const depth = ({ kind, name }: QueueName): number => broker.queues.get(`${kind} ${name}`)?.stored.messages ?? 0;
      const rank = (queue: QueueName): string =>
        query.sort === 'messages' ? String(Number.MAX_SAFE_INTEGER - depth(queue)) : '';
      const page = pageOf(request, query, {
        name: 'backlogs',
        all: () => queueNames(broker),
        has: (queue) =>
          (query.kind ?? queue.kind) === queue.kind &&
          (query.waiting === undefined || query.waiting === depth(queue) > 0) &&
          exists(broker, queue) &&
          authority.over('auditor', addressOfQueue(broker, queue)),
        key: (queue) => `${rank(queue)}${queue.name} ${queue.kind}`,
        addresses: (queue) => [addressOfQueue(broker, queue)],
        texts: ({ name }) => [name],
      });
      return { ...page, items: page.items.map(({ kind, name }) => describe(request, broker.queue(kind, name))) };
    },
  }),
  route({
    method: 'GET',
    path: BACKLOG_PATH,
    summary: "Read one queue's depth and controls",
    access: ['auditor'],
    params: backlogParams,
    answer: backlog,
    handle: (request) => describe(request, reachQueue(request, 'auditor', request.params).queue),
  }),
  route({
    method: 'PATCH',
    path: BACKLOG_PATH,
    summary: 'Pause or resume its deliveries, or redirect its new messages',
    access: ['operator'],
    params: backlogParams,
    body: section({
      paused: z.boolean().optional(),
      redirect: z
        .string()
        .min(1, 'name an address, or write null')
        .nullish()
        .describe('An address, or null to end a redirection'),
    }),
    answer: backlog,
    async handle(request) {
      const { broker, body, actor } = request;
      const { queue } = reachQueue(request, 'operator', request.params);
      if (body.paused === undefined && body.redirect === undefined)
        throw new ApiError(400, 'Give "paused" or "redirect"');
      if (body.redirect) requireTarget(request, body.redirect);
      await broker.operations.control(queue, body, actor.name);
      return describe(request, queue);
    },
  }),
];

/** An operator sends messages only to where it is an operator too. */
export function requireTarget(request: ApiRequest, to: string): void {
  Authority.of(request).require('operator', request.broker.directory.localNames.get(to)?.address ?? to);
}

function describe({ active }: ApiRequest, queue: Queue): z.input<typeof backlog> {
  const { paused, held, redirect } = queue;
  return { ...active.queueStatus(queue), address: addressOfQueue(active.broker, queue), paused, held, redirect };
}
