import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Selection, Taken } from '../broker/index.ts';
import { commonBranch, type Role } from '../directory/index.ts';
import { flag, section } from '../notation/shapes.ts';
import { BACKLOG_PATH, backlogParams, requireTarget } from './backlog-routes.ts';
import { addressOfQueue, type QueueName, type Reach, reachDeadLetters, reachQueue, selectionOf } from './backlogs.ts';
import { ApiError } from './errors.ts';
import { inboxRoutes } from './inbox-routes.ts';
import { contentOf, cursorOf, download, envelopeOf, messageSchema, place } from './messages.ts';
import { outboxRoutes } from './outbox-routes.ts';
import { limitUpTo, next } from './paging.ts';
import { reasonRoutes } from './reason-routes.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const IDS_MAX = 10_000;
const DEAD_LETTERS_PATH = '/api/dead-letters';

/** Where some routes find their messages. */
interface Source {
  readonly path: string;
  readonly listPath: string;
  readonly noun: string;
  readonly params: z.ZodObject;
  reach(request: ApiRequest, role: Role): Reach;
}

const selector = z
  .string()
  .regex(/\S/, 'it is blank; leave it out')
  .optional()
  .describe('A JMS selector. It takes the right to read bodies');

const reason = z.string().optional().describe('Only the dead letters with exactly this reason');

const browseQuery = section({
  limit: limitUpTo(100, 20),
  cursor: place.optional(),
  reason,
  selector,
  content: flag
    .optional()
    .describe('Whether to show properties and bodies. By default, if the caller may read them all'),
});

const selectionKeys = {
  all: z.literal(true, { error: 'write true, or leave it out' }).optional().describe('Needed if nothing else selects'),
  ids: z.array(z.string()).min(1, 'it is empty').max(IDS_MAX, `give at most ${IDS_MAX}`).optional(),
  reason,
  selector,
  count: z.int().min(1, 'use at least 1').optional().describe('At most this many, from the head of the queue'),
};
const selectionSchema = section(selectionKeys).meta({ id: 'Selection' });
const counted = z.strictObject({ count: z.int() });

function readingRoutes({ listPath, noun, params, reach }: Source): Route[] {
  return [
    route({
      method: 'GET',
      path: listPath,
      summary: `Browse ${noun}, in the order of their delivery`,
      access: ['auditor'],
      params,
      query: browseQuery,
      answer: z.strictObject({ items: z.array(messageSchema), next }),
      async handle(request) {
        const { broker, query } = request;
        const reached = reach(request, 'auditor');
        const { limit, content = isDeepStrictEqual(reached.readable, reached.branches) } = query;
        const selection = { ...selectionOf(request, reached, query, content), count: limit + 1 };
        const found = await broker.operations.browse(reached.queue, selection, query.cursor);
        const page = found.slice(0, limit);
        const items = await Promise.all(
          page.map(async (taken) => ({
            ...envelopeOf(taken),
            content: content ? await contentOf(broker, taken) : undefined,
          })),
        );
        if (content) await auditReading(request, reached, page);
        return { items, next: found.length > limit ? cursorOf(page.at(-1)) : undefined };
      },
    }),
    route({
      method: 'GET',
      path: `${listPath}/{id}/body`,
      summary: `Download the body of one of ${noun}. It takes the right to read bodies`,
      access: ['auditor'],
      params: params.extend({ id: z.string() }),
      rawAnswer: ['application/octet-stream'],
      async handle(request) {
        const { broker } = request;
        const reached = reach(request, 'auditor');
        const selection = selectionOf(request, reached, { ids: [String(request.params.id)] }, true);
        const [taken] = await broker.operations.browse(reached.queue, { ...selection, count: 1 });
        if (!taken) throw new ApiError(404, `No such message waits in ${reached.queue.name}`);
        await auditReading(request, reached, [taken]);
        return download(broker, taken);
      },
    }),
  ];
}

function takingRoutes({ path, noun, params, reach }: Source): Route[] {
  const common = { method: 'POST', access: ['operator'], params, answer: counted } as const;
  return [
    route({
      ...common,
      path: `${path}/move`,
      summary: `Send ${noun} to another address`,
      body: section({ to: z.string(), ...selectionKeys }),
      async handle(request) {
        const { broker, body, actor } = request;
        const reached = reach(request, 'operator');
        requireTarget(request, body.to);
        return { count: await broker.operations.move(reached.queue, chosen(request, reached), body.to, actor.name) };
      },
    }),
    route({
      ...common,
      path: `${path}/purge`,
      summary: `Discard ${noun}. The journal records each`,
      body: selectionSchema,
      async handle(request) {
        const reached = reach(request, 'operator');
        return {
          count: await request.broker.operations.purge(reached.queue, chosen(request, reached), request.actor.name),
        };
      },
    }),
  ];
}

function chosen(request: ApiRequest<unknown, unknown, z.output<typeof selectionSchema>>, reached: Reach): Selection {
  const { all, ids, reason, selector, count } = request.body;
  if ((all === undefined) === ((ids ?? reason ?? selector ?? count) === undefined)) {
    throw new ApiError(
      400,
      'Say which messages: either "all": true, or any of "ids", "reason", "selector" and "count"',
    );
  }
  return { ...selectionOf(request, reached, request.body), count };
}

/** Stored before anything is shown. */
async function auditReading(
  { broker, actor }: ApiRequest,
  { queue, readable }: Reach,
  read: readonly Taken[],
): Promise<void> {
  if (read.length === 0) return;
  const { committer } = broker.store;
  const details = { ids: read.map(({ delivery: { entry } }) => entry.label.id(entry.counter)) };
  committer.audit({
    actor: actor.name,
    action: 'messages.read',
    target: queue.name,
    address: commonBranch(readable ?? []) ?? addressOfQueue(broker, queue),
    details,
  });
  await broker.store.guard(committer.flushed());
}

const SOURCES: readonly Source[] = [
  {
    path: BACKLOG_PATH,
    listPath: `${BACKLOG_PATH}/messages`,
    noun: "a queue's waiting messages",
    params: backlogParams,
    reach: (request, role) => reachQueue(request, role, request.params as QueueName),
  },
  {
    path: DEAD_LETTERS_PATH,
    listPath: DEAD_LETTERS_PATH,
    noun: 'the dead letters',
    params: section({}),
    reach: reachDeadLetters,
  },
];

export const messageRoutes: readonly Route[] = [
  ...SOURCES.flatMap((source) => [...readingRoutes(source), ...takingRoutes(source)]),
  ...reasonRoutes,
  ...inboxRoutes,
  ...outboxRoutes,
  route({
    method: 'POST',
    path: `${DEAD_LETTERS_PATH}/retry`,
    summary: 'Put dead letters back into the queues that they left, or route them again',
    access: ['operator'],
    body: selectionSchema,
    answer: counted,
    async handle(request) {
      const selection = chosen(request, reachDeadLetters(request, 'operator'));
      return { count: await request.broker.operations.retry(selection, request.actor.name) };
    },
  }),
];
