import { z } from 'zod';
import { isUnder } from '../directory/index.ts';
import {
  listedSchema,
  probe,
  probeSchema,
  type Sight,
  searchMessages,
  subscriberSight,
  type Trace,
  trace,
  traceSchema,
} from '../journal/index.ts';
import { addressKey } from '../message/index.ts';
import { address, flag, section } from '../notation/shapes.ts';
import { type JournalPlace, parseMessageId } from '../store/index.ts';
import { Authority } from './authority.ts';
import { ApiError } from './errors.ts';
import { treeOf } from './neighbours.ts';
import { limitUpTo, next, time } from './paging.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const PAGE_MAX = 1000;
const PAGE_DEFAULT = 50;
const TEXT_LENGTH_MAX = 1000;

const text = z.string().min(1, 'it is empty').max(TEXT_LENGTH_MAX, `use at most ${TEXT_LENGTH_MAX} characters`);

const messageId = z
  .string()
  .refine(parseMessageId, 'write a stmq_id, such as RZD.MSK-1f0c7a9e52d4-17; GET /api/messages lists them');

const cursor = z
  .string()
  .regex(/^\d{1,15}-\d{1,15}-\d{1,15}$/, 'give the "next" of the page before')
  .transform((value) => value.split('-').map(Number) as unknown as JournalPlace)
  .optional();

export const journalRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/messages',
    summary: "Search the envelopes in this node's journal, newest first. A subscriber finds its own",
    access: ['auditor', 'subscriber'],
    query: section({
      from: address.optional().describe('The sender, or its branch'),
      to: text.optional().describe('A recipient, its branch, a group or a local name'),
      type: text.optional(),
      since: time,
      until: time,
      follow: flag.optional().describe('Trace what this node has forwarded, to give its state in the tree'),
      limit: limitUpTo(PAGE_MAX, PAGE_DEFAULT),
      cursor,
    }),
    answer: z.strictObject({ items: z.array(listedSchema), next }),
    async handle(request) {
      const { since, until, cursor: before, ...rest } = request.query;
      const query = { ...rest, since: since?.getTime(), until: until?.getTime(), before };
      const page = await searchMessages(treeOf(request.node, request.active), query, sightOf(request));
      return { items: page.items, next: page.next?.join('-') };
    },
  }),
  route({
    method: 'GET',
    path: '/api/messages/{id}',
    summary: 'Follow a message through the tree. A subscriber can follow its own',
    access: ['auditor', 'subscriber'],
    params: section({ id: messageId }),
    query: section({
      to: address
        .optional()
        .describe('A recipient or its node, to find a message that the nodes before have forgotten'),
    }),
    answer: traceSchema,
    handle: (request) => follow(request, request.params.id, request.query.to),
  }),
  route({
    method: 'GET',
    path: '/api/probe',
    summary: 'Find what would become of a message, at every node on its way. Nothing is delivered or stored',
    access: ['auditor'],
    query: section({
      to: text.describe('The recipients, as a sender would name them'),
      from: address.optional().describe('A subscriber of this node; by default the node itself'),
      text: z.string().optional().describe('A body, with which the probe goes on through flows'),
      type: text.optional().describe('Its stmq_type'),
    }),
    answer: probeSchema,
    handle(request) {
      const { to, from, ...sample } = request.query;
      Authority.of(request).require('auditor', from ?? request.broker.directory.node.text);
      return probe(treeOf(request.node, request.active), { to, from, ...sample }, sightOf(request).branches);
    },
  }),
];

function sightOf(request: ApiRequest): Sight {
  const { actor, broker } = request;
  if (actor.kind === 'subscriber') return subscriberSight(broker, actor.name);
  return { branches: Authority.of(request).branches('auditor') };
}

async function follow(request: ApiRequest, id: string, to: string | undefined): Promise<Trace> {
  const found = await trace(treeOf(request.node, request.active), { id, to }, sightOf(request));
  if ('state' in found) return found;
  const [gap] = found.gaps;
  if (gap) throw new ApiError(502, `No node that answers knows of ${id}, and ${gap.node} does not: ${gap.detail}`);
  const below = await followBelow(request, id);
  if (below) return below;
  const remedy = to ? '' : '. If it is old and may still wait, name its recipient with "to"';
  throw new ApiError(404, `No journal has a message ${id} that ${request.actor.name} may see${remedy}`);
}

/** A child tells its parent nothing of a message that stayed within its branch. An admin may ask there by its own right. */
async function followBelow({ actor, broker, callBelow }: ApiRequest, id: string): Promise<Trace | undefined> {
  const origin = addressKey(parseMessageId(id)?.node ?? '');
  const isBelow = [...broker.directory.entries.children.keys()].some((child) => isUnder(origin, child));
  if (actor.kind !== 'admin' || !isBelow) return undefined;
  try {
    return traceSchema.parse(await callBelow(origin, { method: 'GET', path: `/api/messages/${id}` }));
  } catch (error) {
    if (error instanceof ApiError && (error.status === 403 || error.status === 404)) return undefined;
    throw error;
  }
}
