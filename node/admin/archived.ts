import type { Socket } from 'node:net';
import { z } from 'zod';
import { type Criteria, type Found, idText, TEXT_LENGTH_MAX } from '../archive/index.ts';
import { isUnder, type Role } from '../directory/index.ts';
import { addressKey, readHead, TIME_MAX, TYPE_LENGTH_MAX } from '../message/index.ts';
import { address, section } from '../notation/shapes.ts';
import type { Pin } from '../store/index.ts';
import { Authority } from './authority.ts';
import { commonBranches } from './common-roles.ts';
import { ApiError } from './errors.ts';
import { time } from './paging.ts';
import type { ApiRequest } from './route.ts';

const ID_LENGTH_MAX = 1024;

const departures = new WeakMap<Socket, AbortController>();

function text(max: number, description: string): z.ZodOptional<z.ZodString> {
  const line = z.string().min(1, 'it is empty; leave it out').max(max, `use at most ${max} characters`);
  return line.optional().describe(description);
}

export const selectionSchema = section({
  since: time,
  until: time.describe('Not included'),
  from: address.optional().describe("The sender's address, or a branch"),
  to: address.optional().describe("A recipient's address or local name, or a branch"),
  type: text(TYPE_LENGTH_MAX, 'stmq_type'),
  id: text(ID_LENGTH_MAX, 'stmq_id'),
  messageId: text(ID_LENGTH_MAX, "The sender's own id, or JMSMessageID"),
  correlationId: text(ID_LENGTH_MAX, 'The correlation id, or JMSCorrelationID'),
  text: text(TEXT_LENGTH_MAX, 'A part of the body, in any case. It takes the right to read bodies'),
});

export const archivedSchema = z
  .strictObject({
    id: z.string(),
    acceptedAt: z.iso.datetime(),
    keptUntil: z.iso.datetime(),
    from: z.string(),
    recipients: z
      .array(z.string())
      .describe("Those named, and those reached here. Outside the sender's branch, only one's own"),
    via: z.string().optional(),
    path: z.array(z.string()),
    type: z.string().optional(),
    messageId: z.string().optional(),
    correlationId: z.string().optional(),
    replayOf: z.string().optional(),
    bytes: z.int(),
    restored: z.literal(true).optional().describe('It came from a file, so this node cannot vouch for it'),
  })
  .meta({ id: 'ArchivedMessage' });

export type ArchivedMessage = z.input<typeof archivedSchema>;

/** Narrowed to where the actor has the role, and, `withBodies` or for a text, may read bodies too. Throws a 403. */
export function criteriaOf(
  request: ApiRequest,
  { since, until, ...selection }: z.output<typeof selectionSchema>,
  role: Role,
  withBodies: boolean,
): Criteria {
  const authority = Authority.of(request);
  const needsBodies = withBodies || selection.text !== undefined;
  const branches = commonBranches(authority.scope(role), needsBodies ? authority.scope('readBodies') : undefined);
  if (branches?.length === 0) {
    throw new ApiError(403, `This takes the right to read bodies, which ${request.actor.name} lacks as ${role}`);
  }
  if (since && until && since >= until) throw new ApiError(400, '"since" is not before "until"; nothing lies between');
  return { ...selection, sinceMs: since?.getTime(), untilMs: until?.getTime(), branches };
}

export function isWithin({ branches }: Pick<Criteria, 'branches'>, name: string): boolean {
  return branches?.some((branch) => isUnder(name, branch)) ?? true;
}

/** A recipient is not told who else had the message. */
export function shownRecipients(criteria: Criteria, { label, recipients }: Pin): readonly string[] {
  return isWithin(criteria, label.fields.from)
    ? recipients.list
    : recipients.list.filter((each) => isWithin(criteria, each));
}

export function describe(criteria: Criteria, { pin, content }: Found): ArchivedMessage {
  const { from, via, path, type, replay } = pin.label.fields;
  const { messageId, correlationId } = readHead(content);
  return {
    id: pin.id,
    acceptedAt: new Date(pin.at).toISOString(),
    keptUntil: new Date(Math.min(pin.at + pin.keepMs, TIME_MAX)).toISOString(),
    from,
    recipients: [...shownRecipients(criteria, pin)],
    via,
    path: [...path],
    type,
    messageId: idText(messageId)?.slice(0, ID_LENGTH_MAX),
    correlationId: idText(correlationId)?.slice(0, ID_LENGTH_MAX),
    replayOf: replay,
    bytes: content.bytes,
    restored: pin.isRestored || undefined,
  };
}

/** Aborts when the client goes away. A request that came down a link ends with its page or its stream. */
export function departure({ http }: ApiRequest): AbortSignal {
  const gone = new AbortController();
  const { socket } = http ?? {};
  if (!socket) return gone.signal;
  // One socket serves many requests in turn, and only the latest is watched.
  if (!departures.has(socket))
    socket.once('close', () => departures.get(socket)?.abort(new ApiError(400, 'The client has gone')));
  departures.set(socket, gone);
  if (socket.destroyed) gone.abort(new ApiError(400, 'The client has gone'));
  return gone.signal;
}

/** Stored before anything is shown. The text is left out, as a hit would tell every auditor what a body holds. */
export async function auditArchive(request: ApiRequest, verb: string, criteria: Criteria, details = {}): Promise<void> {
  const { store, directory } = request.broker;
  const concerned = [criteria.from, criteria.to].find((each) => each && isUnder(each, directory.node.key));
  const { branches, text, ...selection } = criteria;
  const reach = branches?.length ? branches : [directory.node.key];
  // One record for each branch, as its auditors see no other's.
  for (const address of concerned ? [addressKey(concerned)] : reach) {
    const own = branches?.filter((branch) => isUnder(address, branch) || isUnder(branch, address));
    store.committer.audit({
      actor: request.actor.name,
      action: `archive.${verb}`,
      target: criteria.id ?? 'the archive',
      address,
      details: { selection: { ...selection, branches: own, text: text && '(a text)' }, ...details },
    });
  }
  await store.guard(store.committer.flushed());
}

/** For the branches that the message was sent from or to. */
export function auditRead(request: ApiRequest, criteria: Criteria, { pin }: Found): Promise<void> {
  const ends = [pin.label.fields.from, ...pin.recipients.list];
  const branches = criteria.branches?.filter((branch) => ends.some((end) => isUnder(end, branch)));
  return auditArchive(request, 'read', { ...criteria, branches });
}
