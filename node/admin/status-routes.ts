import { z } from 'zod';
import { Counters, LOCAL, type PlanStep, type QueueKind } from '../broker/index.ts';
import { addressKey, broadcastBranch } from '../message/index.ts';
import { section } from '../notation/shapes.ts';
import { alertSchema, webhookSchema } from './alert-schema.ts';
import { Authority } from './authority.ts';
import { addressOfQueue } from './backlogs.ts';
import { addressOfLogin } from './connection-routes.ts';
import { endStatusSchema } from './connector-schemas.ts';
import { type ApiRequest, type Route, route } from './route.ts';
import type { NodeStatus } from './status.ts';

const RECIPIENTS_SHOWN_MAX = 1000;
const OPENING_RULES: readonly PlanStep['rule'][] = ['group', 'alias', 'redirect', 'broadcast'];

export const QUEUE_KINDS = [
  'subscriber',
  'queue',
  'subscription',
  'temporary',
  'link',
  'dead',
  'flow',
  'connector',
  'service',
] as const satisfies QueueKind[];

export const queueStatusSchema = z.strictObject({
  name: z.string(),
  kind: z.enum(QUEUE_KINDS),
  configured: z.boolean().describe('False for a queue that holds messages after its entry has gone'),
  messages: z.int().describe('All that is not yet acknowledged, scheduled messages included'),
  bytes: z.int(),
  scheduled: z.int(),
  consumers: z.int(),
  full: z.boolean().describe('Whether senders are held back'),
});

const text = z.string();
const condition = {
  state: z.enum(['up', 'down']),
  since: z.iso.datetime(),
  cause: text.optional(),
  peer: text.optional(),
  waiting: z.int(),
};

const statusSchema = z
  .strictObject({
    node: text,
    state: z.enum(['starting', 'active', 'standby', 'no-database', 'stopped']),
    cause: text.optional().describe('Why it is not active'),
    amqp: text.optional(),
    stdp: text.optional(),
    tls: z
      .strictObject({
        certificates: z.array(
          z.strictObject({
            role: z.enum(['node', 'chain', 'ca']),
            name: text,
            serial: text,
            expiresAt: z.iso.datetime(),
          }),
        ),
        fault: text.optional(),
      })
      .optional(),
    alerts: z.array(alertSchema),
    webhook: webhookSchema.optional(),
    connections: z.int(),
    storedBytes: z.int(),
    counters: z
      .record(z.enum(Object.keys(new Counters()) as (keyof Counters)[]), z.int())
      .describe("The whole node's, since it started"),
    queues: z.array(queueStatusSchema).describe('Those that hold messages or have consumers'),
    links: z.array(
      z.strictObject({
        node: text,
        role: z.enum(['parent', 'child', 'twin', 'subscriber']),
        ...condition,
        pid: z.int().optional(),
        oldestWaitingMs: z.number().optional(),
      }),
    ),
    terminals: z.array(
      z.strictObject({
        address: text,
        id: text,
        role: z.enum(['client', 'server']),
        ...condition,
        unacknowledged: z.int(),
        heldBack: z.boolean(),
      }),
    ),
    connectors: z.array(endStatusSchema).optional(),
    events: z.array(z.strictObject({ at: z.iso.datetime(), kind: text, text })),
  })
  .meta({ id: 'Status' });

const via = text.optional().describe('The group, alias or node that re-addresses it');

const routingSchema = z
  .strictObject({
    destinations: z.array(
      z.strictObject({
        kind: z.enum([...QUEUE_KINDS, 'topic']),
        name: text,
        to: text.describe('The recipients of this copy'),
        via,
      }),
    ),
    failures: z.array(z.strictObject({ to: text, via, reason: text })),
    total: z.int().describe(`The number of destinations, of which the first ${RECIPIENTS_SHOWN_MAX} are shown`),
  })
  .meta({ id: 'Routing' });

export const statusRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/status',
    summary: "The node's state, queues and links. It answers while the node is not active too",
    access: ['auditor'],
    answer: statusSchema,
    handle: scopedStatus,
  }),
  route({
    method: 'GET',
    path: '/api/routing',
    summary: 'Where this node would put a message, whatever the states of its recipients',
    access: ['auditor'],
    query: section({ to: text.describe('An address, a local name, a broadcast or a list') }),
    answer: routingSchema,
    handle(request) {
      const { broker, query } = request;
      const authority = Authority.of(request);
      // The way may lead out of the branch, but what opens it further there is not the caller's to see.
      const watch = ({ rule, address }: PlanStep): void => {
        if (!OPENING_RULES.includes(rule) || authority.overNode('auditor')) return;
        authority.require('auditor', broker.directory.localNames.get(address)?.address ?? address);
      };
      const outlook = { ...LOCAL, isNotice: true };
      const { sections, copies, topics, failures } = broker.router.planAfresh(query.to, outlook, undefined, watch);
      for (const recipient of authority.overNode('auditor') ? [] : (sections[0]?.recipients ?? [])) {
        const address = broker.directory.localNames.get(recipient.text)?.address;
        authority.require('auditor', address ?? broadcastBranch(recipient) ?? addressKey(recipient.text));
      }
      const destinations = [
        ...copies.map(({ queue: { kind, name }, to, via }) => ({ kind, name, to, via })),
        ...topics.map(({ topic, to, via }) => ({ kind: 'topic' as const, name: topic, to, via })),
      ];
      return {
        destinations: destinations.slice(0, RECIPIENTS_SHOWN_MAX),
        failures: failures.slice(0, RECIPIENTS_SHOWN_MAX).map(({ to, via, reason }) => ({ to, via, reason })),
        total: destinations.length,
      };
    },
  }),
];

function scopedStatus(request: ApiRequest): NodeStatus {
  const status = request.node.status();
  const authority = Authority.of(request);
  if (authority.overNode('auditor')) return status;
  const sees = (address: string): boolean => authority.over('auditor', address);
  const broker = request.node.active?.broker;
  const queues = status.queues.filter((queue) => broker && sees(addressOfQueue(broker, queue)));
  const logins = broker ? [...broker.logins].filter(([login]) => sees(addressOfLogin(broker, login))) : [];
  return {
    ...status,
    connections: logins.filter(([, { protocol }]) => ['amqp', 'core', 'link'].includes(protocol)).length,
    storedBytes: queues.reduce((sum, { bytes }) => sum + bytes, 0),
    queues,
    links: status.links.filter(({ node }) => sees(node)),
    terminals: status.terminals.filter(({ address }) => sees(address)),
    connectors: status.connectors?.filter(({ address }) => sees(address)),
    alerts: status.alerts.filter(({ address }) => sees(address)),
    webhook: undefined,
    events: [],
  };
}
