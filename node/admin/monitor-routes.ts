import { z } from 'zod';
import type { Histogram } from '../broker/index.ts';
import { isUnder } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { chooseQueues, type Sample, SERIES_KINDS } from '../monitor/index.ts';
import { parseDuration } from '../notation/index.ts';
import { scalar, section } from '../notation/shapes.ts';
import { alertSchema } from './alert-schema.ts';
import { Authority } from './authority.ts';
import { commonBranches } from './common-roles.ts';
import { ApiError } from './errors.ts';
import {
  eventSchema,
  type histogramSchema,
  historySchema,
  overviewSchema,
  type sampleSchema,
  trafficSchema,
} from './monitor-schemas.ts';
import { limitUpTo, listKeys, next, time } from './paging.ts';
import { type ApiRequest, Reply, type Route, route } from './route.ts';

const HOUR_MS = 3_600_000;
const POINTS = { usual: 300, max: 1500 };
const SERIES = { usual: 10, max: 50 };
const QUEUES = { usual: 20, max: 1000 };

const { branch } = listKeys;
const range = {
  since: time.describe('An hour before `until` unless given'),
  until: time.describe('Now unless given'),
  branch,
};

export const monitorRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/metrics',
    summary: 'Prometheus metrics. By default, a request from loopback needs no login',
    access: ['auditor'],
    rawAnswer: ['text/plain'],
    async handle(request) {
      Authority.of(request).require('auditor', request.node.directory.node.key);
      const { contentType, text } = await (await import('./metrics.ts')).renderMetrics(request.node);
      return new Reply(200, { 'Content-Type': contentType }, text);
    },
  }),
  route({
    method: 'GET',
    path: '/api/alerts',
    summary: 'The open alerts, oldest first. It answers while the node is not active too',
    access: ['auditor'],
    query: section({ branch }),
    answer: z.strictObject({ items: z.array(alertSchema) }),
    handle: (request) => ({ items: request.node.monitor.alerts.list().filter(visibleTo(request)) }),
  }),
  route({
    method: 'GET',
    path: '/api/events',
    summary: 'Read the event log, newest first',
    access: ['auditor'],
    query: section({
      ...listKeys,
      cursor: z
        .string()
        .regex(/^\d+-[\da-f]+$/, 'give the "next" of the page before')
        .optional(),
      kind: z
        .string()
        .regex(/^[a-z-]{1,64}$/, 'write a kind such as link-down')
        .optional()
        .describe('Or its first words'),
      since: time,
      until: time,
    }),
    answer: z.strictObject({ items: z.array(eventSchema), next }),
    async handle(request) {
      const { limit, cursor, ...filters } = request.query;
      const query = { ...filters, branches: branchesOf(request), before: cursor, limit: limit + 1 };
      const events = await request.node.monitor.events.read(request.broker.store, query);
      const items = events.slice(0, limit).map((event) => ({ ...event, at: event.at.toISOString() }));
      return { items, next: events.length > limit ? items.at(-1)?.id : undefined };
    },
  }),
  route({
    method: 'GET',
    path: '/api/overview',
    summary: 'The counts between the last two checks, the backlogs and the alerts: all that a map shows of one node',
    access: ['auditor'],
    query: section({ branch, limit: limitUpTo(QUEUES.max, QUEUES.usual).describe('How many queues') }),
    answer: overviewSchema,
    handle: overview,
  }),
  route({
    method: 'GET',
    path: '/api/history',
    summary: 'Counts and backlogs over time, for charts',
    access: ['auditor'],
    query: section({
      ...range,
      kind: z.enum(SERIES_KINDS).default('node'),
      name: z.string().max(2400).optional().describe('Only this link, protocol or queue'),
      step: scalar((text) => parseDuration(text, 1), 'string')
        .optional()
        .describe(
          `Such as 5m; rounded up to whole steps of the history. By default up to ${POINTS.usual} fit the range`,
        ),
      limit: limitUpTo(SERIES.max, SERIES.usual).describe('How many series, the busiest first'),
    }),
    answer: historySchema,
    handle: history,
  }),
  route({
    method: 'GET',
    path: '/api/traffic',
    summary: 'Messages by sending and receiving branch, the greatest flow first',
    access: ['auditor'],
    query: section(range),
    answer: trafficSchema,
    async handle(request) {
      const asked = rangeOf(request.query);
      const items = await request.node.monitor.history.traffic(request.broker, {
        ...asked,
        branches: branchesOf(request),
      });
      return { ...spanOf(asked), items };
    },
  }),
];

