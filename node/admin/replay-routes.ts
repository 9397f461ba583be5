import { z } from 'zod';
import { type Mandate, type ReplayRecord, targetOf } from '../archive/index.ts';
import { proofOf } from '../directory/index.ts';
import { section } from '../notation/shapes.ts';
import { criteriaOf, selectionSchema } from './archived.ts';
import { Authority } from './authority.ts';
import { ApiError } from './errors.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const PER_SECOND_DEFAULT = 100;
const PER_SECOND_MAX = 20_000;

const replaySchema = z
  .strictObject({
    id: z.string(),
    state: z.enum(['running', 'done', 'cancelled', 'failed']),
    recipient: z.string(),
    actor: z.string(),
    selection: z.record(z.string(), z.string()).describe('As it was given, but for its text'),
    rate: z.number(),
    startedAt: z.iso.datetime(),
    endedAt: z.iso.datetime().optional(),
    total: z.int().optional().describe('The messages to examine, once they are counted'),
    examined: z.int(),
    sent: z.int(),
    waiting: z.string().optional().describe('What holds it back now'),
    cause: z.string().optional().describe('Why it has failed'),
  })
  .meta({ id: 'Replay' });

export type ReplayStatus = z.input<typeof replaySchema>;

const params = section({ id: z.string() });

export const replayRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/api/replays',
    summary: "Send archived messages to one recipient. It takes the right to read their bodies, and the recipient's",
    access: ['operator'],
    body: section({
      recipient: z.string(),
      selection: selectionSchema.optional(),
      all: z.literal(true, { error: 'write true, or leave it out' }).optional().describe('Needed if nothing selects'),
      rate: z
        .number()
        .min(0.1, 'use at least 0.1')
        .max(PER_SECOND_MAX, `use at most ${PER_SECOND_MAX}`)
        .default(PER_SECOND_DEFAULT)
        .describe('Messages a second'),
    }),
    answer: replaySchema,
    statuses: [202],
    async handle(request) {
      const { archive, broker } = request.active;
      const { recipient, selection = {}, all = false, rate } = request.body;
      if (all === Object.keys(selection).length > 0) {
        throw new ApiError(400, 'Say which messages: either a "selection", or "all": true');
      }
      const criteria = criteriaOf(request, selection, 'operator', true);
      requireRecipient(request, broker.directory.localNames.get(recipient)?.address ?? recipient);
      const { address } = targetOf(broker, recipient);
      requireRecipient(request, address);
      const by = { actor: request.actor.name, mandate: mandateOf(request) };
      return describe(await archive.replays.start({ recipient, address, criteria, perSecond: rate, ...by }));
    },
  }),
  route({
    method: 'GET',
    path: '/api/replays',
    summary: 'List the replays that run and the last 100 that have ended, newest first',
    access: ['auditor'],
    answer: z.strictObject({ items: z.array(replaySchema) }),
    handle(request) {
      const authority = Authority.of(request);
      const seen = request.active.archive.replays.list().filter(({ address }) => sees(authority, 'auditor', address));
      return { items: seen.map(describe) };
    },
  }),
  route({
    method: 'GET',
    path: '/api/replays/{id}',
    summary: 'Tell how far a replay has come',
    access: ['auditor'],
    params,
    answer: replaySchema,
    handle: (request) => describe(reach(request, 'auditor')),
  }),
  route({
    method: 'POST',
    path: '/api/replays/{id}/cancel',
    summary: "Stop a replay. What it has sent stays in the recipient's queue",
    access: ['operator'],
    params,
    answer: replaySchema,
    async handle(request) {
      const { id } = reach(request, 'operator');
      return describe(await request.active.archive.replays.cancel(id, request.actor.name));
    },
  }),
];

/** Whoever reads there will see the bodies, so the actor must be trusted with all that arrives there. */
function requireRecipient(request: ApiRequest, address: string): void {
  for (const need of ['operator', 'readBodies'] as const) Authority.of(request).require(need, address);
}

/** The private socket has no rights to lose, and those of an LDAP group's member are known only during a login. */
function mandateOf({ actor: { account }, http }: ApiRequest): Mandate | undefined {
  if (!account) return http ? undefined : { kind: 'parent' };
  const proof = proofOf(account);
  if (proof.method === 'token') return { kind: 'token', key: proof.id };
  return proof.method === 'ldap' && proof.groups ? undefined : { kind: 'admin', key: account.key };
}

function sees(authority: Authority, role: 'auditor' | 'operator', address: string): boolean {
  return authority.overNode(role) || authority.over(role, address);
}

function reach(request: ApiRequest<{ id: string }>, role: 'auditor' | 'operator'): ReplayRecord {
  const { archive, broker } = request.active;
  const authority = Authority.of(request);
  const record = archive.replays.get(request.params.id);
  if (!record) throw new ApiError(404, `${broker.directory.node.text} has no replay ${request.params.id}`);
  if (!sees(authority, role, record.address)) authority.require(role, record.address);
  return record;
}

function describe(record: ReplayRecord): ReplayStatus {
  const { id, state, recipient, actor, perSecond, startedMs, endedMs, total, examined, sent, waiting, cause } = record;
  const { sinceMs, untilMs, branches: _, text, ...rest } = record.criteria;
  const timeOf = (ms: number | undefined): string | undefined =>
    ms === undefined ? undefined : new Date(ms).toISOString();
  const given = Object.entries({ ...rest, since: timeOf(sinceMs), until: timeOf(untilMs), text: text && '(a text)' });
  const selection = Object.fromEntries(given.filter((pair): pair is [string, string] => pair[1] !== undefined));
  const times = { startedAt: timeOf(startedMs) as string, endedAt: timeOf(endedMs) };
  return { id, state, recipient, actor, selection, rate: perSecond, ...times, total, examined, sent, waiting, cause };
}
