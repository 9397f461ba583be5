import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type Broker, isActive, type MoveOrder, type MoveRecord } from '../broker/index.ts';
import { addressKey } from '../message/index.ts';
import { address, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { ApiError } from './errors.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const whereabouts = z
  .strictObject({
    address: z.string(),
    node: z.string().describe('Where the subscriber is now'),
    state: z.enum(['moving', 'settled', 'failed']),
    to: z.string().optional(),
    phase: z.enum(['offered', 'sending', 'arriving', 'releasing']).optional(),
    waiting: z.number().optional().describe('Its messages at that node'),
    cause: z.string().optional().describe('Why it has stopped at that node'),
  })
  .meta({ id: 'Whereabouts' });

type Whereabouts = z.output<typeof whereabouts>;

const params = section({ address });

export const moveRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/api/moves',
    summary: 'Move a subscriber to another node. Ask the node above both homes, or a higher one',
    access: ['administrator'],
    body: section({ address, to: address }),
    answer: whereabouts,
    statuses: [202],
    handle: (request) => order(request, request.body.address, request.body.to),
  }),
  route({
    method: 'GET',
    path: '/api/moves/{address}',
    summary: 'Find a subscriber at this node or below, and how far its move has come',
    access: ['auditor'],
    params,
    answer: whereabouts,
    handle(request) {
      Authority.of(request).require('auditor', request.params.address);
      return locate(request, request.params.address);
    },
  }),
  route({
    method: 'PUT',
    path: '/api/moves/{address}/order',
    summary: 'Between nodes: pass the order for a move down to the old or the new home',
    access: ['administrator'],
    params,
    body: section({ id: z.uuid(), to: address, side: z.enum(['old', 'new']) }),
    async handle(request) {
      const { id, to, side } = request.body;
      const order = { id, to, address: request.params.address, actor: request.actor.name };
      if (request.transport !== 'link') throw new ApiError(403, 'Only the node above passes this on; POST /api/moves');
      Authority.of(request).require('administrator', side === 'old' ? order.address : to);
      if (side === 'old') return reachOldHome(request, order);
      await reachNewHome(request, order);
      return request.broker.moves.expect(order, request.broker.directory.routes.parent?.name ?? '');
    },
  }),
];

async function order(request: ApiRequest, address: string, to: string): Promise<Whereabouts> {
  Authority.of(request).require('administrator', address);
  Authority.of(request).require('administrator', to);
  const now = await locate(request, address);
  if (addressKey((now.state === 'moving' && now.to) || now.node) === addressKey(to)) {
    return now.state === 'failed' ? { address: now.address, node: now.node, state: 'settled' } : now;
  }
  if (now.state === 'moving')
    throw new ApiError(409, `${address} is being moved to ${now.to}; wait until it has arrived`);
  const child = childToward(request.broker, to);
  if (child !== undefined && child === childWith(request.broker, address)) {
    return whereabouts.parse(
      await request.callBelow(child, { method: 'POST', path: '/api/moves', body: { address, to } }),
    );
  }
  const order = { id: randomUUID(), address: now.address, to, actor: request.actor.name };
  await reachNewHome(request, order);
  await reachOldHome(request, order);
  return { address: now.address, node: now.node, state: 'moving', to, phase: 'offered' };
}

async function reachNewHome(request: ApiRequest, order: MoveOrder): Promise<void> {
  const child = childToward(request.broker, order.to);
  if (child !== undefined) await passDown(request, child, order, 'new');
}

/** The old home hears last, so every node on the way expects the subscriber by the time that it sets out. */
async function reachOldHome(request: ApiRequest, order: MoveOrder): Promise<void> {
  const { moves } = request.broker;
  const child = childWith(request.broker, order.address);
  if (child === undefined) return moves.start(order);
  await moves.expect(order, child);
  return passDown(request, child, order, 'old');
}

async function passDown(
  request: ApiRequest,
  child: string,
  { id, address, to }: MoveOrder,
  side: 'old' | 'new',
): Promise<void> {
  await request.callBelow(child, { method: 'PUT', path: `/api/moves/${address}/order`, body: { id, to, side } });
}

async function locate(request: ApiRequest, address: string): Promise<Whereabouts> {
  const { broker } = request;
  const record = broker.moves.records.get(addressKey(address));
  const child = isActive(record) ? undefined : childWith(broker, address);
  if (child === undefined) return describe(broker, address, record);
  try {
    return whereabouts.parse(await request.callBelow(child, { method: 'GET', path: `/api/moves/${address}` }));
  } catch (error) {
    const cameUp = isActive(broker.moves.records.get(addressKey(address))) || childWith(broker, address) !== child;
    if (!cameUp) throw error;
    return locate(request, address);
  }
}

function describe({ directory, queues }: Broker, asked: string, record: MoveRecord | undefined): Whereabouts {
  const address = directory.entries.subscribers.get(addressKey(asked))?.address ?? asked;
  const node = directory.node.text;
  if (record?.phase === 'failed') return { address, node, state: 'failed', to: record.to, cause: record.cause };
  if (!isActive(record)) return { address, node, state: 'settled' };
  const waiting = record.members.reduce((sum, key) => sum + (queues.get(`subscriber ${key}`)?.stored.messages ?? 0), 0);
  return { address, node, state: 'moving', to: record.to, phase: record.phase, waiting };
}

/** The child in whose branch the subscriber lives, or nothing if it lives here. */
function childWith({ directory }: Broker, address: string): string | undefined {
  const key = addressKey(address);
  if (directory.entries.subscribers.has(key)) return undefined;
  const { kind, name = '' } = directory.routes.resolve({ key }) ?? {};
  if (kind === 'link' && directory.entries.children.has(name)) return name;
  const remedy = kind === 'link' ? `; if it lives beyond ${name}, ask there` : '';
  throw new ApiError(404, `${address} is no subscriber of ${directory.node.text} or a node below${remedy}`);
}

function childToward({ moves, directory }: Broker, node: string): string | undefined {
  const next = moves.toward(node);
  if (next === undefined || directory.entries.children.has(next)) return next;
  throw new ApiError(
    403,
    `${node} does not lie below ${directory.node.text}; order the move at a node above both homes`,
  );
}