type Scoped<Query = unknown> = ApiRequest<unknown, Query & { readonly branch?: string | undefined }>;
type Asked = { readonly since?: Date | undefined; readonly until?: Date | undefined };

function overview(request: Scoped<{ readonly limit: number }>): z.input<typeof overviewSchema> {
  const { monitor } = request.node;
  const { meters } = request.broker;
  const samples = monitor.current();
  if (!samples) throw new ApiError(503, 'The node is not active');
  const { since, readings, node, protocols, links } = samples;
  const isVisible = visibleTo(request);
  const delivery = Object.entries(meters.protocols).map(([name, { waits }]) => [name, shownHistogram(waits)]);
  const latency = { commit: shownHistogram(meters.commits), delivery: Object.fromEntries(delivery) };
  return {
    ...spanOf({ since: new Date(since), until: new Date(readings.at) }),
    ...(isVisible(node) && { node: shown(node), latency }),
    protocols: protocols.filter(isVisible).map(shown),
    links: [...links]
      .filter(([link]) => isVisible(link))
      .map(([{ state, cause }, each]) => ({ ...shown(each), state, cause })),
    queues: chooseQueues(samples, request.query.limit, (queue) =>
      isVisible({ address: request.broker.addressOf(queue) }),
    ).map(shown),
    alerts: monitor.alerts.list().filter(isVisible) as z.input<typeof alertSchema>[],
  };
}

async function history(
  request: Scoped<
    Asked & { kind: (typeof SERIES_KINDS)[number]; name?: string | undefined; step?: number | undefined; limit: number }
  >,
): Promise<z.input<typeof historySchema>> {
  const { monitor } = request.node;
  const { historyStepMs } = monitor.settings;
  const asked = rangeOf(request.query);
  const spanMs = asked.until.getTime() - asked.since.getTime();
  const stepMs = Math.ceil((request.query.step ?? spanMs / POINTS.usual) / historyStepMs) * historyStepMs;
  if (spanMs / stepMs > POINTS.max) {
    throw new ApiError(400, `A series may have ${POINTS.max} points; give a longer step or a shorter range`);
  }
  // A first point that lacked a part of its step would show as a dip.
  const since = new Date(Math.floor(asked.since.getTime() / stepMs) * stepMs);
  const query = { ...request.query, ...asked, since, stepMs, branches: branchesOf(request) };
  const series: z.input<typeof historySchema>['series'] = [];
  for (const { name, qualifier, at, ...point } of await monitor.history.points(request.broker.store, query)) {
    const last = series.at(-1);
    if (last?.name !== name || last.qualifier !== qualifier) series.push({ name, qualifier, points: [] });
    series.at(-1)?.points.push({ at: at.toISOString(), ...point });
  }
  return { ...spanOf(query), stepMs, series };
}

function branchesOf(request: Scoped): readonly string[] | undefined {
  const { branch: asked } = request.query;
  return commonBranches(Authority.of(request).scope('auditor'), asked ? [addressKey(asked)] : undefined);
}

function visibleTo(request: Scoped): (item: { readonly address: string }) => boolean {
  const branches = branchesOf(request);
  return ({ address }) => branches?.some((each) => isUnder(address, each)) ?? true;
}

function rangeOf({ until = new Date(), since = new Date(until.getTime() - HOUR_MS) }: Asked): {
  since: Date;
  until: Date;
} {
  if (since >= until) throw new ApiError(400, 'since: give a time before "until", which is now unless given');
  return { since, until };
}

function spanOf({ since, until }: { since: Date; until: Date }): { since: string; until: string } {
  return { since: since.toISOString(), until: until.toISOString() };
}

function shown({ kind: _kind, address: _address, ...rest }: Sample): z.input<typeof sampleSchema> {
  return rest;
}

function shownHistogram({ boundsMs, counts: each }: Histogram): z.input<typeof histogramSchema> {
  return { boundsMs: boundsMs.slice(0, -1), counts: [...each] };
}
